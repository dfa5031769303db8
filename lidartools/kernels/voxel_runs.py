"""A chunk of points on its way to the table of voxels: their cells, and their runs.

Neighbours in a scan mostly share cell and class, so the table sees only the first of each run.
"""

from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.chunks import CHUNK, LANES, are_valid, load_axes, unsigned
from lidartools.kernels.jit import helper

REACH = 2**41
#: The x index of an invalid point.
NO_CELL = 2**62
#: Adding this to a whole number leaves it in the low bits, which is faster than converting it.
_SHIFTER = 1.5 * 2**52
_SHIFTER_BITS = int(np.float64(_SHIFTER).view(np.int64))
#: Where a chunk's x, y and z indices start in one array. Each has room for the point before.
X, Y, Z, END = range(1, 3 * (CHUNK + 8) + 2, CHUNK + 8)


@helper
def _index(values: Any, size: float, inverse: float) -> Any:
    """`inverse` is 0, unless multiplying by it is exact. Also says which indices are in reach."""
    values = vectors.cast(values, np.float64)
    whole = vectors.floor(values * inverse if inverse else values / size)
    return vectors.reinterpret(whole + _SHIFTER, np.int64) - _SHIFTER_BITS, abs(whole) < REACH


@helper
def _scattered(index: Any, factor: int) -> Any:
    low = vectors.cast(index, np.uint32)
    return (low ^ low >> 16) * factor


@helper
def hash_of(x: Any, y: Any, z: Any) -> Any:
    """uint32 codes of vectors of indices."""
    mixed = _scattered(x, 0x8DA6B343) + _scattered(y, 0xD8163841) + _scattered(z, 0xCB1AB31F)
    return (mixed ^ mixed >> 15) * 0x9E3779B1


@helper
def find_cells(
    points: Any, start: int, size: Any, inverse: Any, scan: bool, spare: Any, found: Any, codes: Any
) -> bool:
    """Write the indices and the codes of a chunk's points. Returns whether all are within reach."""
    beyond = unsigned(0)
    for i in range(0, min(CHUNK, len(points) - start), LANES):
        x, y, z, _ = load_axes(points, start + i, spare)
        valid = are_valid(x, y, z, scan)
        x, x_near = _index(x, size[0], inverse[0])
        y, y_near = _index(y, size[1], inverse[1])
        z, z_near = _index(z, size[2], inverse[2])
        beyond |= vectors.bits(valid) & ~vectors.bits(x_near & y_near & z_near)
        vectors.store(found, X + i, vectors.where(valid, x, NO_CELL))
        vectors.store(found, Y + i, y)
        vectors.store(found, Z + i, z)
        vectors.store(codes, i, hash_of(x, y, z))
    return not beyond


@helper
def _changes(values: Any, first: int) -> Any:
    return vectors.load(values, first, LANES) != vectors.load(values, first - 1, LANES)


@helper
def find_runs(found: Any, labels: Any, count: int, heads: Any) -> int:
    """List the first point of each run of one cell and class. Returns how many."""
    runs = 0
    for first in range(0, count, 64):
        changed = unsigned(first == 0)
        for part in range(0, 64, LANES):
            i = first + part
            moved = _changes(found, X + i) | _changes(found, Y + i) | _changes(found, Z + i)
            changed |= vectors.bits(moved | _changes(labels, 1 + i)) << unsigned(part)
        changed &= ~unsigned(0) >> unsigned(max(first + 64 - count, 0))
        while changed:
            heads[unsigned(runs)] = first + vectors.lowest_bit(changed)
            changed &= changed - unsigned(1)
            runs += 1
    heads[runs] = count
    return runs


@helper
def spread_runs(run_voxels: Any, heads: Any, runs: int, voxel_of: Any) -> None:
    """A run writes whole vectors, and the next run overwrites the spare lanes."""
    for run in range(runs):
        numbers, i = vectors.full(run_voxels[run], LANES), np.int64(heads[run])
        vectors.store(voxel_of, i, numbers)
        while i + LANES < heads[run + 1]:
            i += LANES
            vectors.store(voxel_of, i, numbers)
