"""The forest's grids: numbering their cells, finding each one's neighbours, means and heights."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F32, I64, F64x2, I32x2, I64x2, Records
from lidartools.kernels.chunks import CHUNK, unsigned
from lidartools.kernels.jit import helper, kernel

U8x2 = Annotated[NDArray[np.uint8], "u1[:, ::1]"]

#: A cell's key is its x, y and z, in this many bits each.
BITS = 21
#: The room that `list_members` needs.
MEMBERS = 28
_MIDDLE = 2 ** (BITS - 1)
_LAST_KEY = 2**63 - 1
_STEPS = np.arange(4, dtype=np.int32)


@kernel
def find_keys(points: Records, axes: int, size: Records, keys: I64) -> None:
    """The key of each point's cell. Two axes make upright columns. `size` has one value."""
    step = size[0, 0]
    for i in range(len(keys)):
        x, y = np.int64(np.floor(points[i, 0] / step)), np.int64(np.floor(points[i, 1] / step))
        z = np.int64(np.floor(points[i, 2] / step)) if axes == 3 else 0
        keys[i] = ((x + _MIDDLE) << 2 * BITS) + ((y + _MIDDLE) << BITS) + z + _MIDDLE


@kernel
def find_runs(keys: I64, run_of: I64, heads: I64) -> int:
    """Number the runs of equal keys, list the key of each, and return how many there are."""
    runs = 0
    for i in range(len(keys)):
        runs += i == 0 or keys[i] != keys[unsigned(i - 1)]
        run_of[i], heads[unsigned(runs - 1)] = runs - 1, keys[i]
    return runs


@kernel
def sort_keys(keys: I64) -> I64x2:
    """Two rows: the keys in order, and where each was. They are counted out by z, y and then x."""
    rows, spare = np.empty((2, len(keys)), np.int64), np.empty((2, len(keys)), np.int64)
    for i in range(len(keys)):
        rows[0, i], rows[1, i] = keys[i], i
    for shift in range(0, 3 * BITS, BITS):
        mask = -1 if shift == 2 * BITS else 2**BITS - 1
        least, most = _LAST_KEY, -_LAST_KEY
        for i in range(len(keys)):
            least, most = min(least, keys[i] >> shift & mask), max(most, keys[i] >> shift & mask)
        if least >= most:
            continue
        places = np.zeros(most - least + 2, np.int64)
        for i in range(len(keys)):
            places[unsigned((keys[i] >> shift & mask) - least + 1)] += 1
        for digit in range(1, len(places)):
            places[digit] += places[digit - 1]
        for i in range(len(keys)):
            own = unsigned((rows[0, i] >> shift & mask) - least)
            place = unsigned(places[own])
            places[own] += 1
            spare[0, place], spare[1, place] = rows[0, i], rows[1, i]
        rows, spare = spare, rows
    return rows


@kernel
def find_adjacent(keys: I64, starts: I32x2, stops: I32x2) -> None:
    """The 3 x 3 x 3 block about each cell, as nine runs of the sorted `keys`: one to a column.

    The runs only move forwards from one cell to the next, and seldom far. So they are found by
    counting among the next few keys, which takes no branch.
    """
    padded = np.full(len(keys) + 8, _LAST_KEY)
    for cell in range(len(keys)):
        padded[cell] = keys[cell]
    first = np.zeros(9, np.int64)
    for cell in range(len(keys)):
        for column in range(9):
            middle = keys[cell] + ((column // 3 - 1) << 2 * BITS) + ((column % 3 - 1) << BITS)
            start = first[column]
            while True:
                near = vectors.load(padded, start, 8)
                stop = start + vectors.count(near <= middle + 1)
                found = stop < start + 8
                start += vectors.count(near < middle - 1)
                if found:
                    break
            first[column] = start
            starts[cell, column], stops[cell, column] = start, stop


@helper
def list_members(starts: Any, stops: Any, cell: int, members: Any) -> Any:
    """Put the cells of the block about a cell in `members`, and return how many there are.

    A column has up to three. Four places are written, and the next column overwrites the spare
    ones, which is faster than a loop of varying length.
    """
    count = 0
    for column in range(9):
        start = starts[unsigned(cell), column]
        vectors.store(members, count, vectors.load(_STEPS, 0, 4) + start)
        count += stops[unsigned(cell), column] - start
    return count


@kernel
def find_centroids(xyz: F64x2, cell_of: I64, count: I64, centroids: F64x2) -> None:
    """`centroids` starts as zeros."""
    points, sums = xyz.reshape(-1), centroids.reshape(-1)
    for i in range(len(cell_of)):
        for axis in range(3):
            sums[unsigned(3 * cell_of[i] + axis)] += points[3 * i + axis]
    for cell in range(len(count)):
        for axis in range(3):
            sums[3 * cell + axis] /= count[cell]


@helper
def _as_byte(metres: Any) -> Any:
    """A byte that is half full at one metre."""
    metres = max(metres, np.float32(0))
    return np.uint8(metres / (metres + np.float32(1)) * np.float32(255) + np.float32(0.5))


@kernel
def describe_heights(z: F32, column_of: I64, starts: I32x2, stops: I32x2, heights: U8x2) -> None:
    """Five rows: above its column's lowest point, below the highest, between those two, above the
    ground of the 3 x 3 columns, and below their skyline.
    """
    low, high, ground, skyline = 0, 1, 2, 3
    levels = np.empty((len(starts), 4), np.float32)
    for column in range(len(levels)):
        levels[column, low], levels[column, high] = np.inf, -np.inf
    for i in range(len(z)):
        own = unsigned(column_of[i])
        levels[own, low] = min(levels[own, low], z[i])
        levels[own, high] = max(levels[own, high], z[i])
    for column in range(len(levels)):
        # The ground is the second lowest, because reflections put stray points under it.
        first, second, top = np.float32(np.inf), np.float32(np.inf), np.float32(-np.inf)
        for side in range(9):
            start = starts[column, side]
            other = unsigned(start if stops[column, side] > start else column)
            second = min(second, max(first, levels[other, low]))
            first, top = min(first, levels[other, low]), max(top, levels[other, high])
        levels[column, ground], levels[column, skyline] = second, top
    metres = np.empty((5, CHUNK), np.float32)
    for start in range(0, len(z), CHUNK):
        count = min(CHUNK, len(z) - start)
        for i in range(count):
            own, height = unsigned(column_of[unsigned(start + i)]), z[unsigned(start + i)]
            metres[0, i], metres[1, i] = height - levels[own, low], levels[own, high] - height
            metres[2, i] = levels[own, high] - levels[own, low]
            metres[3, i], metres[4, i] = height - levels[own, ground], levels[own, skyline] - height
        for row in range(5):
            found = heights[row, start:]
            for i in range(count):
                found[i] = _as_byte(metres[row, i])
