"""Hashes by which points are known again. Stored models rely on these very values.

A scan is never cut, so one fingerprint tells it. A map may be cut and ordered anew, so each point
has a mark, a hash of its position. Only small marks are kept, so any two clouds keep the same few
of the points that they share.
"""

from collections.abc import Iterable

import numpy as np
import xxhash

from lidartools.core.content import Array, Block

#: One point in 256 has a smaller mark.
_KEPT_BELOW = 2**56
#: Positions are rounded, since files with other offsets give slightly different floats.
_STEPS_IN_UNIT = 1000
_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(blocks: Iterable[Block]) -> int:
    """Tells a frame by its coordinates, whatever it is called and however they are stored."""
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(np.ascontiguousarray(block["xyz"], np.float64).reshape(-1).data)
    return digest.intdigest()


def marks_of(xyz: Array) -> Array:
    """Those that are kept, of the finite points."""
    marks = np.full(len(xyz), _ODD_FACTOR)
    with np.errstate(invalid="ignore", over="ignore"):
        for axis in xyz.T:
            steps = np.rint(axis.astype(np.float64) * _STEPS_IN_UNIT).astype(np.int64)
            marks = (marks ^ (marks >> 32) ^ steps.view(np.uint64)) * _ODD_FACTOR
    kept = np.flatnonzero(marks < _KEPT_BELOW)
    return np.unique(marks[kept[np.isfinite(xyz[kept]).all(axis=1)]])
