"""Helpers that kernels share.

Kernels work in tiles that fit the first-level cache: a branch-free pass that LLVM vectorises,
then a scalar pass over its results. Unsigned indices spare Numba's check for negative ones.
"""

from typing import Any

import numpy as np

from lidartools.kernels.jit import helper

TILE = 512
at = np.uint64


@helper
def split_axes(points: Any, start: int, count: int, x: Any, y: Any, z: Any) -> None:
    """Copy a tile of records into one array per axis."""
    flat = points[start : start + count].reshape(-1)
    width = points.shape[1]
    # A constant stride turns into vector shuffles, and a variable one does not.
    if width == 3:
        _split(flat, 3, count, x, y, z)
    elif width == 4:
        _split(flat, 4, count, x, y, z)
    else:
        _split(flat, width, count, x, y, z)


@helper
def _split(flat: Any, width: int, count: int, x: Any, y: Any, z: Any) -> None:
    for i in range(count):
        x[i] = flat[at(i * width)]
        y[i] = flat[at(i * width + 1)]
        z[i] = flat[at(i * width + 2)]


@helper
def is_valid(x: float, y: float, z: float, scan: bool) -> Any:
    finite = (abs(x) < np.inf) & (abs(y) < np.inf) & (abs(z) < np.inf)
    return finite & ((x != 0) | (y != 0) | (z != 0) | (not scan))


@helper
def slot_of(low: int, high: int, shift: int) -> Any:
    """Where a 128-bit key starts probing, in a table of 2 ** (64 - shift) slots."""
    mixed = at(low) + at(high) * at(0xC2B2AE3D27D4EB4F)
    return ((mixed ^ (mixed >> at(29))) * at(0x9E3779B97F4A7C15)) >> at(shift)
