"""Kernels for the cells of ground that points fall in.

Cells are kept as strips of 64 along a row. A strip's key is its row times 2³² plus its number in
that row, and its mask has a bit for each cell that holds a point.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, I64, Bool, I64x2, Records
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

#: Added to a column or row, so that none is negative.
OFFSET = 2**30
#: Columns and rows are clamped to this, which leaves room for margins around them.
REACH = 3 * 2**28
#: Slots for recent strips. Those of a column follow each other, and the next column's start this
#: much later, which is the golden section and so keeps any few columns apart.
_RECENT, _ROWS_APART = 2**15, 20251


@helper
def _cell_along(position: Any) -> Any:
    return np.int64(np.int32(np.floor(min(max(position, -REACH), REACH)))) + OFFSET


@kernel
def mark_cells(
    points: Records, scale: F64, level: int, bounds: F64, valid: Bool, keys: I64, masks: I64
) -> int:
    """Write the strips of the finite points to `keys` and `masks`, and return how many there are.

    A strip may come more than once. x and y times `scale` count the finest cells, and those of
    `level` are 2 ** level as wide. This also widens `bounds` (least x, least y, greatest x,
    greatest y), and marks the finite points in `valid`.
    """
    x, y, z, fourth = new_chunk(np.float64)
    own_keys, own_bits = np.empty(CHUNK, np.int64), np.empty(CHUNK, np.int64)
    # Points come in scan lines, so most fall in a strip that was written a moment ago.
    recent = np.zeros(_RECENT, np.int32)
    scale_x, scale_y = scale[0], scale[1]
    west, south, east, north = bounds[0], bounds[1], bounds[2], bounds[3]
    used = 0
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            good = is_valid(x[i], y[i], z[i], False)
            column = _cell_along(x[i] * scale_x if good else 0.0) >> level
            row = _cell_along(y[i] * scale_y if good else 0.0) >> level
            own_keys[i] = row << 32 | column >> 6 if good else -1
            own_bits[i] = 1 << (column & 63)
        for i in range(count):
            key = own_keys[i]
            valid[unsigned(start + i)] = key >= 0
            if key < 0:
                continue
            west, east = min(west, x[i]), max(east, x[i])
            south, north = min(south, y[i]), max(north, y[i])
            slot = unsigned((key >> 32) + key * _ROWS_APART) & unsigned(_RECENT - 1)
            strip = unsigned(recent[slot])
            if used and keys[strip] == key:
                masks[strip] |= own_bits[i]
            else:
                keys[used], masks[used], recent[slot] = key, own_bits[i], used
                used += 1
    bounds[0], bounds[1], bounds[2], bounds[3] = west, south, east, north
    return used


@helper
def _halved(mask: Any) -> Any:
    """Join each two bits, and then close up the gaps between those that are left."""
    mask = (mask | mask >> 1) & 0x5555555555555555
    mask = (mask | mask >> 1) & 0x3333333333333333
    mask = (mask | mask >> 2) & 0x0F0F0F0F0F0F0F0F
    mask = (mask | mask >> 4) & 0x00FF00FF00FF00FF
    mask = (mask | mask >> 8) & 0x0000FFFF0000FFFF
    return (mask | mask >> 16) & 0x00000000FFFFFFFF


@kernel
def double_cells(keys: I64, masks: I64, new_keys: I64, new_masks: I64) -> int:
    """From sorted strips, write those of cells twice the size, and return how many there are.

    Each two rows are merged in order, so the new strips are sorted too.
    """
    used = stop = 0
    while stop < len(keys):
        row, lower = keys[stop] >> 33, stop
        while stop < len(keys) and keys[stop] >> 32 == 2 * row:
            stop += 1
        upper = middle = stop
        while stop < len(keys) and keys[stop] >> 33 == row:
            stop += 1
        while lower < middle or upper < stop:
            if upper == stop or (lower < middle and keys[lower] + 2**32 <= keys[upper]):
                strip, lower = lower, lower + 1
            else:
                strip, upper = upper, upper + 1
            number = keys[strip] & 0xFFFFFFFF
            key = row << 32 | number >> 1
            if not used or new_keys[used - 1] != key:
                new_keys[used], new_masks[used] = key, 0
                used += 1
            new_masks[used - 1] |= _halved(masks[strip]) << 32 * (number & 1)
    return used


@kernel
def find_runs(keys: I64, masks: I64, gap: int, runs: I64x2) -> int:
    """Write the runs of cells in sorted strips as boxes, and return how many there are.

    Only `gap` or more empty cells part two runs. A box is west, south, east and north.
    """
    used, last_row, east = 0, -1, 0
    for i in range(len(keys)):
        row, first = keys[i] >> 32, (keys[i] & 0xFFFFFFFF) << 6
        for bit in range(64):
            if masks[i] >> bit & 1:
                if row != last_row or first + bit - east >= gap:
                    runs[used, 0], runs[used, 1], runs[used, 3] = first + bit, row, row + 1
                    used, last_row = used + 1, row
                east = first + bit + 1
                runs[used - 1, 2] = east
    return used
