"""Points as cells of a grid, and cells as connected sets."""

from collections.abc import Callable

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels.regions import connect_cells, number_cells
from lidartools.ops.evaluate.regions.measures import whole_numbers


def cell_keys(kinds: Array | int, metres: Array, size: float | tuple[float, ...]) -> Array:
    """Rows of (kind, x, y, z). Only cells of one kind connect."""
    keys = np.empty((len(metres), 4), np.int64)
    keys[:, 0], keys[:, 1:] = kinds, whole_numbers(metres / size)
    return keys


def first_of_each(numbers: Array) -> Array:
    """The first row with each number, where numbers count up by first appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0)


def connected(keys: Array) -> Array:
    """The set of each row, numbered by first appearance. Cells that touch share one."""
    cell_of = number_cells(keys)
    distinct = keys[first_of_each(cell_of)]
    unflagged = np.zeros(len(distinct), bool)
    return connect_cells(distinct, unflagged, unflagged.copy())[cell_of]


def members_of(numbers: Array) -> Callable[[int], Array]:
    """A quick look-up of the rows that have a number, in order."""
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]

    def rows_with(number: int) -> Array:
        start, stop = np.searchsorted(ordered, [number, number + 1])
        return order[start:stop]

    return rows_with
