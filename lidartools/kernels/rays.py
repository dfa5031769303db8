"""Casting a spinning sensor's rays at simple solids, for simulated scans."""

import math
from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, F64x2, I32x2
from lidartools.kernels.jit import helper, kernel

BOX, CYLINDER, FOLIAGE = range(3)


@helper
def _slab(origin: float, direction: float, near: float, far: float) -> tuple[float, float]:
    """Narrow a ray's interval to where one coordinate lies in [-1, 1]."""
    first, second = (-1 - origin) / direction, (1 - origin) / direction
    return max(near, min(first, second)), min(far, max(first, second))


@helper
def _round(a: float, b: float, c: float) -> tuple[float, float]:
    """The roots of a t² + 2 b t + c."""
    if b * b < a * c:
        return np.inf, -np.inf
    root = math.sqrt(b * b - a * c)
    return (-b - root) / a, (-b + root) / a


@helper
def _crossing(shape: float, origin: Any, ray: Any) -> tuple[float, float]:
    """Where a ray enters and leaves a solid, in coordinates in which the solid has radius 1."""
    (x, y, z), (u, v, w) = origin, ray
    if shape == FOLIAGE:
        return _round(u * u + v * v + w * w, x * u + y * v + z * w, x * x + y * y + z * z - 1)
    if shape == CYLINDER:
        near, far = _round(u * u + v * v, x * u + y * v, x * x + y * y - 1)
    else:
        near, far = _slab(x, u, -np.inf, np.inf)
        near, far = _slab(y, v, near, far)
    return _slab(z, w, near, far)


@kernel
def cast_rays(solids: F64x2, pitch: F64, chance: F64x2, distance: F64x2, hit: I32x2) -> None:
    """The distance to the first solid along each ray [beam, column], and which solid it is.

    A solid is (shape, x, y, z, three half-sizes, yaw) as the sensor sees it. Columns run
    anticlockwise from straight ahead. A ray goes `chance` metres into foliage before a leaf.
    """
    beams, columns = distance.shape
    step = 2 * math.pi / columns
    flat, rise = np.cos(pitch), np.sin(pitch)
    for number in range(len(solids)):
        shape, x, y, z, length, width, height, yaw = solids[number]
        cos, sin = math.cos(yaw), math.sin(yaw)
        origin = (-(x * cos + y * sin) / length, (x * sin - y * cos) / width, -z / height)
        radius, away = math.hypot(length, width), math.hypot(x, y)
        half = math.asin(radius / away) if radius < away else math.pi
        first = int(np.floor((math.atan2(y, x) - half) / step))
        for turn in range(first, first + min(int(2 * half / step) + 3, columns)):
            column = turn % columns
            heading = (column + 0.5) * step - yaw
            ahead, left = math.cos(heading) / length, math.sin(heading) / width
            for beam in range(beams):
                ray = (flat[beam] * ahead, flat[beam] * left, rise[beam] / height)
                near, far = _crossing(shape, origin, ray)
                stop = near + (chance[beam, column] if shape == FOLIAGE else 0.0)
                if near > 0 and stop <= far and stop < distance[beam, column]:
                    distance[beam, column], hit[beam, column] = stop, number
