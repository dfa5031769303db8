"""Labelled cells of a grid, and what one frame's cells say of another's.

A key packs x, y, z and a class into one number, so that sorted keys put the classes of one cell
side by side. Each axis wraps round after `SPAN` cells, which is far past any sensor's reach.
"""

import math

import numpy as np

from lidartools.kernels.arrays import I64, U16, F64x2, Records
from lidartools.kernels.chunks import is_valid
from lidartools.kernels.jit import kernel

SPAN = 2**15
#: What one step along each axis adds to a key.
Z_STEP = 2**16
Y_STEP = Z_STEP * SPAN
X_STEP = Y_STEP * SPAN
_FARTHEST = 2.0**52


@kernel
def cell_keys(xyz: Records, labels: U16, to_cells: F64x2, scan: bool, keys: I64) -> None:
    """Each point's key, or -1 if it is invalid or unlabelled. `to_cells` is an affine map."""
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        keys[i] = -1
        if labels[i] and is_valid(x, y, z, scan):
            key = 0
            for axis in range(3):
                row = to_cells[axis]
                along = row[0] * x + row[1] * y + row[2] * z + row[3]
                along = min(max(along, -_FARTHEST), _FARTHEST)
                key = key * SPAN + (math.floor(along) + SPAN // 2) % SPAN
            keys[i] = key * Z_STEP + labels[i]


@kernel
def vote(keys: I64, others: I64, counts: I64, reach: int, votes: U16) -> None:
    """What other cells, of `counts` points, say of each cell. Both lists of keys ascend.

    A vote is the cell's own class if that occurs within `reach` cells, or else the class of the
    fullest cell there, or 0 if there is none.
    """
    fullest = np.zeros(len(keys), np.int64)
    votes[:] = 0
    for dx in range(-reach, reach + 1):
        for dy in range(-reach, reach + 1):
            first = 0
            for i in range(len(keys)):
                own = keys[i] % Z_STEP
                if votes[i] == own:
                    continue
                middle = keys[i] - own + dx * X_STEP + dy * Y_STEP
                while first < len(others) and others[first] < middle - reach * Z_STEP:
                    first += 1
                other = first
                while other < len(others) and others[other] < middle + (reach + 1) * Z_STEP:
                    if others[other] % Z_STEP == own:
                        votes[i] = own
                        break
                    if counts[other] > fullest[i]:
                        votes[i], fullest[i] = others[other] % Z_STEP, counts[other]
                    other += 1
