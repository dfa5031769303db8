"""What one frame holds for a model: which columns are filled, their values, and its density."""

from collections.abc import Collection

import numpy as np

from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.learn import channels
from lidartools.learn.inputs import scaled_intensity

#: Fewer points than this may all be black, or all dark, by chance.
_ENOUGH_POINTS = 100
#: Density is counted in squares of this many metres.
_SQUARE = 5.0
_SAMPLED = 4096


class Contents:
    """Takes a frame's blocks in turn, with `xyz` and the columns in question."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        #: The number of valid points.
        self.points = 0
        #: The least and greatest value of each column.
        self.ranges: dict[str, tuple[float, float]] = {}
        #: The channels and scaled intensity of some of the first valid points.
        self.sample: Block = {}
        #: The squares that those first points fill, and how many of all the points are in each.
        self._squares, self._counts = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def add(self, block: Block) -> Block:
        """Returns the block, so that one pass can serve another reader too."""
        valid = self._scene.valid(block["xyz"])
        points = channels.with_usual_names(block)
        if not valid.all():
            points = {name: values[valid] for name, values in points.items()}
        if not length(points):
            return block
        if not self.points:
            self._take_sample(points)
        if not self._scene.scan:
            self._count(points["xyz"])
        for name in points.keys() - {"xyz"}:
            values = np.nan_to_num(points[name], posinf=0, neginf=0)
            least, greatest = self.ranges.get(name, (np.inf, -np.inf))
            self.ranges[name] = min(least, float(values.min())), max(greatest, float(values.max()))
        self.points += length(points)
        return block

    def _take_sample(self, points: Block) -> None:
        count = length(points)
        rows = np.random.default_rng(0).choice(count, min(count, _SAMPLED), replace=False)
        points = {name: values[rows] for name, values in points.items()}
        self.sample = channels.channels_of(self._scene, points)
        if "intensity" in points:
            self.sample["intensity"] = scaled_intensity(self._scene, points["intensity"])

    def _count(self, xyz: Array) -> None:
        """Every block counts, since a file in COPC's order starts with a sparse view of it all."""
        plan = np.clip(self._scene.in_metres(xyz)[:, :2] / _SQUARE, -(2**30), 2**30)
        x, y = np.floor(plan).astype(np.int64).T
        squares, counts = np.unique((x << 32) + y, return_counts=True)
        if not self.points:
            self._squares, self._counts = squares, counts
            return
        _, known, new = np.intersect1d(self._squares, squares, True, return_indices=True)
        self._counts[known] += counts[new]

    @property
    def density(self) -> float | None:
        """Points per square metre about a map's median point, so that voids do not count."""
        if not len(self._counts):
            return None
        return weighted_median(self._counts, self._counts) / _SQUARE**2

    @property
    def empty(self) -> set[str]:
        """The columns of nothing but zeros, as LAS has where nothing was recorded."""
        if self.points < _ENOUGH_POINTS:
            return set()
        return {name for name, span in self.ranges.items() if span == (0, 0)}


def lacking(frame: Frame, column: str) -> str:
    """Why a model cannot read this column of a frame, or nothing if it can."""
    if not channels.spellings([column]) & frame.columns:
        return f"{frame.key} has no {column}"
    if column == "intensity" and not frame.scene.intensity_scale:
        return f"{frame.key} has intensity of no known scale (state it with --intensity-scale)"
    return ""


def check_columns(frame: Frame, columns: Collection[str]) -> None:
    """Refuse a frame that lacks some of the columns that a model reads."""
    if lacks := {name: lack for name in columns if (lack := lacking(frame, name))}:
        raise _refusal(next(iter(lacks.values())), list(lacks))


def check_filled(frame: Frame, contents: Contents, columns: Collection[str]) -> None:
    """Zeros are no better than a missing column: the model would take them for black."""
    if empty := [name for name in columns if name in contents.empty]:
        raise _refusal(f"{frame.key} has only zeros for {empty[0]}", empty)


def _refusal(reason: str, columns: list[str]) -> DataError:
    others = ",".join(name for name in columns if name != "intensity")
    options = ["--no-intensity"] if "intensity" in columns else []
    if others:
        options.append(f"--without {others}")
    return DataError(
        f"{reason}, and the model relies on {listed(columns)}. "
        f"One trained with {' '.join(options)} does not."
    )


def weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    so_far = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(so_far, so_far[-1] / 2)]])
