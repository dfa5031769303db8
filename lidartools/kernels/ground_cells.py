"""Kernels for the cells of ground that points fall in.

A cell's code interleaves the bits of its column and row. Two bits fewer give the cell of twice the
size, so one sorted list of codes serves every size.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, I64, Bool, Records
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

#: Added to a column or row, so that none is negative.
OFFSET = 2**30
#: Columns and rows are clamped to this, which leaves room for margins around them.
REACH = 3 * 2**28


@helper
def _spread_bits(value: Any) -> Any:
    value = (value | value << 16) & 0x0000FFFF0000FFFF
    value = (value | value << 8) & 0x00FF00FF00FF00FF
    value = (value | value << 4) & 0x0F0F0F0F0F0F0F0F
    value = (value | value << 2) & 0x3333333333333333
    return (value | value << 1) & 0x5555555555555555


@helper
def _gather_bits(value: Any) -> Any:
    value &= 0x5555555555555555
    value = (value | value >> 1) & 0x3333333333333333
    value = (value | value >> 2) & 0x0F0F0F0F0F0F0F0F
    value = (value | value >> 4) & 0x00FF00FF00FF00FF
    value = (value | value >> 8) & 0x0000FFFF0000FFFF
    return (value | value >> 16) & 0x00000000FFFFFFFF


@helper
def _cell_along(position: Any) -> Any:
    return np.int64(np.int32(np.floor(min(max(position, -REACH), REACH)))) + OFFSET


@kernel
def cell_codes(points: Records, scale: F64, level: int, bounds: F64, valid: Bool) -> I64:
    """The codes of the finite points' cells, without immediate repeats.

    x and y times `scale` count the finest cells, and those of `level` are 2 ** level as wide.
    Widens `bounds` (least x, least y, greatest x, greatest y), and marks the points in `valid`.
    """
    x, y, z, fourth = new_chunk(np.float64)
    codes, own = np.empty(len(points) + 1, np.int64), np.empty(CHUNK, np.int64)
    scale_x, scale_y = scale[0], scale[1]
    west, south, east, north = bounds[0], bounds[1], bounds[2], bounds[3]
    used, last = 0, -1
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            good = is_valid(x[i], y[i], z[i], False)
            column = _cell_along(x[i] * scale_x if good else 0.0)
            row = _cell_along(y[i] * scale_y if good else 0.0)
            code = (_spread_bits(row) << 1 | _spread_bits(column)) >> 2 * level
            own[i] = code if good else -1
        for i in range(count):
            valid[unsigned(start + i)] = own[i] >= 0
            if own[i] >= 0:
                west, east = min(west, x[i]), max(east, x[i])
                south, north = min(south, y[i]), max(north, y[i])
                codes[unsigned(used)] = own[i]
                used += own[i] != last
                last = own[i]
    bounds[0], bounds[1], bounds[2], bounds[3] = west, south, east, north
    return codes[:used]


@kernel
def distinct_cells(codes: I64, levels: int) -> I64:
    """Of sorted codes, the distinct cells that are `levels` coarser. It overwrites `codes`."""
    used, last = 0, -1
    for i in range(len(codes)):
        code = codes[i] >> 2 * levels
        codes[unsigned(used)] = code
        used += code != last
        last = code
    return codes[:used]


@kernel
def rows_and_columns(codes: I64) -> I64:
    """Each cell as its row times 2³² plus its column."""
    cells = np.empty(len(codes), np.int64)
    for i in range(len(codes)):
        cells[i] = _gather_bits(codes[i] >> 1) << 32 | _gather_bits(codes[i])
    return cells
