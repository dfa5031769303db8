"""Choosing the frames that best stand for all the rest."""

import heapq
from typing import Any

import numpy as np

from lidartools.core.content import Array, Content, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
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


class Signature:
    """Each frame's scene descriptor, or its voxels' shares by height and distance."""

    kind = "signature"

    def __init__(self, basis: str, classes: int) -> None:
        self._column, self._classes = BASES[basis], classes
        self.settings: dict[str, Any] = {"by": basis}

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        content = hiding_withheld(frame, content)
        need_points(frame)
        frame.need(self._column, "Use --by geometry.")
        geometric = self._column == "xyz"
        table = CellTable((DEFAULT_SIZE,) * 3, frame.scene.scan, frame.key)
        for block in content.blocks({"xyz", self._column}):
            classes = None if geometric else block[self._column]
            table.add(frame.scene.in_metres(block["xyz"]), classes, numbered=False)
        cells, pairs = table.finish()
        sums = _geometry(cells["index"]) if geometric else self._descriptor(pairs)
        return FrameTally(rows={"shares": sums / (sums.sum() or 1)})

    def _descriptor(self, pairs: Layer) -> Array:
        voxel, label, count = (pairs[k][pairs["label"] > 0] for k in ("voxel", "label", "count"))
        shares = count / np.bincount(voxel, count)[voxel]
        return np.bincount(label, shares, self._classes + 1)[1 : self._classes + 1]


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


def cover(shares: Array, count: int, given: list[int]) -> list[int]:
    """Add, one by one, the row that most shortens the rows' distances to their nearest chosen one.

    Rows of zeros are frames with nothing to go by: they need no cover, and are never chosen.
    """
    usable = np.flatnonzero(shares.any(axis=1))
    places = {int(row): place for place, row in enumerate(usable)}
    taken = {places[row] for row in given if row in places}
    if count > len(usable) - len(taken):
        raise DataError(
            f"there are {len(usable) - len(taken):,} frames to choose from, not counting any "
            "that are given or empty. Lower --count."
        )
    # As in scene distance, a rare class counts as much as a common one.
    varied = shares[usable][:, np.ptp(shares[usable], axis=0) > 1e-12]
    points = (varied - varied.mean(axis=0)) / varied.std(axis=0)
    squares = (points**2).sum(axis=1)

    def distances(place: int) -> Array:
        return np.sqrt(np.maximum(squares + squares[place] - 2 * (points @ points[place]), 0))

    nearest = np.full(len(points), 2 * np.sqrt(squares.max()))
    for place in taken:
        np.minimum(nearest, distances(place), out=nearest)
    # A row's gain only falls as others are chosen, so an old gain bounds it from above.
    queue = [(-np.inf, place, -1) for place in range(len(points)) if place not in taken]
    chosen: list[int] = []
    while len(chosen) < count:
        _, place, measured = heapq.heappop(queue)
        if measured == len(chosen):
            chosen.append(int(usable[place]))
            np.minimum(nearest, distances(place), out=nearest)
        else:
            gain = np.maximum(nearest - distances(place), 0).sum()
            heapq.heappush(queue, (-round(float(gain), 6), place, len(chosen)))
    return chosen
