"""Each point's pixel in a range image."""

import math
from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F32, F64, I32, Records
from lidartools.kernels.chunks import LANES, is_valid, load_axes
from lidartools.kernels.jit import helper, kernel

#: A bound, in radians, on the error of `_arctan2` and of the float32 steps around it.
_ANGLE_ERROR = 2e-6


@helper
def _arctan2(y: Any, x: Any) -> Any:
    """arctan2 of float32 vectors, to within 1e-6."""
    steep = abs(y) > abs(x)
    t = vectors.where(steep, abs(x), abs(y)) / vectors.where(steep, abs(y), abs(x))
    s = t * t
    angle = 0.006811792 * s - 0.033604218
    angle = angle * s + 0.079623670
    angle = angle * s - 0.132333420
    angle = angle * s + 0.198078156
    angle = angle * s - 0.333173680
    angle = (angle * s + 0.999996112) * t
    angle = vectors.where(steep, math.pi / 2 - angle, angle)
    angle = vectors.where(x < 0, math.pi - angle, angle)
    return vectors.where(y < 0, 0 - angle, angle)


@helper
def exact_range(points: Any, i: int) -> Any:
    x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
    return math.sqrt(x * x + y * y + z * z)


@helper
def exact_pitch(points: Any, i: int) -> Any:
    return math.asin(np.float64(points[i, 2]) / (exact_range(points, i) + 1e-8))


@helper
def _exact_pixel(
    points: Any, i: int, height: int, width: int, up: float, down: float, span: float
) -> Any:
    """A valid point's row and column, and whether it lies outside the view."""
    yaw = math.atan2(np.float64(points[i, 1]), np.float64(points[i, 0]))
    u = 0.5 * (-yaw / (span / 2) + 1.0) * width
    v = (1.0 - (exact_pitch(points, i) - down) / (up - down)) * height
    if not (span >= 2 * math.pi or 0 <= u <= width):
        return -1, -1, True
    row, column = min(max(np.floor(v), 0.0), height - 1.0), min(max(np.floor(u), 0.0), width - 1.0)
    return int(row), int(column), v < 0 or v >= height


@kernel
def find_pixels(
    points: Records, height: int, width: int, up: float, down: float, span: float,
    row: I32, column: I32, depth: F32,
) -> int:  # fmt: skip
    """Each point's pixel, as float64 arithmetic gives it, and its range.

    Angles are in radians. Points above or below the view take its first or last row. Invalid
    points, and those beside a view of less than a full turn, get -1. Returns how many valid
    points lie outside the view. The outputs have room for `LANES` more.
    """
    spare = np.empty(4 * LANES, points.dtype)
    per_yaw, per_pitch = width / span, height / (up - down)
    # For each vector, a bit for each point that the fast angles do not settle.
    doubts = np.empty(-(-len(points) // LANES), np.uint16)
    outside = 0
    for first in range(0, len(points), LANES):
        x, y, z, _ = load_axes(points, first, spare)
        a, b = vectors.cast(x, np.float64), vectors.cast(y, np.float64)
        c = vectors.cast(z, np.float64)
        vectors.store(depth, first, vectors.cast(vectors.sqrt(a * a + b * b + c * c), np.float32))
        x, y = vectors.cast(x, np.float32), vectors.cast(y, np.float32)
        z, level = vectors.cast(z, np.float32), vectors.sqrt(x * x + y * y)
        u, v = width / 2 - _arctan2(y, x) * per_yaw, (up - _arctan2(z, level)) * per_pitch
        u_floor, v_floor = vectors.floor(u), vectors.floor(v)
        # The fast angles settle a pixel only if their error cannot cross its edge. Every test
        # here is false for NaN, so invalid points go the exact way too.
        sure = (
            (abs(u - u_floor - 0.5) < 0.5 - _ANGLE_ERROR * per_yaw)
            & (abs(v - v_floor - 0.5) < 0.5 - _ANGLE_ERROR * per_pitch)
            & (level > 0.1) & (level < 1e15) & (abs(z) < 4 * level)
        )  # fmt: skip
        beside, above, below = (u < 0) | (u >= width), v < 0, v >= height
        v_floor = vectors.where(above, 0, vectors.where(below, height - 1, v_floor))
        vectors.store(row, first, vectors.cast(vectors.where(beside, -1, v_floor), np.int32))
        vectors.store(column, first, vectors.cast(vectors.where(beside, -1, u_floor), np.int32))
        outside += vectors.count(sure & (beside | above | below))
        doubts[first // LANES] = ~vectors.bits(sure)

    for number in range(len(doubts)):
        left = np.int64(doubts[number])
        while left:
            i = number * LANES + vectors.lowest_bit(left)
            left &= left - 1
            if i < len(points) and is_valid(points[i, 0], points[i, 1], points[i, 2], True):
                row[i], column[i], is_outside = _exact_pixel(
                    points, i, height, width, up, down, span
                )
                outside += is_outside
            else:
                row[i] = column[i] = depth[i] = -1
    return outside


@kernel
def nearest_beams(points: Records, borders: F64, row: I32) -> int:
    """Replace each row by that of the nearest beam, and count the points outside all beams.

    `borders` are the pitches between beams, from above the top one to below the bottom one.
    """
    outside = 0
    for i in range(len(points)):
        if row[i] >= 0:
            pitch = exact_pitch(points, i)
            outside += pitch > borders[0] or pitch <= borders[-1]
            low, high = 0, len(borders) - 2
            while low < high:
                middle = (low + high) // 2
                if pitch > borders[middle + 1]:
                    high = middle
                else:
                    low = middle + 1
            row[i] = low
    return outside


@kernel
def unfold_rings(points: Records, turn: F64, ring: I32) -> None:
    """Number the beams of a scan listed beam by beam, each anticlockwise from straight ahead.

    `turn` carries the state between blocks: the ring, the last point's share of a turn, and
    whether this ring has left the seam, so that jitter across it starts no new one.
    """
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        if is_valid(x, y, z, True):
            share = 0.5 * (1 - math.atan2(y, -x) / math.pi)
            if turn[1] > 0.8 and share < 0.2 and turn[2]:
                turn[0], turn[2] = turn[0] + 1, False
            turn[1], turn[2] = share, turn[2] or 0.05 < share < 0.95
        ring[i] = turn[0]
