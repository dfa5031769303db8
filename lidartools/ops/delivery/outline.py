"""The ground that one frame's points cover, in cells whose size suits their spacing."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import ground_cells
from lidartools.kernels.arrays import records
from lidartools.ops.delivery import regions

#: A gap is a void if it holds an empty square of this many cells a side.
VOID_CELLS = 8
#: Cells suit the spacing once this many of every four neighbours hold a point. Counting cells, and
#: not points, leaves out the many returns of one pulse and the many points of a wall.
_FILLED = 2.5
#: Cells of 1 km.
_COARSEST_LEVEL = 13
#: These two bound the memory for a frame that is being read, and for one that has been.
_MOST_CELLS = 2**22
_MOST_CORNERS = 2**13


class Outline(NamedTuple):
    """Lengths are in the units of `regions`."""

    corners: regions.Corners
    #: From before the corners were thinned.
    area: int
    #: How far an edge may be from where it is drawn.
    grain: int
    smallest_void: int


class Outliner:
    def __init__(self, metres_per_unit: tuple[float, ...]) -> None:
        #: Least x, least y, greatest x and greatest y, in the map's own units.
        self.bounds = np.array([np.inf, np.inf, -np.inf, -np.inf])
        self._scale = np.array(metres_per_unit[:2], np.float64) * regions.PER_METRE
        self._codes = np.zeros(0, np.int64)
        self._level = 0

    def add(self, xyz: Array) -> Array:
        """Take the next points, and say which are finite."""
        valid = np.empty(len(xyz), bool)
        codes = ground_cells.cell_codes(records(xyz), self._scale, self._level, self.bounds, valid)
        codes.sort()
        if len(self._codes):
            codes = np.concatenate([self._codes, ground_cells.distinct_cells(codes, 0)])
            # A stable sort merges two sorted runs in one pass.
            codes.sort(kind="stable")
        self._codes = ground_cells.distinct_cells(codes, 0)
        while len(self._codes) > _MOST_CELLS:
            self._coarsen(1)
        return valid

    def finish(self) -> Outline:
        if len(self._codes):
            self._coarsen(self._levels_to_go())
        cell = 1 << self._level
        if not len(self._codes) or not len(runs := self._runs()):
            return Outline((self._codes[:0], self._codes[:0]), 0, cell, VOID_CELLS * cell)
        frame, empty = regions.open_ground(runs, VOID_CELLS * cell)
        exact = regions.reduced(regions.corners_of(frame, less=empty))
        corners, grain = exact, cell
        while len(corners[0]) > _MOST_CORNERS:
            grain *= 2
            corners = regions.snapped(exact, grain)
        smallest_void = max(VOID_CELLS * cell, 2 * grain)
        return Outline(corners, regions.summed_area(exact), grain, smallest_void)

    def _coarsen(self, levels: int) -> None:
        self._codes = ground_cells.distinct_cells(self._codes, levels)
        self._level += levels

    def _levels_to_go(self) -> int:
        """To the finest cells that are well filled or, if none are, nearly as well as any."""
        changed_bits = self._codes[1:] ^ self._codes[:-1]
        cells, fills = len(self._codes), []
        for levels in range(max(_COARSEST_LEVEL - self._level, 0) + 1):
            coarser = 1 + int(np.count_nonzero(changed_bits >= 4 ** (levels + 1)))
            if cells >= _FILLED * coarser:
                return levels
            fills.append(cells / coarser)
            cells = coarser
        return next(levels for levels, fill in enumerate(fills) if fill >= 0.9 * max(fills))

    def _runs(self) -> Array:
        """Each row's cells as boxes, across gaps too short for a void, cut to the bounds."""
        cells = ground_cells.rows_and_columns(self._codes)
        cells.sort()
        breaks = np.flatnonzero(np.diff(cells) > VOID_CELLS)
        first, last = cells[np.append(0, breaks + 1)], cells[np.append(breaks, -1)]
        west, east, row = first & regions.LOW_HALF, (last & regions.LOW_HALF) + 1, first >> 32
        boxes = (np.column_stack([west, row, east, row + 1]) << self._level) - ground_cells.OFFSET
        limits = np.clip(
            self.bounds.reshape(2, 2) * self._scale, -ground_cells.REACH, ground_cells.REACH
        )
        low, high = np.tile(np.rint(limits).astype(np.int64), 2)
        boxes = np.clip(boxes, low, high)
        return boxes[regions.areas(boxes) > 0]
