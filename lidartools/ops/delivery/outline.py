"""The ground that one frame's points cover, in cells whose size suits their spacing."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import ground_cells
from lidartools.kernels.arrays import records
from lidartools.kernels.ground_cells import OFFSET, REACH
from lidartools.ops.delivery import regions

#: A gap is a void if it holds an empty square of this many cells a side.
VOID_CELLS = 8
#: Cells suit the spacing once this many of every four neighbours hold a point. Counting cells, and
#: not points, leaves out the many returns of one pulse and the many points of a wall.
_FILLED = 2.5
#: Cells of 1 km.
_COARSEST_LEVEL = 13
#: These two bound the memory for a frame that is being read, and for one that has been.
_MOST_STRIPS = 2**19
_MOST_CORNERS = 2**13


class Outline(NamedTuple):
    """Lengths are in the units of `regions`."""

    corners: regions.Corners
    #: From before the corners were thinned.
    area: int
    #: How far an edge may be from where it is drawn.
    grain: int
    smallest_void: int


_NOTHING = np.zeros(0, np.int64)
_NO_OUTLINE = Outline((_NOTHING, _NOTHING), 0, 1, VOID_CELLS)


class Cells(NamedTuple):
    """Those that hold a point, as the sorted strips of `kernels.ground_cells`."""

    keys: Array
    masks: Array
    #: They are 2 ** level units of `regions` wide.
    level: int = 0

    @classmethod
    def joining(cls, keys: Array, masks: Array, level: int) -> "Cells":
        """From strips in any order, some of them more than once."""
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return cls(keys[order[firsts]], np.bitwise_or.reduceat(masks[order], firsts), level)

    def doubled(self) -> "Cells":
        keys, masks = np.empty((2, len(self.keys)), np.int64)
        count = ground_cells.double_cells(self.keys, self.masks, keys, masks)
        return Cells(keys[:count], masks[:count], self.level + 1)

    def number(self) -> int:
        return int(np.bitwise_count(self.masks.view(np.uint64)).sum())


class Outliner:
    def __init__(self, metres_per_unit: tuple[float, ...]) -> None:
        #: Least x, least y, greatest x and greatest y, in the map's own units.
        self.bounds = np.array([np.inf, np.inf, -np.inf, -np.inf])
        self._scale = np.array(metres_per_unit[:2], np.float64) * regions.PER_METRE
        self._cells = Cells(_NOTHING, _NOTHING)

    def add(self, xyz: Array) -> Array:
        """Take the next points, and say which are finite."""
        old, valid = self._cells, np.empty(len(xyz), bool)
        keys, masks = np.empty((2, len(xyz)), np.int64)
        count = ground_cells.mark_cells(
            records(xyz), self._scale, old.level, self.bounds, valid, keys, masks
        )
        keys, masks = np.append(old.keys, keys[:count]), np.append(old.masks, masks[:count])
        self._cells = Cells.joining(keys, masks, old.level)
        while len(self._cells.keys) > _MOST_STRIPS:
            self._cells = self._cells.doubled()
        return valid

    def finish(self) -> Outline:
        if not len(self._cells.keys):
            return _NO_OUTLINE
        cells = _suited_to_spacing(self._cells)
        if not len(runs := self._runs(cells)):
            return _NO_OUTLINE
        size = 1 << cells.level
        frame, empty = regions.open_ground(runs, VOID_CELLS * size)
        exact = regions.reduced(regions.corners_of(frame, less=empty))
        corners, grain = exact, size
        while len(corners[0]) > _MOST_CORNERS:
            grain *= 2
            corners = regions.snapped(exact, grain)
        smallest_void = max(VOID_CELLS * size, 2 * grain)
        return Outline(corners, regions.summed_area(exact), grain, smallest_void)

    def _runs(self, cells: Cells) -> Array:
        """Each row's cells as boxes, across gaps too short for a void, cut to the bounds."""
        runs = np.empty((len(cells.keys) * 64 // VOID_CELLS, 4), np.int64)
        count = ground_cells.find_runs(cells.keys, cells.masks, VOID_CELLS, runs)
        boxes = (runs[:count] << cells.level) - OFFSET
        limits = np.clip(self.bounds.reshape(2, 2) * self._scale, -REACH, REACH)
        low, high = np.tile(np.rint(limits).astype(np.int64), 2)
        boxes = np.clip(boxes, low, high)
        return boxes[regions.areas(boxes) > 0]


def _suited_to_spacing(finest: Cells) -> Cells:
    """The finest cells that are well filled or, if none are, nearly as well as any."""
    cells, fills = finest, list[float]()
    while not fills or cells.level <= _COARSEST_LEVEL:
        coarser = cells.doubled()
        fills.append(cells.number() / coarser.number())
        if fills[-1] >= _FILLED:
            return cells
        cells = coarser
    cells = finest
    while fills[cells.level - finest.level] < 0.9 * max(fills):
        cells = cells.doubled()
    return cells
