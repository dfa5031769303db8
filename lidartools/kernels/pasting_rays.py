"""Kernels that find a scan's rays from its returns, which stay in their stored order.

`order` lists the rows of the returns by thin columns of azimuth, from -pi on, and `starts` says
where each column begins in it. A point with a negative beam is no return.
"""

import math
from typing import Any

import numpy as np

from lidartools.kernels.arrays import F32, I32, Bool, F32x2, F64x2, I32x2
from lidartools.kernels.augment import I16
from lidartools.kernels.jit import helper, kernel

#: So many that a beam seldom fires twice in one.
COLUMNS = 8192
_TURN = 2 * math.pi
#: In metres. A wider gap in a beam is open sky. A narrower one may be a dark surface.
_WIDEST_DARK = 2.5
#: Where no beam has a return within this many columns, the scan was cropped.
_UNSEEN = 24


@helper
def _column(azimuth: Any) -> int:
    return int((azimuth + 3 * math.pi) * (COLUMNS / _TURN)) % COLUMNS


@helper
def sector(starts: Any, bearing: Any, half_angle: float) -> tuple[int, int]:
    """The part of `order` within a right angle or less of a bearing. It may run on past the end."""
    first, last = starts[_column(bearing - half_angle)], starts[_column(bearing + half_angle) + 1]
    wraps = _column(bearing + half_angle) < _column(bearing - half_angle)
    return np.int64(first), np.int64(last) + (starts[COLUMNS] if wraps else 0)  # type: ignore[return-value]


@helper
def _reach_below(
    order: Any, starts: Any, reach: Any, beam: Any, own: int, azimuth: float, step: float
) -> float:
    """Of the first return under a ray of the beam `own`, or 0 if there is none."""
    first, last = sector(starts, azimuth, step / 2)
    highest, found = np.iinfo(np.int64).max, 0.0
    for position in range(first, last):
        row = order[position if position < len(order) else position - len(order)]
        if own < beam[row] < highest:
            highest, found = beam[row], reach[row]
    return found


@kernel
def sort_by_column(azimuth: F32, beam: I16) -> tuple[I32, I32]:
    """`order` and `starts`."""
    starts, columns = np.zeros(COLUMNS + 2, np.int32), np.empty(len(beam), np.int32)
    for row in range(len(beam)):
        if beam[row] >= 0:
            # In float32, straight behind lies just past pi or -pi, and must stay at its own end.
            columns[row] = _column(min(max(np.float64(azimuth[row]), -3.14159), 3.14159))
            starts[columns[row] + 2] += 1
    for column in range(COLUMNS):
        starts[column + 2] += starts[column + 1]
    order = np.empty(starts[-1], np.int32)
    for row in range(len(beam)):
        if beam[row] >= 0:
            order[starts[columns[row] + 1]] = row
            starts[columns[row] + 1] += 1
    return order, starts[:-1]


@kernel
def earlier_returns(order: I32, azimuth: F32, beam: I16, beams: int) -> tuple[I32, F32]:
    """For each return, the one before it in its beam, anticlockwise, and the angle between."""
    before, turned = np.zeros(len(beam), np.int32), np.zeros(len(beam), np.float32)
    first, latest = np.full(beams, -1, np.int32), np.full(beams, -1, np.int32)
    for row in order:
        earlier = latest[beam[row]]
        if earlier < 0:
            first[beam[row]] = row
        before[row], turned[row] = earlier, azimuth[row] - azimuth[earlier]
        latest[beam[row]] = row
    for row in first[first >= 0]:
        before[row] = latest[beam[row]]
        turned[row] = azimuth[row] - azimuth[before[row]] + _TURN
    return before, turned


@kernel
def sum_beams(
    z: F32, reach: F32, beam: I16, before: I32, turned: F32, near: float, beams: int
) -> F64x2:
    """Five sums for each beam, with nearness = 1 / reach and rise = z / reach.

    Over some of its returns: 1, nearness and rise. Over the edges, where it steps to a surface at
    another distance within the angle `near`: the step in nearness times that in rise, and squared.
    """
    sums = np.zeros((5, beams))
    for row in range(len(beam)):
        if beam[row] < 0:
            continue
        own, other = reach[row], reach[before[row]]
        if row % 7 == 0 or not sums[0, beam[row]]:
            sums[0, beam[row]] += 1
            sums[1, beam[row]] += 1 / own
            sums[2, beam[row]] += z[row] / own
        if abs(own - other) > 0.005 * own * other and turned[row] < near and min(own, other) > 1:
            step = 1 / own - 1 / other
            sums[3, beam[row]] += step * (z[row] / own - z[before[row]] / other)
            sums[4, beam[row]] += step * step
    return sums


@kernel
def rays_towards(
    order: I32, starts: I32, azimuth: F32, z: F32, reach: F32, beam: I16, heights: F32,
    gaps: I32x2, gap_angles: F32x2, wanted: Bool, bearing: float, half_angle: float,
) -> tuple[I32x2, F32x2]:  # fmt: skip
    """The rays of the `wanted` beams within an angle of a bearing, as the two tables of `Rays`.

    A row of `gaps` has the returns on either side, and the rays that are missing between them. A
    row of `gap_angles` has the azimuth at which that gap starts, and its width.
    """
    first, last = sector(starts, bearing, half_angle)
    # From the first edge of the sector to the start of each gap, within one turn back.
    edge = bearing - half_angle
    begins = gap_angles[:, 0] - edge
    begins -= _TURN * np.ceil((begins - 2 * half_angle) / _TURN)
    near = np.flatnonzero(begins + gap_angles[:, 1] > 0)
    room = last - first + gaps[near, 2].sum()
    origins, lines, count = np.empty((room, 4), np.int32), np.empty((room, 4), np.float32), 0

    for position in range(first, last):
        row = order[position if position < len(order) else position - len(order)]
        if wanted[beam[row]]:
            height = heights[beam[row]]
            origins[count] = row, row, np.int32(0), np.int32(0)
            lines[count] = azimuth[row], height, (z[row] - height) / reach[row], reach[row]
            count += 1

    for gap in near:
        right, left, missing = gaps[gap]
        if not wanted[beam[right]]:
            continue
        height, (start, width) = heights[beam[right]], gap_angles[gap]
        slope, last_slope = (z[right] - height) / reach[right], (z[left] - height) / reach[left]
        further = max(reach[right], reach[left])
        for number in range(1, missing + 1):
            share = number / (missing + 1)
            if (begins[gap] + share * width) % _TURN > 2 * half_angle:
                continue
            towards, step = start + share * width, width / (missing + 1)
            seen_from, seen_to = sector(starts, towards, _UNSEEN * _TURN / COLUMNS)
            if seen_from == seen_to:
                continue
            # A window has its wall or its car below it, and the sky between two posts has not.
            is_dark = width * further < _WIDEST_DARK and (
                _reach_below(order, starts, reach, beam, beam[right], towards, step) < further + 1
            )
            origins[count] = right, left, np.int32(number), missing
            lines[count, 0], lines[count, 1] = towards, height
            lines[count, 2] = slope + share * (last_slope - slope)
            lines[count, 3] = further if is_dark else np.inf
            count += 1
    return origins[:count], lines[:count]
