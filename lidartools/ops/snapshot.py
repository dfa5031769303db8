"""What `view` draws of a frame: a bounded number of its points, each with a value to colour by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block, Layer, concatenate, length
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.source import Header
from lidartools.ops.project_range import View, range_image
from lidartools.ops.withheld import hiding_withheld

#: The columns behind each way of colouring.
COLORS = {
    "label": ("label",),
    "prediction": ("prediction",),
    "error": ("label", "prediction"),
    "range": (),
    "intensity": ("intensity",),
    "height": (),
}
MOST_POINTS = 2**21


@dataclass(frozen=True)
class Snapshot:
    key: str
    color: str
    #: In metres.
    xyz: Array
    values: Array
    #: The least and greatest x and y to draw.
    bounds: Array
    #: `value` and `filled` for each pixel, and `residual` if there is one. Empty with no sensor.
    image: Layer
    view: dict[str, Any]
    layers: dict[str, Layer]
    settings: dict[str, dict[str, Any]]


def take(
    frame: Frame, header: Header, color: str | None, project: bool, reach: float | None
) -> Snapshot:
    """`project` makes a range image with the scene's sensor, even where one is stored."""
    color = color or ("label" if "label" in frame.columns else "height")
    if color not in COLORS or not 0 < (1 if reach is None else reach) < np.inf:
        raise UsageError(f"--color is one of {', '.join(COLORS)}, and --reach a length above 0")
    frame.need("xyz", "There is nothing to draw.")
    for column in COLORS[color]:
        frame.need(column, "Choose another --color, or give --predictions.")

    scene, content = frame.scene, hiding_withheld(frame, frame.open())
    stored = None if project else header.layers.get("range_image")
    wanted = {"xyz", *COLORS[color], *(("row", "column") if stored else ())}
    points = _thinned(content.blocks(wanted), frame)
    if not length(points):
        raise DataError(f"{frame.key} has no valid point to draw")
    xyz = scene.in_metres(points["xyz"])
    values = _values(color, frame, points, xyz)

    image: Layer = {}
    view: dict[str, Any] = stored or {}
    if stored:
        image = _image(values, points, xyz - scene.viewpoint, (stored["height"], stored["width"]))
        if (residual := content.layer("range_image").get("residual")) is not None:
            image["residual"] = residual[0]
    elif scene.sensor:
        made = View.of(scene.sensor)
        view, index = vars(made), range_image(made, frame, {"xyz": points["xyz"]})[0]["index"]
        image = {"value": values[index], "filled": index >= 0}

    layers: dict[str, Layer] = {
        name: content.layer(name) for name in ("voxels", "sample", "bev") if name in header.layers
    }
    layers = {
        n: {**a, "xyz": scene.in_metres(a["xyz"])} if "xyz" in a else a for n, a in layers.items()
    }
    return Snapshot(
        frame.key,
        color,
        xyz,
        values,
        _bounds(frame, xyz, reach),
        image,
        view,
        layers,
        header.layers,
    )


def _thinned(blocks: Any, frame: Frame) -> Block:
    """Every valid point or, of a very large frame, every second, fourth and so on."""
    kept: list[Block] = []
    stride = 1
    for block in blocks:
        chosen = np.flatnonzero(frame.scene.valid(block["xyz"]))[::stride]
        kept.append({name: values[chosen] for name, values in block.items()})
        if sum(map(length, kept)) > MOST_POINTS:
            kept, stride = (
                [{name: v[::2].copy() for name, v in concatenate(kept).items()}],
                2 * stride,
            )
    return concatenate(kept)


def _values(color: str, frame: Frame, points: Block, xyz: Array) -> Array:
    if color == "error":
        return (points["label"] > 0) * (1 + (points["label"] != points["prediction"]))
    if color == "range":
        return np.linalg.norm(frame.scene.from_sensor(points["xyz"]), axis=1)
    return xyz[:, 2] if color == "height" else points[color]


def _image(values: Array, pixels: Block, from_sensor: Array, shape: tuple[int, int]) -> Layer:
    placed = np.flatnonzero(pixels["row"] >= 0)
    inwards = placed[np.argsort(-np.linalg.norm(from_sensor[placed], axis=1), kind="stable")]
    index = np.full(shape, -1)
    index[pixels["row"][inwards], pixels["column"][inwards]] = inwards
    return {"value": values[index], "filled": index >= 0}


def _bounds(frame: Frame, xyz: Array, reach: float | None) -> Array:
    """About a sensor, as far as nearly all points lie; a map whole."""
    viewpoint = frame.scene.viewpoint
    low, high = xyz[:, :2].min(axis=0).astype(np.float64), xyz[:, :2].max(axis=0).astype(np.float64)
    if viewpoint is None and reach is None:
        margin = 0.01 * (high - low).max() or 1.0
        return np.array([low - margin, high + margin])
    centre = (low + high) / 2 if viewpoint is None else viewpoint[:2]
    half = reach or 1.1 * float(np.quantile(abs(xyz[:, :2] - centre).max(axis=1), 0.95)) or 1.0
    return centre + np.outer([-1, 1], [half, 0.7 * half])
