"""Kernels over a training batch: ids of 64 bits, and the best of each point's scores."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lidartools.kernels.arrays import I32, I64
from lidartools.kernels.chunks import CHUNK, unsigned
from lidartools.kernels.jit import helper, kernel

#: Scores of float32 or float64, as [point, class] and as [cloud, class, point].
Rows = Annotated[NDArray[Any], "real[:, ::1]"]
Planes = Annotated[NDArray[Any], "real[:, :, ::1]"]
#: The best column of a point whose scores are all zero.
NO_COLUMN = -1
#: Planes lie far apart, so each is read in runs long enough for the prefetcher.
_RUN = 4 * CHUNK


@kernel
def narrow_ids(ids: I64, narrow: I32) -> bool:
    """Copy ids into 32 bits. Returns whether they all fit."""
    lost = 0
    for i in range(len(ids)):
        narrow[i] = np.int32(ids[i])
        lost |= (ids[i] + 2**31) >> 32
    return lost == 0


@kernel
def best_in_rows(scores: Rows, best: I32) -> bool:
    """Write the first column that has each point's highest score.

    Returns False if a score is NaN, or a highest one is infinite.
    """
    width, peaks, sound = scores.shape[1], np.empty(CHUNK, scores.dtype), True
    for start in range(0, len(scores), CHUNK):
        chosen = best[start : start + CHUNK]
        flat = scores[start : start + CHUNK].reshape(-1)
        for i in range(len(chosen)):
            first = unsigned(i * width)
            highest, leader = flat[first], np.int32(0)
            for column in range(1, width):
                value = flat[first + unsigned(column)]
                leader = np.int32(column) if value > highest else leader
                highest = value if value > highest else highest
            chosen[i], peaks[i] = leader, highest
        # By now the chunk is in the cache.
        sound &= _has_no_nan(flat)
        if _are_ordinary(peaks[: len(chosen)]):
            continue
        for i in range(len(chosen)):
            sound &= abs(peaks[i]) < np.inf
            if peaks[i] == 0 and not scores[start + i].any():
                chosen[i] = NO_COLUMN
    return sound


@kernel
def best_in_planes(scores: Planes, best: I32) -> bool:
    """The same, where each class has a plane of its own."""
    clouds, width, points = scores.shape
    highest, sound = np.empty(_RUN, scores.dtype), True
    for cloud in range(clouds):
        for start in range(0, points, _RUN):
            count = min(_RUN, points - start)
            chosen = best[cloud * points + start : cloud * points + start + count]
            highest[:], chosen[:] = -np.inf, 0
            for column in range(width):
                values = scores[cloud, column, start : start + count]
                sound &= _has_no_nan(values)
                for i in range(len(values)):
                    # Columns rise, so the later leader is the larger, and no branch is needed.
                    leader = np.int32(np.int32(column) * np.int32(values[i] > highest[i]))
                    chosen[i], highest[i] = max(chosen[i], leader), max(highest[i], values[i])
            if _are_ordinary(highest[:count]):
                continue
            for i in range(count):
                sound &= abs(highest[i]) < np.inf
                if highest[i] == 0 and not scores[cloud, :, start + i].any():
                    chosen[i] = NO_COLUMN
    return sound


@helper
def _has_no_nan(values: Any) -> bool:
    found = False
    for i in range(len(values)):
        found |= values[i] != values[i]
    return not found


@helper
def _are_ordinary(peaks: Any) -> bool:
    """Whether none is zero or infinite, which is quick to tell of many at once."""
    found = False
    for i in range(len(peaks)):
        found |= (peaks[i] == 0) | (abs(peaks[i]) == np.inf)
    return not found
