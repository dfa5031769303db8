"""Helpers that kernels share.

Kernels work in chunks that fit the first-level cache: a branch-free pass that LLVM vectorises,
then a scalar pass over its results. Unsigned indices spare Numba's check for negative ones.
"""

from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.jit import helper

CHUNK = 512
#: The points that `load_axes` takes at once.
LANES = 16
unsigned = np.uint64
_LINE = 64
_THREES, _FOURS = 3 * LANES, 4 * LANES


@helper
def aligned(length: int, dtype: Any) -> Any:
    """Zeros that start on a cache line, so that no vector of them straddles two."""
    room = np.zeros(length + _LINE, dtype)
    skipped = -np.int64(room.ctypes.data) % _LINE // room.itemsize
    return room[skipped : skipped + length]


@helper
def new_chunk(dtype: Any) -> tuple[Any, Any, Any, Any]:
    """Room for x, y, z and a record's fourth value."""
    return (
        np.empty(CHUNK, dtype),
        np.empty(CHUNK, dtype),
        np.empty(CHUNK, dtype),
        np.empty(CHUNK, dtype),
    )


@helper
def split_axes(points: Any, start: int, count: int, x: Any, y: Any, z: Any, fourth: Any) -> None:
    """Copy a chunk of records into one array per axis."""
    flat = points[start : start + count].reshape(-1)
    width = points.shape[1]
    # Whole records at a constant stride become vector shuffles. With a gap LLVM gathers, which
    # is five times slower.
    if width == 4:
        for i in range(count):
            x[i], y[i] = flat[unsigned(4 * i)], flat[unsigned(4 * i + 1)]
            z[i], fourth[i] = flat[unsigned(4 * i + 2)], flat[unsigned(4 * i + 3)]
    elif width == 3:
        for i in range(count):
            x[i], y[i], z[i] = (
                flat[unsigned(3 * i)],
                flat[unsigned(3 * i + 1)],
                flat[unsigned(3 * i + 2)],
            )
    else:
        for i in range(count):
            x[i], y[i], z[i] = points[start + i, 0], points[start + i, 1], points[start + i, 2]


@helper
def load_axes(points: Any, first: int, spare: Any) -> Any:
    """Vectors of x, y, z and any fourth value of `LANES` records. Past the last, x is NaN.

    `spare` has room for four values of each, in the records' type.
    """
    width, count = points.shape[1], len(points) - first
    for part in range(0, LANES, 4):
        vectors.prefetch(points, (first + CHUNK + part) * width)
    if count >= LANES and width == 4:
        return vectors.split(vectors.load(points, 4 * first, _FOURS), 4)
    if count >= LANES and width == 3:
        x, y, z = vectors.split(vectors.load(points, 3 * first, _THREES), 3)
        return x, y, z, z
    for i in range(LANES):
        row = unsigned(min(first + i, len(points) - 1))
        spare[4 * i] = points[row, 0] if i < count else np.nan
        spare[4 * i + 1], spare[4 * i + 2] = points[row, 1], points[row, 2]
        spare[4 * i + 3] = points[row, unsigned(min(width - 1, 3))]
    return vectors.split(vectors.load(spare, 0, _FOURS), 4)


@helper
def copy(source: Any, target: Any, count: int) -> None:
    """Numba's own copy of a slice is not vectorised."""
    for i in range(count):
        target[i] = source[i]


@helper
def are_valid(x: Any, y: Any, z: Any, scan: bool) -> Any:
    """`is_valid` of vectors."""
    finite = x * 0 + y * 0 + z * 0 == 0
    return finite & (abs(x) + abs(y) + abs(z) > (0 if scan else -1))


@helper
def is_valid(x: float, y: float, z: float, scan: bool) -> Any:
    finite = (abs(x) < np.inf) & (abs(y) < np.inf) & (abs(z) < np.inf)
    return finite & ((x != 0) | (y != 0) | (z != 0) | (not scan))


@helper
def slot_of(low: int, high: int, shift: int) -> Any:
    """Where a 128-bit key starts probing, in a table of 2 ** (64 - shift) slots."""
    mixed = unsigned(low) + unsigned(high) * unsigned(0xC2B2AE3D27D4EB4F)
    return ((mixed ^ (mixed >> unsigned(29))) * unsigned(0x9E3779B97F4A7C15)) >> unsigned(shift)
