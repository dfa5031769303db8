"""A few numbers that say what one scan is like, quick enough to take from many."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.evidence import ENOUGH
from lidartools.ops.sensor.layout import elevation_span
from lidartools.ops.sensor.returns import Returns, quantiles
from lidartools.ops.sensor.shape import INTENSITY_SHARES, RANGE_EDGES, Profile

#: In metres: how far out the ground is sought, and how far from a plane it may be.
_GROUND_REACH, _GROUND_SLACK = 12.0, 0.06
#: Where, in a list of points, the corners of each trial plane are.
_TRIALS = np.arange(1, 129) * np.array([[0.8191725134], [0.6710436067], [0.5497004779]]) % 1


def profile_of(returns: Returns) -> Profile | None:
    """Values have four decimals at most, which a tally keeps exactly."""
    if len(returns) < ENOUGH:
        return None
    lowest, highest = _rounded(elevation_span(returns))
    beyond = [int(np.count_nonzero(returns.range >= edge)) for edge in RANGE_EDGES]
    intensity = np.zeros(0)
    if "intensity" in returns.block:
        intensity = returns.block["intensity"][returns.rows[returns.sample]]
        intensity = intensity[np.abs(intensity) < 1e12]
    return {
        "returns": len(returns),
        "lowest": lowest,
        "highest": highest,
        "mount_height": mount_height(returns.sampled),
        "range_quartiles": _rounded(
            quantiles(returns.range[returns.sample], (0.25, 0.5, 0.75)).clip(max=1e12)
        ),
        "returns_by_range": (-np.diff(beyond, append=0)).tolist(),
        "intensity_quantiles": (
            _rounded(quantiles(intensity, INTENSITY_SHARES)) if len(intensity) else None
        ),
    }


def _rounded(values: Array | list[float]) -> list[float]:
    return [round(float(value), 4) for value in values]


def mount_height(points: Array) -> float | None:
    """The distance to the ground: a near-level plane with many points on it, and few beneath."""
    points = points[:, np.hypot(points[0], points[1]) < _GROUND_REACH]
    terms, z = np.stack([*points[:2], np.ones(points.shape[1])], axis=1), points[2]
    below = np.flatnonzero(z < 0)
    chosen = below[:: len(below) // 600 + 1]
    if len(below) < 50 or (plane := _best_plane(terms[chosen], z[chosen])) is None:
        return None
    above = z - terms @ plane
    on = np.count_nonzero(np.abs(above) < _GROUND_SLACK)
    # Any plane cuts the walls of a room, but a slice as thin above the kerbs then holds as many.
    higher = np.count_nonzero((above > 0.3) & (above < 0.3 + 4 * _GROUND_SLACK)) / 2
    beneath = np.count_nonzero(above < -0.3)
    height = -plane[2] / np.hypot(1, np.hypot(*plane[:2]))
    if on < len(below) / 5 or higher > on / 4 or beneath > on / 2 or height < 0.1:
        return None
    return round(float(height), 3)


def _best_plane(terms: Array, z: Array) -> Array | None:
    """a, b and c of z = ax + by + c, where each row of `terms` is x, y and 1."""
    corners = (_TRIALS.T * len(z)).astype(np.int64)
    corners = corners[np.abs(np.linalg.det(terms[corners])) > 1]
    planes = np.linalg.solve(terms[corners], z[corners][..., None])[..., 0]
    planes = planes[np.hypot(planes[:, 0], planes[:, 1]) < 0.35]
    if not len(planes):
        return None
    above = z.astype(np.float32) - planes.astype(np.float32) @ terms.T.astype(np.float32)
    votes = (np.abs(above) < _GROUND_SLACK).view(np.int8) - (above < -0.3)
    plane = planes[votes.sum(axis=1, dtype=np.int16).argmax()]
    for _ in range(2):
        on = np.abs(z - terms @ plane) < _GROUND_SLACK
        plane = np.linalg.lstsq(terms[on], z[on])[0]
    return plane
