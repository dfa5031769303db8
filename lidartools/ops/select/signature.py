"""What frames are compared by, and how much they hold of the classes that are favoured."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from lidartools.core.content import Array, Content, Layer
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally
from lidartools.ops.cells import CellTable
from lidartools.ops.grids import DEFAULT_SIZE
from lidartools.ops.operation import need_points
from lidartools.ops.withheld import hiding_withheld

#: What frames can be compared by, the best informed first, and the column that each needs.
BASES = {"labels": "label", "predictions": "prediction", "geometry": "xyz"}
#: In voxels: the height above the lowest of a column, and the distance from the frame's middle.
_HEIGHT_EDGES = (1, 2, 4, 8)
_DISTANCE_EDGES = (20, 40, 80)


def choose_basis(frames: list[Frame], by: str | None) -> str:
    if by is None:
        known = (name for name, c in BASES.items() if all(c in frame.columns for frame in frames))
        return next(known, "geometry")
    if by not in BASES:
        raise UsageError(f"--by takes {', '.join(BASES)}")
    return by


@dataclass(frozen=True)
class Favoured:
    """Classes, and the column in which to count their points."""

    names: tuple[str, ...] = ()
    numbers: tuple[int, ...] = ()
    column: str = ""

    @classmethod
    def of(cls, names: tuple[str, ...], source: Source, basis: str) -> Favoured:
        if not names:
            return cls()
        basis = choose_basis(source.frames, None) if basis == "geometry" else basis
        if basis == "geometry":
            raise DataError(
                "--favour needs labels or predictions in every frame. Pipe the frames through "
                "`lidartools predict` first."
            )
        label_set = source.header.label_set
        known = label_set.names
        # Surveyors know classes by their codes, such as 6 for a building.
        by_code = {str(code): known[number - 1] for code, number in label_set.ids.items() if number}
        names = tuple(dict.fromkeys(n if n in known else by_code.get(n, n) for n in names))
        if strange := [name for name in names if name not in known]:
            raise UsageError(
                f"there is no class {listed(strange)}. The classes: {listed(known, 40)}"
            )
        return cls(names, tuple(known.index(name) + 1 for name in names), BASES[basis])

    def check_held(self, points: Array, given: list[int]) -> None:
        """`points` has each frame's points of each class."""
        held = np.delete(points, given, axis=0).sum(axis=0) > 0
        absent = [name for name, found in zip(self.names, held, strict=True) if not found]
        if absent and not held.any():
            raise DataError(f"no frame to choose from holds {listed(absent)}. Leave out --favour.")
        if absent:
            log.warning("no frame to choose from holds %s", listed(absent))


class Signature:
    """Each frame's scene descriptor, or its voxels' shares by height and distance."""

    kind = "signature"

    def __init__(self, basis: str, classes: list[str], favoured: Favoured) -> None:
        self._column, self._classes, self._favoured = BASES[basis], len(classes), favoured
        #: What each share is of.
        self.features = _geometry_features() if basis == "geometry" else classes
        self.settings: dict[str, Any] = {"by": basis}

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        content = hiding_withheld(frame, content)
        need_points(frame)
        frame.need(self._column, "Use --by geometry.")
        geometric = self._column == "xyz"
        table = CellTable((DEFAULT_SIZE,) * 3, frame.scene.scan, frame.key)
        favoured, points = self._favoured, np.zeros(self._classes + 1, np.int64)
        for block in content.blocks({"xyz", self._column, favoured.column or "xyz"}):
            if favoured.column:
                points += np.bincount(block[favoured.column], minlength=len(points))
            classes = None if geometric else block[self._column]
            table.add(frame.scene.in_metres(block["xyz"]), classes, numbered=False)
        cells, pairs = table.finish()
        sums = _geometry(cells["index"]) if geometric else self._descriptor(pairs)
        rows = {
            "shares": sums / (sums.sum() or 1),
            "size": np.array(sums.sum(), np.float64),
            "favoured": points[list(favoured.numbers)],
        }
        return FrameTally(rows=rows)

    def _descriptor(self, pairs: Layer) -> Array:
        voxel, label, count = (pairs[k][pairs["label"] > 0] for k in ("voxel", "label", "count"))
        shares = count / np.bincount(voxel, count)[voxel]
        return np.bincount(label, shares, self._classes + 1)[1 : self._classes + 1]


def _geometry_features() -> list[str]:
    def bins(edges: tuple[int, ...]) -> list[str]:
        metres = [0, *(edge * DEFAULT_SIZE for edge in edges)]
        return [*(f"{a:g} to {b:g} m" for a, b in pairwise(metres)), f"over {metres[-1]:g} m"]

    heights, distances = bins(_HEIGHT_EDGES), bins(_DISTANCE_EDGES)
    return [f"voxels {height} up and {out} out" for height in heights for out in distances]


def _geometry(index: Array) -> Array:
    shape = len(_HEIGHT_EDGES) + 1, len(_DISTANCE_EDGES) + 1
    if not len(index):
        return np.zeros(shape).ravel()
    index = index[np.lexsort(index.T[::-1])]
    starts = np.append(True, (index[1:, :2] != index[:-1, :2]).any(axis=1))
    height = index[:, 2] - index[starts, 2][starts.cumsum() - 1]
    distance = np.hypot(*(index[:, :2] - np.median(index[:, :2], axis=0)).T)
    bins = np.digitize(height, _HEIGHT_EDGES) * shape[1] + np.digitize(distance, _DISTANCE_EDGES)
    return np.bincount(bins, minlength=shape[0] * shape[1])
