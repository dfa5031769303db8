"""The shape of the block of cells about each cell, as bytes.

Each step runs over a chunk of cells before the next starts, so that the steps without branches or
trigonometry are vectorised. They hand on their results in tables with a column for each cell.
"""

import math
from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F32, F64x2, I32x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.forest_cells import MEMBERS, U8x2, list_members
from lidartools.kernels.jit import helper, kernel

#: What `describe_shapes` writes, row by row.
SHAPES = (
    "linearity", "planarity", "scattering", "normal_z", "axis_z", "length", "thickness",
    "z_spread", "above", "below", "off_centre", "intensity", "intensity_spread", "cells",
)  # fmt: skip
_CHUNK = 128
#: The rows of the table of moments. They hold sums over a block, and then means and covariances.
_X, _Y, _Z, _BRIGHT, _XX, _YY, _ZZ, _BRIGHT_SQUARES, _XY, _YZ, _XZ = range(11)
_TOP, _BOTTOM, _CELLS, _MEAN, _SPREAD, _COSINE, _FIRST, _LAST = range(11, 19)
_ROWS = 19
_NEXT_AXIS = (1, 2, 0, 3)
_IS_AXIS = np.array([1.0, 1.0, 1.0, 0.0])


@helper
def _add_up(points: Any, cell: int, members: Any, count: int, table: Any, i: int) -> None:
    """Sum a block's offsets from its own cell, and their products. Intensity is a fourth lane."""
    zero = vectors.full(0.0, 4)
    own = vectors.where(vectors.load(_IS_AXIS, 0, 4) > 0, vectors.load(points, 4 * cell, 4), zero)
    sums = squares = products = top = bottom = zero
    for rank in range(count):
        offset = vectors.load(points, 4 * members[rank], 4) - own
        sums, squares = sums + offset, squares + offset * offset
        products = products + offset * vectors.shuffle(offset, _NEXT_AXIS)
        top = vectors.where(offset > top, offset, top)
        bottom = vectors.where(offset < bottom, offset, bottom)
    for lane in range(4):
        table[_X + lane, i], table[_XX + lane, i] = sums[lane], squares[lane]
    table[_XY, i], table[_YZ, i], table[_XZ, i] = products[0], products[1], products[2]
    table[_TOP, i], table[_BOTTOM, i], table[_CELLS, i] = top[2], bottom[2], count


@helper
def _find_cubic(table: Any, i: int) -> None:
    """Turn sums into covariances, and find the terms of their characteristic cubic."""
    k = table[_CELLS, i]
    x, y, z = table[_X, i] / k, table[_Y, i] / k, table[_Z, i] / k
    xx, yy, zz = table[_XX, i] / k - x * x, table[_YY, i] / k - y * y, table[_ZZ, i] / k - z * z
    xy, xz, yz = table[_XY, i] / k - x * y, table[_XZ, i] / k - x * z, table[_YZ, i] / k - y * z
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    table[_X, i], table[_Y, i], table[_XY, i] = x, y, xy
    table[_XX, i], table[_YY, i], table[_ZZ, i] = xx, yy, zz
    table[_MEAN, i], table[_SPREAD, i] = mean, spread
    table[_COSINE, i] = min(max(determinant / (2 * spread**3 + 1e-300), -1.0), 1.0)


@helper
def _solve_cubic(table: Any, i: int) -> None:
    """The largest and the smallest eigenvalue."""
    mean, spread, angle = table[_MEAN, i], table[_SPREAD, i], math.acos(table[_COSINE, i]) / 3
    table[_FIRST, i] = mean + 2 * spread * math.cos(angle)
    table[_LAST, i] = mean + 2 * spread * math.cos(angle + 2 * math.pi / 3)


@helper
def _size(length: float) -> Any:
    """A length in cells, as a share that is a half at one cell."""
    return length / (length + 1)


@helper
def _rise(value: float, other: float, third: float, xx: float, yy: float, xy: float) -> Any:
    """|z| of a unit eigenvector, from the eigenvalues and the xy minor. 0 if it is not unique."""
    gaps = (value - other) * (value - third)
    rise = math.sqrt(max(((value - xx) * (value - yy) - xy * xy) / gaps, 0.0))
    return 0.0 if abs(gaps) <= 1e-6 * (value + other + third) ** 2 else rise


@helper
def _find_shares(table: Any, i: int, cell: float, shares: Any) -> None:
    """All of `SHAPES` but the last, from 0 to 1."""
    first, third = table[_FIRST, i], table[_LAST, i]
    second = max(3 * table[_MEAN, i] - first - third, 0.0)
    first, third = max(first, 0.0), max(third, 0.0)
    length, width, thickness = math.sqrt(first), math.sqrt(second), math.sqrt(third)
    longest, k = length + 1e-12, table[_CELLS, i]
    x, y, bright = table[_X, i], table[_Y, i], table[_BRIGHT, i] / k
    xx, yy, xy = table[_XX, i], table[_YY, i], table[_XY, i]
    shares[0, i] = (length - width) / longest
    shares[1, i] = (width - thickness) / longest
    shares[2, i] = thickness / longest
    shares[3, i] = _rise(third, first, second, xx, yy, xy)
    shares[4, i] = _rise(first, second, third, xx, yy, xy)
    shares[5, i] = _size(length / cell)
    shares[6, i] = _size(4 * thickness / cell)
    shares[7, i] = _size(2 * math.sqrt(max(table[_ZZ, i], 0.0)) / cell)
    shares[8, i] = _size(table[_TOP, i] / cell)
    shares[9, i] = _size(-table[_BOTTOM, i] / cell)
    shares[10, i] = _size(2 * math.sqrt(x * x + y * y) / cell)
    shares[11, i] = (bright + 1) / 2
    shares[12, i] = 2 * math.sqrt(max(table[_BRIGHT_SQUARES, i] / k - bright * bright, 0.0))


@kernel
def describe_shapes(
    xyz: F64x2, intensity: F32, starts: I32x2, stops: I32x2, cell: float, shapes: U8x2
) -> None:
    """`SHAPES` of the block about each cell, from its cells' centroids."""
    points = np.empty((len(xyz), 4))
    for i in range(len(xyz)):
        points[i, 0], points[i, 1], points[i, 2] = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        points[i, 3] = intensity[i]
    members = np.empty(MEMBERS, np.int32)
    table, shares = np.empty((_ROWS, _CHUNK)), np.empty((len(SHAPES) - 1, _CHUNK))
    for start in range(0, len(xyz), _CHUNK):
        count = min(_CHUNK, len(xyz) - start)
        for i in range(count):
            cells = list_members(starts, stops, start + i, members)
            _add_up(points, start + i, members, cells, table, i)
            shapes[len(shares), unsigned(start + i)] = cells
        for i in range(count):
            _find_cubic(table, i)
        for i in range(count):
            _solve_cubic(table, i)
        for i in range(count):
            _find_shares(table, i, cell, shares)
        for row in range(len(shares)):
            found = shapes[row, start:]
            for i in range(count):
                share = shares[row, i]
                found[i] = np.int32((min(share, 1.0) if share > 0 else 0.0) * 255 + 0.5)
