"""Kernels that set an object in a scan, whose returns are listed as `pasting_rays` says."""

import math

import numpy as np

from lidartools.kernels.arrays import F32, F64, I32, I64, U16, Bool, F32x2, F64x2
from lidartools.kernels.jit import kernel
from lidartools.kernels.pasting_rays import sector

#: In metres. A return further above or below a spot is not of the same ground.
_ROUGH = 0.2
#: Of the ground under an object: the returns that must show it, and the share of a fitting class.
_FEWEST_ON_GROUND, _LEAST_FITTING = 3, 0.8


@kernel
def free_ground(
    order: I32, starts: I32, x: F32, y: F32, z: F32, label: U16, fits: Bool, spot: int,
    half_length: float, half_width: float, heading: float, height: float,
) -> float:  # fmt: skip
    """The height of the ground in a box around one return, or NaN if an object cannot stand there.

    The box must hold nothing but level ground, mostly of classes that `fits` marks. Its `heading`
    is measured from the line of sight.
    """
    radius, reach = math.hypot(half_length, half_width), math.hypot(x[spot], y[spot])
    if reach <= radius:
        return np.nan
    bearing = math.atan2(np.float64(y[spot]), np.float64(x[spot]))
    cos, sin = math.cos(bearing + heading), math.sin(bearing + heading)
    first, last = sector(starts, bearing, math.asin(radius / reach))
    count, fitting, total = 0, 0, 0.0
    for position in range(first, last):
        row = order[position if position < len(order) else position - len(order)]
        dx, dy = x[row] - x[spot], y[row] - y[spot]
        if max(abs(dx * cos + dy * sin) - half_length, abs(dy * cos - dx * sin) - half_width) > 0:
            continue
        if abs(z[row] - z[spot]) <= _ROUGH:
            count, fitting, total = count + 1, fitting + fits[label[row]], total + z[row]
        elif z[row] - z[spot] < height:
            return np.nan
    if count < _FEWEST_ON_GROUND or fitting < _LEAST_FITTING * count:
        return np.nan
    return total / count


@kernel
def cast(
    lines: F32x2, patches: F64x2, side: int, bearing: float, reach: float, level: float
) -> tuple[I64, F64]:
    """The patch that each ray meets, or -1, and how far away in plan that is.

    A line is an azimuth, a height at the axis and a slope. A patch faces the axis, and is a row of
    x, y, z, and how far it extends sideways, up and down. The patches' origin is set at `bearing`,
    `reach` and `level`, with x leading away from the axis and y multiplied by `side`.
    """
    angles = np.arctan(side * patches[:, 1] / (patches[:, 0] + reach))
    order = np.argsort(angles, kind="mergesort")
    angles, patches = angles[order], patches[order]
    reaches = np.sqrt((patches[:, 0] + reach) ** 2 + patches[:, 1] ** 2)
    widest = (patches[:, 3] / reaches).max()

    met, distance = np.full(len(lines), -1, np.int64), np.zeros(len(lines))
    for ray in range(len(lines)):
        aside = (lines[ray, 0] - bearing + math.pi) % (2 * math.pi) - math.pi
        start, slope, best = lines[ray, 1] - level, lines[ray, 2], np.inf
        for i in range(np.searchsorted(angles, aside - widest), len(angles)):
            if angles[i] > aside + widest:
                break
            above = start + slope * reaches[i] - patches[i, 2]
            if max(above - patches[i, 4], -above - patches[i, 5]) > 0:
                continue
            sideways = abs(aside - angles[i]) * reaches[i] / patches[i, 3]
            # Of overlapping patches, the ray takes the best centred, unless one is well in front.
            cost = max(sideways, above / patches[i, 4], -above / patches[i, 5]) + reaches[i]
            if sideways <= 1 and cost < best:
                best, met[ray], distance[ray] = cost, order[i], reaches[i]
    return met, distance
