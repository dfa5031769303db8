"""Kernels for bounded grids, and for ordering cells along a space-filling curve."""

import math

import numpy as np

from lidartools.kernels.arrays import F64, I32, I64, F64x2, I64x2, Records
from lidartools.kernels.chunks import CHUNK, is_valid
from lidartools.kernels.jit import kernel

DEEPEST = 21


@kernel
def cylinder_cells(
    points: Records, scan: bool, low: F64, high: F64, step: F64, cells: F64x2
) -> int:
    """Each point's cell in (radius, angle, height), or NaN. Returns how many were clamped."""
    clamped = 0
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        if not is_valid(x, y, z, scan):
            cells[i, 0] = cells[i, 1] = cells[i, 2] = np.nan
            continue
        position = (math.sqrt(x * x + y * y), math.atan2(y, x), z)
        for axis in range(3):
            inside = min(max(position[axis], low[axis]), high[axis])
            cells[i, axis] = np.floor((inside - low[axis]) / step[axis])
        clamped += not (low[0] <= position[0] <= high[0] and low[2] <= z <= high[2])
    return clamped


@kernel
def plan_cells(
    points: Records, scan: bool, front: float, left: float, size: float, height: int, width: int,
    cells: F64x2,
) -> int:  # fmt: skip
    """Each point's (row, column, 0) from above, or NaN. Returns how many valid ones lie outside.

    `front` and `left` are the indices, along x and y, of the cell at row 0 and column 0.
    """
    outside = 0
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        row, column = front - np.floor(x / size), left - np.floor(y / size)
        valid, inside = is_valid(x, y, z, scan), 0 <= row < height and 0 <= column < width
        outside += valid and not inside
        cells[i, 0], cells[i, 1], cells[i, 2] = row if valid and inside else np.nan, column, 0.0
    return outside


@kernel
def raise_tops(points: Records, cell: I32, first: int, height: F64, top: I32) -> None:
    """Keep each cell's highest point. A tie goes to the lowest index."""
    for i in range(len(points)):
        if cell[i] >= 0 and (top[cell[i]] < 0 or points[i, 2] > height[cell[i]]):
            height[cell[i]], top[cell[i]] = points[i, 2], first + i


@kernel
def curve_codes(index: I64x2, depth: int, hilbert: bool, codes: I64) -> None:
    """Each cell's position along the Z or Hilbert curve through a cube of 2 ** depth cells."""
    x, y, z = np.empty(CHUNK, np.int32), np.empty(CHUNK, np.int32), np.empty(CHUNK, np.int32)
    for start in range(0, len(index), CHUNK):
        count = min(CHUNK, len(index) - start)
        out = codes[start : start + count]
        for i in range(count):
            x[i], y[i], z[i] = index[start + i, 0], index[start + i, 1], index[start + i, 2]
            out[i] = 0
        # Skilling's method: undo, from the top bit down, the turns that the curve has made.
        for bit in range(depth - 1, 0 if hilbert else depth, -1):
            lower = np.int32((1 << bit) - 1)
            for i in range(count):
                a, b, c = x[i], y[i], z[i]
                a ^= lower if a >> bit & 1 else 0
                swap = 0 if b >> bit & 1 else (a ^ b) & lower
                a, b = a ^ (lower if b >> bit & 1 else swap), b ^ swap
                swap = 0 if c >> bit & 1 else (a ^ c) & lower
                x[i], y[i], z[i] = a ^ (lower if c >> bit & 1 else swap), b, c ^ swap
        for bit in range(depth):
            for i in range(count):
                triple = (x[i] >> bit & 1) << 2 | (y[i] >> bit & 1) << 1 | (z[i] >> bit & 1)
                out[i] |= np.int64(triple) << 3 * bit
        for step in range(6 if hilbert else 0):
            for i in range(count):
                out[i] ^= out[i] >> (1 << step)
