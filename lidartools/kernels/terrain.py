"""Square windows over the occupied columns of a ground plan, which may be of any extent.

`keys` are sorted, and pack a column's x and y as the forest's cells do. A window is a run of them
for each x, and the runs only move forwards from one column to the next.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F32, I64, Bool, F32x2, F64x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.forest_cells import BITS
from lidartools.kernels.jit import helper, kernel


@helper
def _move_window(keys: Any, column: int, radius: int, starts: Any, stops: Any) -> None:
    count = unsigned(len(keys))
    for run in range(2 * radius + 1):
        middle = keys[column] + ((run - radius) << 2 * BITS)
        start, stop = starts[run], stops[run]
        while start < count and keys[start] < middle - (radius << BITS):
            start += unsigned(1)
        while stop < count and keys[stop] <= middle + (radius << BITS):
            stop += unsigned(1)
        starts[run], stops[run] = start, stop


@kernel
def least_in_window(keys: I64, values: F32, radius: int, least: F32) -> None:
    """The least of `values` within `radius` columns of each, along x and y."""
    starts, stops = np.zeros(2 * radius + 1, np.uint64), np.zeros(2 * radius + 1, np.uint64)
    for column in range(len(keys)):
        _move_window(keys, column, radius, starts, stops)
        found = values[column]
        for run in range(len(starts)):
            for other in range(starts[run], stops[run]):
                found = min(found, values[other])
        least[column] = found


@kernel
def sum_in_window(keys: I64, values: F32x2, radius: int, sums: F32x2) -> None:
    """The sum of the rows of `values` within `radius` columns of each, along x and y."""
    starts, stops = np.zeros(2 * radius + 1, np.uint64), np.zeros(2 * radius + 1, np.uint64)
    total = np.empty(values.shape[1])
    for column in range(len(keys)):
        _move_window(keys, column, radius, starts, stops)
        total[:] = 0
        for run in range(len(starts)):
            for other in range(starts[run], stops[run]):
                for part in range(len(total)):
                    total[part] += values[other, part]
        for part in range(len(total)):
            sums[column, part] = total[part]


@kernel
def fit_planes(
    keys: I64, xyz: F64x2, chosen: Bool, radius: int, damping: float, planes: F64x2
) -> None:
    """The least-squares plane through the `chosen` points in each column's window.

    A column has one point. A row of `planes` is how far the plane passes above that point, its
    slopes along x and y, and the share of the window's points that are chosen. `damping` is added
    to the variances of x and y, which levels a plane that too few points leave open.
    """
    starts, stops = np.zeros(2 * radius + 1, np.uint64), np.zeros(2 * radius + 1, np.uint64)
    for column in range(len(keys)):
        _move_window(keys, column, radius, starts, stops)
        count = met = x = y = z = xx = xy = yy = xz = yz = 0.0
        for run in range(len(starts)):
            met += stops[run] - starts[run]
            for other in range(starts[run], stops[run]):
                if chosen[other]:
                    a, b = xyz[other, 0] - xyz[column, 0], xyz[other, 1] - xyz[column, 1]
                    c = xyz[other, 2] - xyz[column, 2]
                    count, x, y, z = count + 1, x + a, y + b, z + c
                    xx, xy, yy, xz, yz = xx + a * a, xy + a * b, yy + b * b, xz + a * c, yz + b * c
        k = max(count, 1.0)
        x, y, z = x / k, y / k, z / k
        xx, yy = xx / k - x * x + damping, yy / k - y * y + damping
        xy, xz, yz = xy / k - x * y, xz / k - x * z, yz / k - y * z
        along_x = (xz * yy - yz * xy) / (xx * yy - xy * xy)
        along_y = (yz * xx - xz * xy) / (xx * yy - xy * xy)
        planes[column, 0] = z - along_x * x - along_y * y
        planes[column, 1], planes[column, 2], planes[column, 3] = along_x, along_y, count / met
