"""What --color names, and each point's value under it."""

from collections.abc import Sequence

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame

#: The ways of colouring that are not a column's own values, and the columns behind each.
_DERIVED = {"error": ("label", "prediction"), "height": (), "range": ()}
#: Those that show what a model said.
OF_PREDICTIONS = ("prediction", "error", "probability", "predicted_instance", "unmatched")


def usual_color(frames: Sequence[Frame]) -> str:
    """Labels, unless they are all alike, as in a LAS file that nobody has classified."""
    if not all("label" in frame.columns for frame in frames):
        return "height"
    seen: set[int] = set()
    for frame in first_middle_last(frames):
        for block in frame.open().blocks({"label"}):
            seen.update(np.flatnonzero(np.bincount(block["label"])).tolist())
            if len(seen) > 1:
                return "label"
    return "height"


def first_middle_last(frames: Sequence[Frame]) -> list[Frame]:
    """Enough frames to judge a selection by."""
    return [frames[position] for position in sorted({0, len(frames) // 2, len(frames) - 1})]


def columns_for(color: str) -> tuple[str, ...]:
    return _DERIVED.get(color, (color,))


def check_color(color: str, frame: Frame) -> None:
    choices = [name for name, needs in _DERIVED.items() if frame.columns.issuperset(needs)]
    choices += sorted(frame.columns - {"xyz", *choices})
    if color in ("label", "prediction", "error"):
        for column in columns_for(color):
            frame.need(column, "Choose another --color, or give --predictions.")
    if color not in choices:
        raise DataError(f"{frame.key} has no {color}. --color can be {listed(choices, 40)}.")


def values_of(color: str, frame: Frame, points: Block) -> Array:
    """One number for each point, or for `rgb` three from 0 to 1. Lengths are in metres."""
    if color == "error":
        wrong = points["label"] != points["prediction"]
        return np.where(points["label"] > 0, 1 + wrong, 0).astype(np.uint8)
    if color == "range":
        return np.linalg.norm(frame.scene.from_sensor(points["xyz"]), axis=1)
    if color == "height":
        return points["xyz"][:, 2] * (frame.scene.units or (1, 1, 1))[2]
    if color == "probability":
        return points[color].max(axis=1).astype(np.float32)
    if color == "rgb":
        return np.minimum(points[color] / np.float32(frame.scene.rgb_scale), 1)
    if points[color].ndim > 1:
        raise DataError(
            f"{color} has several values for each point, and a picture shows one. "
            "Write a .html page, which shows each."
        )
    return points[color]
