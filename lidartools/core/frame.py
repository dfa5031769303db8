"""Scenes of frames, whose points arrive in bounded blocks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.core.sensor import Sensor

Array = NDArray[Any]
#: Consecutive points of a frame, column by column.
Block = dict[str, Array]
#: Named arrays that an operation adds to a frame, such as a range image's channels.
Layer = dict[str, Array]

#: Every block but a frame's last has this many points, so that float sums never depend on a reader.
BLOCK_POINTS = 2**20

#: The type of each column. `xyz` alone follows its source: float32 or float64.
COLUMNS: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in {
        "xyz": "3f4",
        "intensity": "f4",
        "rgb": "3u2",
        "ring": "i2",
        "firing": "i4",
        "label": "u2",
        "raw_label": "i4",
        "instance": "i4",
        "confidence": "f4",
        "prediction": "u2",
        "raw_prediction": "i4",
        "predicted_instance": "i4",
        "voxel": "i4",
        "row": "i4",
        "column": "i4",
        "cell": "i4",
    }.items()
}

#: The command that makes each layer that holds classes.
MAKERS = {
    "range_image": "project-range",
    "bev": "project-bev",
    "voxels": "voxelize",
    "sample": "sample",
}
#: The other groups, and the columns, that belong to each.
LAYER_PARTS = {
    "range_image": ("range_totals", "row", "column"),
    "bev": ("bev_totals", "cell"),
    "voxels": ("voxel_classes", "voxel_totals", "voxel"),
    "sample": ("sample_totals",),
}


@dataclass(frozen=True)
class Provenance:
    """The dataset or files that some scenes came from."""

    name: str
    dataset: str
    #: The label set whose raw ids `raw_label` holds.
    label_set: LabelSet
    #: The class of each raw id, in the label set now in force.
    classes: dict[int, int] = field(repr=False)
    #: What was assumed where the layout could not tell.
    assumed: str = ""
    synthetic: bool = False


@dataclass(frozen=True)
class Scene:
    name: str
    source: Provenance = field(repr=False)
    split: str | None = None
    #: A scan has its sensor at the origin of each frame. Anything else is a map.
    scan: bool = False
    sensor: Sensor | None = None
    #: Where a map was seen from, in its own units, if the user said.
    origin: tuple[float, float, float] | None = None
    #: The intensity of a full return, and of a full colour channel.
    intensity_scale: float | None = None
    rgb_scale: int = 255
    #: Metres per unit on each axis. None for degrees.
    units: tuple[float, float, float] | None = (1.0, 1.0, 1.0)
    crs: str | None = None
    #: What writing the scene back needs, as JSON values: LAS scale and offset, a calibration.
    extras: dict[str, Any] = field(default_factory=dict, repr=False)

    def in_metres(self, xyz: Array) -> Array:
        if self.units is None:
            raise DataError(
                f"{self.name}: its coordinates are in degrees, and this needs lengths. "
                "Reproject it first, for example with `pdal translate`."
            )
        return xyz if self.units == (1.0, 1.0, 1.0) else xyz * np.array(self.units)

    @property
    def viewpoint(self) -> Array | None:
        """The position that ranges are measured from, in metres."""
        if self.origin is not None:
            return self.in_metres(np.array(self.origin, np.float64))
        return np.zeros(3) if self.scan else None

    def from_sensor(self, xyz: Array) -> Array:
        """Coordinates in metres from the viewpoint."""
        if self.origin is not None:
            return self.in_metres(xyz) - self.viewpoint
        if not self.scan:
            raise DataError(
                f"{self.name} is a map, with no sensor position to measure range from. "
                "Give one with --origin X,Y,Z."
            )
        return self.in_metres(xyz)

    def valid(self, xyz: Array) -> Array:
        """Which points are finite and, in a scan, not at the sensor."""
        x, y, z = xyz.T
        finite = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
        return finite & ((x != 0) | (y != 0) | (z != 0)) if self.scan else finite


class Packed(NamedTuple):
    #: uint32, with the id in the low half.
    words: Array
    #: The class of each of the 65,536 ids, or 65,535 if it has none. None for raw ids.
    classes: Array | None = None


class Content:
    """What a frame holds. Making one is cheap; reading happens in `blocks` and `layer`."""

    #: More than one block, or not known to be less. Such frames are never held whole.
    long = False

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        """At least one block, with just the named columns, which must all be the frame's."""
        raise NotImplementedError

    def layer(self, name: str) -> Layer:
        raise KeyError(name)

    def hold(self) -> None:
        """Prepare for more than one pass over the blocks. Only a pipe has anything to do."""

    def packed(self, column: str) -> Packed | None:
        """A column of ids still as its .label file holds it, for a kernel to decode as it counts.

        None unless that is quicker than `blocks`, which alone reports what is wrong with a frame.
        """
        return None

    def whole(self, columns: Collection[str]) -> Block:
        """All the points at once."""
        self.hold()
        return concatenate(list(self.blocks(columns)))


