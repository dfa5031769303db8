"""The grid of patches, which starts at (0, 0) of the map so that no cut depends on the input."""

import re
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError

#: Each patch is a scene, whose CRS and LAS header are in the output's header.
MOST_PATCHES = 50_000
#: A square's column and row share one int64, which sorts west to east and then south to north.
_HALF = 2**31
_NAME = re.compile(r"(^|/)x-?[0-9.]+_y-?[0-9.]+$")


class Placement(NamedTuple):
    """Points in the order of their squares, and within each in the order in which they came."""

    #: A point comes once for each patch that holds it.
    rows: Array
    #: Whether it is in that patch's margin.
    borrowed: Array
    #: The squares that got points, and how many each got.
    squares: Array
    counts: Array


@dataclass(frozen=True)
class Grid:
    """In metres. A square holds its western and southern edges, and not the other two."""

    size: float
    overlap: float = 0.0

    def __post_init__(self) -> None:
        limits.check_cell(self.size)
        if not 0 <= self.overlap <= self.size:
            raise UsageError(f"--overlap takes metres from 0 up to the size, {self.size:g}")

    def place(self, x: Array, y: Array, name: str) -> Placement:
        """Sort finite positions, of which there must be some. `name` is for errors."""
        if max(-x.min(), x.max(), -y.min(), y.max()) / self.size >= _HALF - 2:
            raise DataError(
                f"{name} has points too far from (0, 0) for patches of {self.size:g} m. "
                "Give a larger --size, or remove stray points with `filter --box`."
            )
        column, row = self._index(x), self._index(y)
        rows = np.arange(len(x))
        if self.overlap:
            rows, column, row = self._with_margins(x, y, column, row)
        order = _order_of(column, row)
        squares = ((column << 32) + (row + _HALF))[order]
        starts = np.flatnonzero(np.append(True, squares[1:] != squares[:-1]))
        counts = np.diff(starts, append=len(squares))
        return Placement(rows[order], order >= len(x), squares[starts], counts)

    def check_count(self, patches: int) -> None:
        if patches > MOST_PATCHES:
            raise DataError(
                f"patches of {self.size:g} m would be past the limit of {MOST_PATCHES:,} in one "
                "run. Give a larger --size, or cut one part of the map at a time."
            )

    def name(self, square: int) -> str:
        """After its south-western corner, as in x770500_y6277550."""
        column, row = square >> 32, (square & (2 * _HALF - 1)) - _HALF
        x, y = (f"{index * self.size:.6f}".rstrip("0").rstrip(".") for index in (column, row))
        return f"x{x}_y{y}"

    def _index(self, values: Array) -> Array:
        return np.floor(values / self.size).astype(np.int64)

    def _with_margins(self, x: Array, y: Array, column: Array, row: Array) -> list[Array]:
        """The rows, and the columns and rows of their squares: own points, then borrowed ones."""
        east_west, north_south = self._reached(x, column), self._reached(y, row)
        parts = [(np.arange(len(x)), column, row)]
        for across, up in product((-1, 0, 1), repeat=2):
            if across or up:
                lent = np.flatnonzero(east_west[across] & north_south[up])
                parts.append((lent, column[lent] + across, row[lent] + up))
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _reached(self, values: Array, index: Array) -> dict[int, Array]:
        """Along one axis, which points each square holds: the one before, their own, the next."""
        return {
            -1: self._index(values - self.overlap) < index,
            0: np.ones(len(values), bool),
            1: self._index(values + self.overlap) > index,
        }


def is_patch_name(scene: str) -> bool:
    return bool(_NAME.search(scene))


def _order_of(column: Array, row: Array) -> Array:
    width, height = int(np.ptp(column)) + 1, int(np.ptp(row)) + 1
    if width * height > 2**16:
        return np.lexsort((row, column))
    # NumPy sorts 16 bits by radix, in linear time.
    number = (column - column.min()) * height + (row - row.min())
    return np.argsort(number.astype(np.uint16), kind="stable")
