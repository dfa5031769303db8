"""Predicted points, from any number of frames, arranged for finding the nearest.

The answer depends only on the set of points: not on their order, their files or the regions.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

import numpy as np

from lidartools.core.columns import UNMATCHED
from lidartools.core.content import Array, Block, in_blocks, length
from lidartools.core.labels import NO_ID
from lidartools.kernels import nearest
from lidartools.ops.kd_tree import Tree
from lidartools.ops.margins import MARGIN
from lidartools.sources.predictions.trees import Regions, map_regions, sample_for_regions
from lidartools.store.piles import Piles, Shelf, rows_by_number, take_rows

#: Positions are whole numbers of these steps. Files with different offsets give one position
#: slightly different floats, which must not decide a tie.
STEPS_IN_METRE = 1e7
#: How many regions stay in memory. Each takes a few megabytes.
KEPT_REGIONS = 24
#: The point that a search found.
FOUND_AT = "xyz, as found"


def in_steps(metres: Array) -> Array:
    with np.errstate(over="ignore"):
        steps = np.multiply(metres, STEPS_IN_METRE, dtype=np.float64, order="C")
    return np.rint(steps, out=steps)


class Index:
    """`pieces`, of which there is at least one, have `xyz` in steps and a model's columns."""

    def __init__(self, pieces: Iterable[Block], threads: int | None) -> None:
        self._points, self._boxes = Shelf(), Shelf()
        by_region = self._sorted(pieces)
        self._numbers = np.array(by_region.numbers, np.int64)
        bounds = map_regions(partial(self._plant, by_region), by_region.numbers, threads)
        self._bounds = np.reshape(bounds, (-1, 6))
        self._load = lru_cache(KEPT_REGIONS)(partial(_load, self._points, self._boxes))

    def _sorted(self, pieces: Iterable[Block]) -> Piles:
        waiting, samples = Shelf(), []
        for number, block in enumerate(in_blocks(pieces)):
            waiting.put(number, block)
            samples.append(sample_for_regions(block["xyz"]))
        self._types = {name: (v.dtype, v.shape[1:]) for name, v in block.items() if name != "xyz"}
        self.sample = np.concatenate(samples)
        self.regions, by_region = Regions(self.sample), Piles()
        for block in waiting:
            by_region.deal(self.regions.locate(block["xyz"])[0], block)
        return by_region

    def _plant(self, by_region: Piles, number: int) -> Array:
        """Store a region's tree, with one point for each position first. Returns its bounds."""
        points = by_region.read(number)
        tree, rows = Tree.of(points.pop("xyz"))
        _put_first_among_twins(rows, tree.twins(), points)
        self._points.put(number, {**take_rows(points, rows), "xyz": tree.xyz})
        self._boxes.put(number, {"boxes": tree.boxes, "spans": tree.spans})
        return tree.boxes[0].copy()

    def __len__(self) -> int:
        """The number of regions that hold points."""
        return len(self._numbers)

    def blank(self, count: int) -> Block:
        """The columns of points that have no prediction."""
        block = {n: np.zeros((count, *shape), dtype) for n, (dtype, shape) in self._types.items()}
        if "raw_prediction" in block:
            block["raw_prediction"][:] = NO_ID
        return {**block, UNMATCHED.name: np.ones(count, np.uint8)}

    def nearest(self, xyz: Array, reach: float) -> Block:
        """The columns of each point's nearest, if that is within `reach`. Both are in steps."""
        answer = self.blank(len(xyz))
        # Any point at just the reach beats this one, which is at infinity.
        best = np.full((len(xyz), 4), np.inf)
        best[:, 0] = reach**2
        homes, margins = self.regions.locate(xyz)
        order, runs = rows_by_number(homes)
        for home, start, count in runs:
            own = order[start : start + count]
            if home in self._points:
                self._search(home, xyz, own, best, answer)
            at_border = own[margins[own] ** 2 <= best[own, 0]]
            for number, rows in self._beyond(home, xyz, at_border, best):
                self._search(number, xyz, rows, best, answer)
        return {**answer, FOUND_AT: best[:, 1:]}

    def _beyond(
        self, home: int, xyz: Array, rows: Array, best: Array
    ) -> Iterator[tuple[int, Array]]:
        """Other regions, nearest first, each with the rows for which it may have a better point."""
        if not len(rows):
            return
        points = xyz[rows]
        gaps = _squared_gaps(self._bounds, points.min(axis=0), points.max(axis=0))
        for other in np.argsort(gaps, kind="stable").tolist():
            least = best[rows, 0]
            if gaps[other] > least.max():
                return
            if self._numbers[other] != home:
                near = rows[_squared_gaps(self._bounds[other], points, points) <= least]
                if len(near):
                    yield int(self._numbers[other]), near

    def _search(self, number: int, xyz: Array, rows: Array, best: Array, answer: Block) -> None:
        tree, columns = self._load(number)
        improved, found = best.take(rows, axis=0), np.empty(len(rows), np.int32)
        nearest.find_nearest(xyz.take(rows, axis=0), *tree, improved, found)
        best[rows] = improved
        rows, found = rows[found >= 0], found[found >= 0]
        answer[UNMATCHED.name][rows] = 0
        for name, values in columns.items():
            answer[name][rows] = values.take(found, axis=0)


def _load(points: Shelf, boxes: Shelf, number: int) -> tuple[Tree, Block]:
    columns = points.read(number)
    return Tree(columns.pop("xyz"), **boxes.read(number)), columns


def _squared_gaps(bounds: Array, low: Array, high: Array) -> Array:
    """Between boxes, summed in the order that the kernel sums a distance."""
    gaps = np.maximum(np.maximum(bounds[..., :3] - high, low - bounds[..., 3:]), 0) ** 2
    return gaps[..., 0] + gaps[..., 1] + gaps[..., 2]


def _put_first_among_twins(rows: Array, twin: Array, points: Block) -> None:
    """Of the points at one position, the first gets the row that speaks for them all.

    That is one of a patch's own and not of its margin; then of the lowest class that is not
    ignored; and then of the lowest other values.
    """
    shared = np.flatnonzero(np.bincount(twin)[twin] > 1)
    if not len(shared):
        return
    rivals = take_rows(points, rows[shared])
    classes = rivals.pop("prediction")
    others = [key for name in sorted(rivals) for key in rivals[name].reshape(length(rivals), -1).T]
    order = shared[np.lexsort((*others, classes, classes == 0, rivals[MARGIN.name], twin[shared]))]
    firsts, starts = np.unique(twin[order], return_index=True)
    rows[firsts] = rows[order[starts]]
