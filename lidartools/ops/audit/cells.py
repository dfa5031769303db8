"""A frame's labels as cells of a grid that it shares with its neighbours."""

import threading
from collections.abc import Callable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.frame import Frame
from lidartools.kernels import audit_cells, regions
from lidartools.kernels.arrays import records
from lidartools.kernels.audit_cells import SPAN, X_STEP, Y_STEP, Z_STEP
from lidartools.ops.context import Neighbour, Window, neighbours_of

#: In metres. Maps are often sparser than scans.
SCAN_CELL, MAP_CELL = 0.25, 1.0
COLUMNS = frozenset({"xyz", "label"})
WINDOW = Window(3, 3, COLUMNS)


def pose_of(frame: Frame) -> Array | None:
    """From a scan's coordinates in metres to the world's, if that is known."""
    pose = frame.place().pose if frame.scene.scan else None
    if pose is None or not np.isfinite(pose).all():
        return None
    in_metres = np.array(pose, np.float64)
    in_metres[:3, 3] = frame.scene.in_metres(in_metres[:3, 3])
    return in_metres


class Cells:
    """Each class in each cell, once. The grid is the world's, or without a pose the frame's."""

    def __init__(self, frame: Frame, points: Block) -> None:
        self.frame, scene, pose = frame, frame.scene, pose_of(frame)
        self.placed = pose is not None
        self.size = SCAN_CELL if scene.scan else MAP_CELL
        to_cells = (np.eye(4) if pose is None else pose) / self.size
        to_cells[:, :3] *= scene.in_metres(np.ones(3))
        self._key_of_point = np.empty(len(points["xyz"]), np.int64)
        labels = np.ascontiguousarray(points["label"])
        audit_cells.cell_keys(
            records(points["xyz"]), labels, to_cells, scene.scan, self._key_of_point
        )
        keys = self._key_of_point[self._key_of_point >= 0]
        self.keys, self.counts = np.unique(keys, return_counts=True)
        self.classes = (self.keys % Z_STEP).astype(np.uint16)
        self.labelled, self.valid = len(keys), int(scene.valid(points["xyz"]).sum())

    def votes_of(self, other: "Cells", reach: int) -> Array:
        """For each cell, the class that another frame has within `reach` cells of it, or 0."""
        votes = np.empty(len(self.keys), np.uint16)
        audit_cells.vote(self.keys, other.keys, other.counts, reach, votes)
        return votes

    def has_class(self, label: int, keys: Array, reach: int) -> Array:
        """Whether it has that class within `reach` of each of some cells, which ascend."""
        votes = np.empty(len(keys), np.uint16)
        audit_cells.vote(keys - keys % Z_STEP + label, self.keys, self.counts, reach, votes)
        return votes == label

    def positions(self, chosen: Array) -> Array:
        """[N, 3]: the chosen cells' places in the grid."""
        return self.keys[chosen, None] // np.array([X_STEP, Y_STEP, Z_STEP]) % SPAN

    def components(self, chosen: Array, coarser: int = 2) -> Array:
        """A number from 0 for each chosen cell, which near cells of one class share.

        They are near if they touch in a grid that is `coarser`, to bridge the gaps between beams.
        """
        coarse = np.column_stack([self.classes[chosen], self.positions(chosen) // coarser])
        numbers = regions.number_cells(coarse)
        distinct = coarse[np.unique(numbers, return_index=True)[1]]
        unflagged = np.zeros(len(distinct), bool)
        return regions.connect_cells(distinct, unflagged, unflagged.copy())[numbers]

    def rows_in(self, chosen: Array) -> Array:
        """The rows of the points in some cells, which ascend."""
        keys, wanted = self._key_of_point, self.keys[chosen]
        rows = np.flatnonzero((keys >= wanted[0]) & (keys <= wanted[-1]))
        return rows[np.isin(keys[rows], wanted)]

    @cached_property
    def mixing(self) -> float | None:
        """How often two points of one cell differ in class, as a share of what chance would give.

        None if there are too few such pairs, or too few classes, to tell.
        """
        place = np.cumsum(np.diff(self.keys // Z_STEP, prepend=-1) > 0) - 1
        in_place = np.bincount(place, self.counts)[place] if len(place) else np.zeros(0)
        shared = in_place > 1
        counts, in_place = self.counts[shared], in_place[shared]
        if counts.sum() < 200:
            return None
        shares = np.bincount(self.classes[shared], counts) / counts.sum()
        by_chance = 1 - (shares**2).sum()
        differing = (counts * (in_place - counts) / (in_place - 1)).sum() / counts.sum()
        return float(differing / by_chance) if by_chance >= 0.02 else None


class Windows:
    """Gives the cells of each frame's window, and makes those of a scan only once."""

    def __init__(self) -> None:
        #: An entry goes when its frame has left the last window.
        self._made: WeakKeyDictionary[Neighbour, _Once] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def around(self, frame: Frame, content: Content) -> dict[int, Cells]:
        """By offset from the frame. A map stands alone, and of a huge one the start will do."""
        if content.long or not frame.scene.scan:
            return {0: Cells(frame, next(content.blocks(COLUMNS)))}
        window = {
            offset: self._cells_of(neighbour)
            for offset, neighbour in neighbours_of(content).items()
            if neighbour.frame.columns >= COLUMNS
        }
        return {k: cells for k, cells in window.items() if cells.placed == window[0].placed}

    def _cells_of(self, neighbour: Neighbour) -> Cells:
        with self._lock:
            once = self._made.setdefault(neighbour, _Once())
        return once.get(lambda: Cells(neighbour.frame, neighbour.points()))


class _Once:
    """Whichever thread asks first makes the cells, while the others wait for them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cells: Cells | None = None

    def get(self, make: Callable[[], Cells]) -> Cells:
        with self._lock:
            self._cells = self._cells or make()
            return self._cells
