"""Grids of cells, and the features that are worked out once for each cell of a grid."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import forest_cells
from lidartools.kernels.arrays import records
from lidartools.kernels.forest import hand_down


def cell_keys(coordinates: Array, size: float) -> Array:
    """Points must lie within 2 ** (BITS - 1) cells of the origin. Two axes make upright columns."""
    step = np.full((1, 1), size, np.result_type(coordinates, size, np.float32))
    points, keys = (
        records(coordinates.astype(step.dtype, copy=False)),
        np.empty(len(coordinates), np.int64),
    )
    forest_cells.find_keys(points, coordinates.shape[1], step, keys)
    return keys


def number_cells(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the place of each key among them."""
    heads, run_of = _runs(keys)
    in_order, runs = forest_cells.sort_keys(heads)
    distinct, places = _runs(in_order)
    place_of_run = np.empty_like(places)
    place_of_run[runs] = places
    return distinct, place_of_run.take(run_of)


def _runs(keys: Array) -> tuple[Array, Array]:
    heads, run_of = np.empty_like(keys), np.empty_like(keys)
    return heads[: forest_cells.find_runs(keys, run_of, heads)], run_of


class Grid:
    """The occupied cells in order, and the block about each."""

    def __init__(self, coordinates: Array, size: float) -> None:
        keys, self.cell_of = number_cells(cell_keys(coordinates, size))
        self.starts, self.stops = np.empty((2, len(keys), 9), np.int32)
        forest_cells.find_adjacent(keys, self.starts, self.stops)

    @cached_property
    def count(self) -> Array:
        return np.bincount(self.cell_of)

    def __len__(self) -> int:
        return len(self.starts)

    def mean(self, values: Array) -> Array:
        return np.bincount(self.cell_of, values) / self.count

    def centroids(self, xyz: Array) -> Array:
        found = np.zeros((len(self), 3))
        forest_cells.find_centroids(
            np.ascontiguousarray(xyz, np.float64), self.cell_of, self.count, found
        )
        return found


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
        count = len(range(len(self.grid))[cells] if isinstance(cells, slice) else cells)
        features, first = np.empty((len(self.names), count), np.uint8), 0
        for names, values, place_of in self.parts:
            rows, first = features[first : first + len(names)], first + len(names)
            if place_of is None:
                rows[:] = values[:, cells]
            else:
                places = np.ascontiguousarray(place_of[cells], np.int64)
                hand_down(np.ascontiguousarray(values), places, rows)
        return features


def as_bytes(shares: Array) -> Array:
    return (np.clip(shares, 0, 1) * 255 + 0.5).astype(np.uint8)
