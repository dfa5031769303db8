"""The table of a frame's occupied cells, which grows as blocks arrive."""

from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Layer
from lidartools.core.errors import DataError
from lidartools.kernels import voxels
from lidartools.kernels.arrays import records
from lidartools.kernels.chunks import CHUNK
from lidartools.kernels.voxel_runs import REACH

_NO_LABELS = np.zeros(0, np.uint16)
_NOT_WANTED = np.zeros(0, np.int32)
#: Room for a driving scan's cells, fine or coarse. A table that fits the cache is faster.
_FINE_ROOM, _COARSE_ROOM = 2**17, 2**15
_COARSE = 0.3


class CellTable:
    """Cells of `size`, numbered by first appearance, with the count of each class in each."""

    def __init__(self, size: tuple[float, ...], scan: bool, name: str) -> None:
        self._size, self._scan, self._name = np.array(size, np.float64), scan, name
        self._used = np.zeros(2, np.int64)
        self._points = 0
        self._slots = np.zeros(0, np.uint32)
        self._cells, self._entries = np.zeros((0, 3), np.int64), np.zeros((0, 3), np.int32)

    def __len__(self) -> int:
        return int(self._used[0])

    def add(self, xyz: Array, labels: Array | None, numbered: bool = True) -> Array:
        """Add points, and return each one's cell, or -1 for an invalid point."""
        self._points += len(xyz)
        limits.check_frame(self._name, self._points)
        cell_of = np.empty(len(xyz), np.int32) if numbered else _NOT_WANTED
        points, done = records(xyz), 0
        if not len(self._entries):
            room = _COARSE_ROOM if self._size.min() >= _COARSE else _FINE_ROOM
            self._grow(min(room, 1 << (len(xyz) + CHUNK).bit_length()))
        while True:
            done = voxels.add_points(
                points, _NO_LABELS if labels is None else labels, self._size, self._scan, done,
                self._slots, self._cells, self._entries, self._used, cell_of,
            )  # fmt: skip
            if done == len(points):
                return cell_of
            if done < 0:
                raise DataError(
                    f"{self._name} has a point more than {REACH:,} cells from the origin, "
                    "which is the limit. The file may be damaged, or read as the wrong format."
                )
            self._grow(2 * len(self._entries))

    def again(self, xyz: Array) -> Array:
        """The cells of points that were added before. This spoils the counts, so finish first."""
        self._points = 0
        return self.add(xyz, None)

    def finish(self) -> tuple[Layer, Layer]:
        """Each cell's `index`, `count` and `label`; and the (`voxel`, `label`, `count`) triples."""
        cells, pairs = len(self), int(self._used.sum())
        layer: Layer = {
            "count": np.empty(cells, np.int32),
            "label": np.empty(cells, np.uint16),
        }
        classes: Layer = {
            "voxel": np.empty(pairs, np.int32),
            "label": np.empty(pairs, np.uint16),
            "count": np.empty(pairs, np.int32),
        }
        voxels.read_classes(self._entries, *layer.values(), *classes.values())
        # A view spares a copy, but keeps the table's spare rows in memory.
        index = self._cells[:cells]
        return {"index": index if 2 * cells > len(self._cells) else index.copy(), **layer}, classes

    def _grow(self, room: int) -> None:
        used, further = self._used.tolist()
        cells, entries = np.empty((room, 3), np.int64), np.empty((room, 3), np.int32)
        self._slots = np.zeros(2 * room, np.uint32)
        if used:
            cells[:used], entries[:used] = self._cells[:used], self._entries[:used]
            entries[room - further :] = self._entries[len(self._entries) - further :]
            voxels.fill_slots(cells[:used], self._slots)
        self._cells, self._entries = cells, entries


class CellMeans:
    """Means of three values over each cell's points."""

    def __init__(self) -> None:
        self._sums = np.zeros((0, 3))

    def add(self, values: Array, cell_of: Array, cells: int) -> None:
        if cells > len(self._sums):
            sums = np.zeros((max(cells, len(self._sums) * 3 // 2), 3))
            sums[: len(self._sums)] = self._sums
            self._sums = sums
        voxels.add_to_sums(records(values), cell_of, self._sums)

    def finish(self, count: Array, dtype: Any) -> Array:
        # In place where the type allows, since a large cloud has millions of cells.
        in_place = dtype == np.float64
        means = self._sums[: len(count)] if in_place else np.empty((len(count), 3), dtype)
        voxels.divide_sums(means, self._sums, count)
        return means


def as_triples(values: Array) -> Array:
    """One value per point in the shape that `CellMeans` takes."""
    return np.broadcast_to(values.astype(np.float32)[:, None], (len(values), 3)).copy()
