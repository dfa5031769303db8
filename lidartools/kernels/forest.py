"""The forest's inner loops: the shapes of neighbourhoods, and the walk down its trees.

A feature is a byte, and features are stored one to a row, so that a tree's test runs on a whole
vector of points at once.
"""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lidartools.kernels.arrays import F32, I32, I64, F32x2, F64x2, I32x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel

U8x2 = Annotated[NDArray[np.uint8], "u1[:, ::1]"]

#: What `describe_shapes` writes, row by row.
SHAPES = (
    "linearity", "planarity", "scattering", "normal_z", "axis_z", "length", "thickness",
    "z_spread", "above", "below", "off_centre", "intensity", "intensity_spread", "cells",
)  # fmt: skip
#: A cell's key is its x, y and z, in this many bits each.
BITS = 21
_WALK_CHUNK = 2048


@helper
def _byte(share: float) -> Any:
    return np.uint8(min(share, 1.0) * 255 + 0.5) if share > 0 else np.uint8(0)


@helper
def _size(length: float) -> Any:
    """A length in cells, as a byte that is half full at one cell."""
    return _byte(length / (length + 1))


@helper
def _eigenvalues(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> Any:
    """Largest first, from the trigonometric solution of the characteristic cubic."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = math.acos(min(max(determinant / (2 * spread**3 + 1e-300), -1.0), 1.0)) / 3
    first = mean + 2 * spread * math.cos(angle)
    last = mean + 2 * spread * math.cos(angle + 2 * math.pi / 3)
    return max(first, 0.0), max(3 * mean - first - last, 0.0), max(last, 0.0)


@helper
def _rise(value: float, other: float, third: float, xx: float, yy: float, xy: float) -> Any:
    """|z| of a unit eigenvector, from the eigenvalues and the xy minor. 0 if it is not unique."""
    gaps = (value - other) * (value - third)
    if abs(gaps) <= 1e-6 * (value + other + third) ** 2:
        return 0.0
    return math.sqrt(max(((value - xx) * (value - yy) - xy * xy) / gaps, 0.0))


@kernel
def find_adjacent(keys: I64, starts: I32x2, stops: I32x2) -> None:
    """The 3 x 3 x 3 block about each cell, as nine runs of the sorted `keys`: one to a column.

    The runs only move forwards from one cell to the next, so nothing is searched for.
    """
    first, last = np.zeros(9, np.uint64), np.zeros(9, np.uint64)
    count = unsigned(len(keys))
    for cell in range(len(keys)):
        for column in range(9):
            middle = keys[cell] + ((column // 3 - 1) << 2 * BITS) + ((column % 3 - 1) << BITS)
            start, stop = first[column], last[column]
            while start < count and keys[start] < middle - 1:
                start += unsigned(1)
            while stop < count and keys[stop] <= middle + 1:
                stop += unsigned(1)
            first[column], last[column] = start, stop
            starts[cell, column], stops[cell, column] = start, stop


@helper
def _gather(starts: Any, stops: Any, cell: int, members: Any) -> Any:
    """Put the cells of the block about a cell in `members`, and return how many there are.

    A column has up to three. All three places are written, and the next column overwrites the spare
    ones, which is faster than a loop of varying length.
    """
    count = 0
    for column in range(9):
        for step in range(3):
            members[unsigned(count + step)] = starts[cell, column] + step
        count += stops[cell, column] - starts[cell, column]
    return count


@kernel
def describe_shapes(
    xyz: F64x2, intensity: F32, starts: I32x2, stops: I32x2, cell: float, shapes: U8x2
) -> None:
    """`SHAPES` of the block about each cell, from its cells' centroids."""
    members = np.empty(30, np.int32)
    for point in range(len(xyz)):
        x = y = z = xx = yy = zz = xy = xz = yz = bright = bright_squares = top = bottom = 0.0
        k = _gather(starts, stops, point, members)
        for rank in range(k):
            other = unsigned(members[rank])
            a, b = xyz[other, 0] - xyz[point, 0], xyz[other, 1] - xyz[point, 1]
            c, value = xyz[other, 2] - xyz[point, 2], np.float64(intensity[other])
            x, y, z, xx, yy, zz = x + a, y + b, z + c, xx + a * a, yy + b * b, zz + c * c
            xy, xz, yz = xy + a * b, xz + a * c, yz + b * c
            bright, bright_squares = bright + value, bright_squares + value * value
            top, bottom = max(top, c), min(bottom, c)
        x, y, z, bright = x / k, y / k, z / k, bright / k
        xx, yy, zz = xx / k - x * x, yy / k - y * y, zz / k - z * z
        xy, xz, yz = xy / k - x * y, xz / k - x * z, yz / k - y * z
        first, second, third = _eigenvalues(xx, yy, zz, xy, xz, yz)
        length, width, thickness = math.sqrt(first), math.sqrt(second), math.sqrt(third)
        longest = length + 1e-12
        shapes[0, point] = _byte((length - width) / longest)
        shapes[1, point] = _byte((width - thickness) / longest)
        shapes[2, point] = _byte(thickness / longest)
        shapes[3, point] = _byte(_rise(third, first, second, xx, yy, xy))
        shapes[4, point] = _byte(_rise(first, second, third, xx, yy, xy))
        shapes[5, point] = _size(length / cell)
        shapes[6, point] = _size(4 * thickness / cell)
        shapes[7, point] = _size(2 * math.sqrt(max(zz, 0.0)) / cell)
        shapes[8, point] = _size(top / cell)
        shapes[9, point] = _size(-bottom / cell)
        shapes[10, point] = _size(2 * math.sqrt(x * x + y * y) / cell)
        shapes[11, point] = _byte((bright + 1) / 2)
        shapes[12, point] = _byte(2 * math.sqrt(max(bright_squares / k - bright * bright, 0.0)))
        shapes[13, point] = k


@kernel
def add_votes(
    features: U8x2, parent: U8x2, feature: U8x2, threshold: U8x2, value: F32x2, scores: F32x2
) -> None:
    """Add tree t's `value` for each point to row t mod K of `scores`.

    Every point starts in leaf 0. A tree's split s moves those in leaf `parent` whose `feature` is
    above `threshold` to leaf s + 1. Testing all points at every split takes no branch.
    """
    leaf = np.empty(_WALK_CHUNK, np.uint8)
    for start in range(0, features.shape[1], _WALK_CHUNK):
        stop = min(start + _WALK_CHUNK, features.shape[1])
        for tree in range(len(parent)):
            leaf[:] = 0
            for split in range(parent.shape[1]):
                values = features[feature[tree, split], start:stop]
                old, limit, new = parent[tree, split], threshold[tree, split], np.uint8(split + 1)
                for i in range(len(values)):
                    here = leaf[i]
                    leaf[i] = new if (here == old) & (values[i] > limit) else here
            votes, total = value[tree], scores[tree % len(scores), start:stop]
            for i in range(len(total)):
                total[i] += votes[leaf[i]]


@helper
def _add_up(chances: Any, starts: Any, stops: Any, cell: int, members: Any, total: Any) -> None:
    """Set `total` to the sum of the rows of `chances` over the block about a cell."""
    total[:] = 0
    for rank in range(_gather(starts, stops, cell, members)):
        for column in range(len(total)):
            total[column] += chances[unsigned(members[rank]), column]


@kernel
def best_in_block(chances: F32x2, starts: I32x2, stops: I32x2, best: I32) -> None:
    """The column of `chances` with the largest sum over the block about each cell."""
    total, members = np.empty(chances.shape[1], np.float32), np.empty(30, np.int32)
    for cell in range(len(best)):
        _add_up(chances, starts, stops, cell, members, total)
        best[cell] = total.argmax()


@kernel
def sum_in_block(chances: F32x2, starts: I32x2, stops: I32x2, sums: F32x2) -> None:
    """The sums that `best_in_block` chooses among."""
    members = np.empty(30, np.int32)
    for cell in range(len(sums)):
        _add_up(chances, starts, stops, cell, members, sums[cell])
