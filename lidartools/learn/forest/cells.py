"""Grids of cells, and the features that are worked out once for each cell of a grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels.forest import BITS, find_adjacent


def cell_keys(coordinates: Array, size: float) -> Array:
    """Points must lie within 2 ** (BITS - 1) cells of the origin. Two axes make upright columns."""
    middle = 2 ** (BITS - 1)
    index = np.floor(coordinates / size).astype(np.int64) + middle
    z = index[:, 2] if index.shape[1] == 3 else middle
    return (index[:, 0] << 2 * BITS) + (index[:, 1] << BITS) + z


class Grid:
    """The occupied cells in order, and the block about each."""

    def __init__(self, coordinates: Array, size: float) -> None:
        keys = cell_keys(coordinates, size)
        keys, self.cell_of, self.count = np.unique(keys, return_inverse=True, return_counts=True)
        self.starts, self.stops = np.empty((2, len(keys), 9), np.int32)
        find_adjacent(keys, self.starts, self.stops)

    def __len__(self) -> int:
        return len(self.count)

    def mean(self, values: Array) -> Array:
        return np.bincount(self.cell_of, values) / self.count


class Part(NamedTuple):
    """Some of the features."""

    names: Sequence[str]
    #: uint8 [names, places], where the places are the cells or columns of some grid.
    values: Array
    #: The place of each of the finest cells. None if those are the places.
    place_of: Array | None = None


class Described:
    """A cloud's features. Those of a coarse cell are kept once, until they are asked for."""

    def __init__(self, grid: Grid, parts: list[Part]) -> None:
        #: The finest cells. A point has the features of its cell, `grid.cell_of`.
        self.grid = grid
        self.names = [name for part in parts for name in part.names]
        self.parts = parts

    def of(self, cells: Array | slice) -> Array:
        """uint8 [features, cells]."""
        rows = [
            values[:, cells] if place_of is None else values.take(place_of[cells], axis=1)
            for _, values, place_of in self.parts
        ]
        return np.ascontiguousarray(np.concatenate(rows))


def as_bytes(shares: Array) -> Array:
    return (np.clip(shares, 0, 1) * 255 + 0.5).astype(np.uint8)