class Wrapped(Content):
    """Content that differs from another in whatever a subclass overrides."""

    def __init__(self, inner: Content) -> None:
        self.inner = inner
        self.long = inner.long

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return self.inner.blocks(columns)

    def layer(self, name: str) -> Layer:
        return self.inner.layer(name)

    def hold(self) -> None:
        self.inner.hold()


class InMemory(Content):
    def __init__(self, points: Block, layers: dict[str, Layer] | None = None) -> None:
        self.points = points
        self.layers = layers or {}
        self.long = length(points) > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        chosen = {name: self.points[name] for name in columns}
        return in_blocks([chosen]) if self.long else iter([chosen])

    def layer(self, name: str) -> Layer:
        return self.layers[name]


class Place(NamedTuple):
    #: Sensor to world, 4 x 4.
    pose: Array | None = None
    #: Seconds.
    time: float | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    scene: Scene
    name: str
    columns: frozenset[str]
    #: Frames of a pipe must be opened in order, each at most once.
    open: Callable[[], Content]
    #: A callable, so that commands that need no poses read none.
    place: Callable[[], Place] = Place
    #: What its benchmark calls the frame, where that is not its name: a nuScenes token.
    token: str = ""
    #: Its split, in a dataset that divides scenes between splits.
    split: str | None = None
    #: What is wrong with it, as far as listing it showed. An error only if it is selected.
    fault: str = ""
    #: The file to name in an error about its ids, where that says more than its key.
    file: str = ""

    @property
    def key(self) -> str:
        return f"{self.scene.name}/{self.name}"

    def need(self, column: str, remedy: str) -> None:
        if column not in self.columns:
            what = "points" if column == "xyz" else f"{column}s"
            raise DataError(f"{self.key} has no {what}. {remedy}")


def usual_split(split: str | None) -> str:
    """One spelling for the names that datasets give their splits."""
    name = (split or "").lower().removeprefix("mini_")
    return {"val": "valid", "validation": "valid", "training": "train"}.get(name, name)


def length(block: Block) -> int:
    return len(next(iter(block.values()), ()))


def concatenate(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def in_blocks(pieces: Iterable[Block], size: int = BLOCK_POINTS) -> Iterator[Block]:
    """Regroup pieces of any length into blocks of `size`, and a last one with the rest."""
    waiting: list[Block] = []
    count, given = 0, False
    for piece in pieces:
        waiting.append(piece)
        count += length(piece)
        if count >= size:
            joined = concatenate(waiting)
            full = count - count % size
            for start in range(0, full, size):
                yield {name: values[start : start + size] for name, values in joined.items()}
            count, given = count - full, True
            waiting = [{name: values[full:] for name, values in joined.items()}] if count else []
    if waiting and (count or not given):
        yield concatenate(waiting)
