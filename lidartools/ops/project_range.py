"""Spherical range images."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.sensor import MEASURED, Sensor
from lidartools.kernels import spherical
from lidartools.kernels.arrays import records
from lidartools.kernels.chunks import LANES
from lidartools.kernels.range_image import draw_channels, find_nearest
from lidartools.ops.operation import Pass, as_totals, need_points
from lidartools.ops.rings import RingRows

ROWS = ("uniform", "beams", "ring")


@dataclass(frozen=True)
class View:
    """An image's size, and what it sees, in degrees."""

    height: int
    width: int
    fov_up: float
    fov_down: float
    fov_horizontal: float = 360.0
    rows: str = "uniform"
    beams: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        limits.check_image(self.height, self.width)
        if not (-90 <= self.fov_down < self.fov_up <= 90 and 0 < self.fov_horizontal <= 360):
            raise UsageError(
                "the view needs -90 <= --fov-down < --fov-up <= 90, as in --fov-up 3 "
                "--fov-down -25, and a horizontal field of up to 360 degrees"
            )
        if self.rows not in ROWS:
            raise UsageError(f"--rows is one of {', '.join(ROWS)}")
        if self.rows == "beams" and (len(self.beams) != self.height or self.height < 2):
            raise UsageError(
                f"--rows beams needs a sensor with a table of {self.height} elevations. "
                "Give one with --sensor, or use --rows uniform."
            )

    @classmethod
    def of(cls, sensor: Sensor, **changes: Any) -> "View":
        usual = {name: value for name, value in asdict(sensor).items() if name != "name"}
        resized = changes.keys() & {"height", "fov_up", "fov_down"}
        if sensor.name == MEASURED and len(sensor.beams) > 1 and not resized:
            # Only the beams that returned were measured, so even rows could hold several each.
            usual["rows"] = "beams"
        return cls(**{**usual, **changes})


def choose_view(own: list[Sensor | None], named: Sensor | None, **stated: Any) -> View:
    """What the user states, over the sensor that they name or else the source's own."""
    stated = {name: value for name, value in stated.items() if value is not None}
    sensor = named or (own[0] if len(own) == 1 else None)
    if sensor:
        return View.of(sensor, **stated)
    if {"height", "width", "fov_up", "fov_down"} <= stated.keys():
        return View(**stated)
    found = listed(sensor.name if sensor else "unknown" for sensor in own)
    raise UsageError(
        f"the source has no single known sensor ({found}). Name one with --sensor, or give "
        "--height, --width, --fov-up and --fov-down. `describe` says what its scans show."
    )


class ProjectRange:
    columns = frozenset({"row", "column"})

    def __init__(self, view: View) -> None:
        self.view = view
        settings = asdict(replace(view, beams=view.beams if view.rows == "beams" else ()))
        self.layers = {"range_image": {**settings, "beams": list(settings["beams"])}}
        self.layers["range_totals"] = {}

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        rings = RingRows(frame, content, self.view.height) if self.view.rows == "ring" else None
        return RangePass(self.view, frame, rings)


class RangePass:
    def __init__(
        self, view: View, frame: Frame, rings: RingRows | None = None, channels: Layer | None = None
    ) -> None:
        """`channels` are further ones, made elsewhere, for the image to include."""
        self.needs = frame.columns & {"xyz", "intensity", "label", *(rings.needs if rings else ())}
        self._view, self._frame, self._rings = view, frame, rings
        self._channels = channels or {}
        self._image: Layer = {}
        self._counts = dict.fromkeys(("points", "placed", "filled", "outside", "invalid"), 0)

    def add(self, block: Block) -> Block:
        points = records(self._frame.scene.from_sensor(block["xyz"]))
        count, first = length(block), self._counts["points"]
        limits.check_frame(self._frame.key, first + count)
        self._image = self._image or _empty_image(self._view, points.dtype)
        row, column, depth, outside = find_pixels(self._view, points)
        if self._rings:
            outside = self._rings.place(block, points, self._view.width, row, column, depth)
        image = self._image
        placed = find_nearest(
            points, row, column, depth, first, self._view.width,
            image["range"], image["index"], image["xyz"],
        )  # fmt: skip
        self._counts["filled"] = draw_channels(
            points,
            block["intensity"] if "intensity" in block else np.zeros(count, np.float32),
            block["label"] if "label" in block else np.zeros(count, np.uint16),
            first, image["index"], image["xyz"], image["intensity"], image["label"],
        )  # fmt: skip
        self._counts["points"] += count
        self._counts["outside"] += outside
        self._counts["placed"] += placed
        self._counts["invalid"] += int(np.count_nonzero(depth < 0)) if placed < count else 0
        return {"row": row, "column": column}

    def finish(self) -> dict[str, Layer]:
        shape = self._view.height, self._view.width
        pixels = math.prod(shape)
        image = {
            name: flat[:pixels].reshape(*shape, *flat.shape[1:])
            for name, flat in self._image.items()
        }
        totals = {**self._counts, "pixels": pixels}
        totals["hidden"] = totals.pop("placed") - totals["filled"]
        return {"range_image": image | self._channels, "range_totals": as_totals(totals)}


def _empty_image(view: View, dtype: Any) -> Layer:
    """Flat, with spare pixels. The first block clears the channels that are left empty here."""
    pixels = (view.height * view.width // LANES + 1) * LANES
    return {
        "range": np.full(pixels, -1, np.float32),
        "index": np.full(pixels, -1, np.int32),
        "xyz": np.empty((pixels, 3), dtype),
        "intensity": np.empty(pixels, np.float32),
        "label": np.empty(pixels, np.uint16),
    }


def find_pixels(view: View, points: Array) -> tuple[Array, Array, Array, int]:
    """Each point's row, column and range, and how many points lie outside the view."""
    count = len(points)
    outputs: list[Array] = [np.empty(count + LANES, dtype) for dtype in ("i4", "i4", "f4")]
    up, down, span = (a / 180 * math.pi for a in (view.fov_up, view.fov_down, view.fov_horizontal))
    outside = spherical.find_pixels(points, view.height, view.width, up, down, span, *outputs)
    row, column, depth = (values[:count] for values in outputs)
    if view.rows == "beams":
        beams = np.radians(view.beams)
        # Each beam reaches halfway to the next, and the outer ones as far outwards.
        extended = np.concatenate([[2 * beams[0] - beams[1]], beams, [2 * beams[-1] - beams[-2]]])
        outside = spherical.nearest_beams(points, (extended[:-1] + extended[1:]) / 2, row)
        outside += int(np.count_nonzero((row < 0) & (depth >= 0)))
    return row, column, depth, outside


def range_image(view: View, frame: Frame, block: Block) -> tuple[Layer, Block]:
    """The image of points held whole, and each point's pixel."""
    work = RangePass(view, frame)
    pixels = work.add(block)
    return work.finish()["range_image"], pixels
