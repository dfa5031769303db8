"""Confusions in square cells of ground, as sparse counts.

One key holds a cell and a pair of classes. It has room for only the low bits of the cell's
column and row, so each frame also records a place near its points, from which the rest follows.
"""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.tally import Counts
from lidartools.kernels import labels

_CLASS_BITS, _AXIS_BITS = 12, 19
_PAIR_BITS = 2 * _CLASS_BITS
#: Cells this far apart have one key.
SPAN = 2**_AXIS_BITS
LONGEST_SIDE = 250_000


class Cells(NamedTuple):
    """One entry for each pair of classes in each cell. Cell (x, y) starts at (x, y) * size."""

    x: Array
    y: Array
    truth: Array
    predicted: Array
    points: Array


class CellCounts:
    """One frame's counts, for one model."""

    def __init__(self, size: float) -> None:
        self.size, self._counts = size, Counts()
        #: How many cells, along each side, have been joined into their south-western one.
        self.joined = 1

    def add(self, xyz: Array, truth: Array, predicted: Array, weights: Array) -> None:
        """`xyz` is finite, in metres."""
        x, y = (np.floor(xyz[:, axis] / self.size) % SPAN for axis in (0, 1))
        cells = x.astype(np.int64) << _AXIS_BITS | y.astype(np.int64)
        pairs = truth.astype(np.int64) << _CLASS_BITS | predicted
        cell, pair, count = labels.count_pairs(cells, pairs, weights).T
        self._counts.add(self._coarse(cell << _PAIR_BITS | pair), count)

    def coarsen(self, most: int) -> None:
        """Double the cells' edge until at most this many, and at least four, hold points."""
        keys, counts = self.totals()
        cells = np.unique(keys >> _PAIR_BITS) << _PAIR_BITS
        while len(cells := np.unique(self._coarse(cells))) > max(most, 4):
            self.joined *= 2
        self._counts = Counts()
        self._counts.add(self._coarse(keys), counts)

    def totals(self) -> tuple[Array, Array]:
        return self._counts.totals()

    def _coarse(self, keys: Array) -> Array:
        low = self.joined - 1
        return keys & ~((low << _AXIS_BITS | low) << _PAIR_BITS)


def unpack(keys: Array, counts: Array, size: float, near: Array) -> Cells:
    """The cells of a scene, given a place within half of `SPAN` cells of them all."""
    first_x, first_y = np.floor(near / size).astype(np.int64) - SPAN // 2
    cell, pair = keys >> _PAIR_BITS, keys % 2**_PAIR_BITS
    return Cells(
        first_x + ((cell >> _AXIS_BITS) - first_x) % SPAN,
        first_y + (cell - first_y) % SPAN,
        pair >> _CLASS_BITS,
        pair % 2**_CLASS_BITS,
        counts,
    )


def join(parts: list[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def check_extent(bounds: Array, size: float) -> None:
    west, south, east, north = bounds
    longest = max(east - west, north - south)
    if longest / size > LONGEST_SIDE:
        raise DataError(
            f"the points spread over {longest:,.0f} m, which in cells of {size:g} m is past the "
            f"limit of {LONGEST_SIDE:,} along a side. Give a larger --map, or if some points are "
            "strays, leave them out with `lidartools filter`."
        )
