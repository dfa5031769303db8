"""What a scan proves empty: the space that its rays passed through.

An image holds the least range in each cell of elevation and azimuth, and infinity where the scan
has no return. Its cells are square and cover the whole sphere, so no sensor need be known.
"""

import math
from typing import Any

import numpy as np

from lidartools.kernels.arrays import Bool, F32x2, F64x2
from lidartools.kernels.jit import helper, kernel


@helper
def _cell(x: float, y: float, z: float, rows: int) -> tuple[int, int]:
    per_radian = rows / math.pi
    row = int((math.atan2(z, math.sqrt(x * x + y * y)) + math.pi / 2) * per_radian)
    column = int((math.atan2(y, x) + math.pi) * per_radian)
    return min(row, rows - 1), min(column, 2 * rows - 1)


@helper
def _next_return(image: Any, row: int, column: int, step: int, reach: int) -> Any:
    """The range of the next beam up or down, or 0 if there is none within `reach` rows."""
    for distance in range(1, reach + 1):
        other = row + step * distance
        if 0 <= other < len(image) and image[other, column] < np.inf:
            return image[other, column]
    return np.float32(0)


@kernel
def least_ranges(xyz: F64x2, image: F32x2) -> None:
    """Fill an image of twice as many columns as rows. Points are finite, from the sensor."""
    image[:] = np.inf
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        row, column = _cell(x, y, z, len(image))
        image[row, column] = min(image[row, column], math.sqrt(x * x + y * y + z * z))


@kernel
def seen_through(xyz: F64x2, image: F32x2, reach: int, margin: float, empty: Bool) -> None:
    """Mark each place where the rays on every side of it went on for more than `margin` metres."""
    columns = image.shape[1]
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        row, column = _cell(x, y, z, len(image))
        beyond = math.sqrt(x * x + y * y + z * z) + margin
        empty[i] = True
        for side in (column, (column + 1) % columns, (column + columns - 1) % columns):
            if (
                image[row, side] <= beyond
                or _next_return(image, row, side, -1, reach) <= beyond
                or _next_return(image, row, side, 1, reach) <= beyond
            ):
                empty[i] = False
                break
