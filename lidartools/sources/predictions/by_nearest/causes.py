"""Why nearly all the points of a frame may have found no prediction."""

import numpy as np

from lidartools.core.content import Array
from lidartools.sources.predictions.by_nearest.index import FOUND_AT, STEPS_IN_METRE, Index
from lidartools.sources.predictions.by_nearest.pool import JUDGED_FRAMES, Pool

#: The guesses are tried on this many points, from a patch of this many, which spans few regions.
_SAMPLE, _PATCH = 400, 40_000
_ROUNDS = 12
#: Metres in a foot, and in a US survey foot.
_FEET = 0.3048, 1200 / 3937
#: In steps: as near as rounding leaves a point, as two surveys of one surface lie, and as thinning
#: may leave a neighbour.
_SAME, _CLOSE, _THINNED = (metres * STEPS_IN_METRE for metres in (0.01, 0.3, 5.0))


def explain(key: str, xyz: Array, centre: Array, pool: Pool, reach: float) -> str:
    """`xyz` is some of the frame's points, and `centre` the mean of all. Lengths are in steps."""
    index, sample = pool.index, _patch(xyz)
    if not len(index):
        return "The predictions hold no point that has a position and is not withheld."
    distances = _distances(index, sample)
    for scale in (*_FEET, *(1 / foot for foot in _FEET)):
        if _fits(_distances(index, sample * scale), reach):
            return "One side seems to be in feet and the other in metres. Give each file its CRS."
    for start in _likely_shifts(key, sample, centre, pool):
        shift = _refined(index, sample, start)
        moved = _distances(index, sample + shift)
        if _fits(moved, reach) and np.median(moved) < np.median(distances) / 2:
            return _moved_by(shift / STEPS_IN_METRE)
    usual = float(np.quantile(distances, 0.95))
    if usual <= _THINNED:
        return (
            f"Most have one within {usual / STEPS_IN_METRE:.2g} m. If the predictions were thinned "
            "that far, raise --tolerance."
        )
    return (
        f"The nearest are about {np.median(distances) / STEPS_IN_METRE:,.0f} m away: either they "
        "are in other coordinates, or none cover this frame. To score only the frames that they "
        "cover, choose those with --scenes."
    )


def _patch(xyz: Array) -> Array:
    order = np.argsort(np.abs(xyz[:, :2] - np.median(xyz[:, :2], axis=0)).max(axis=1))[:_PATCH]
    return xyz[order[:: len(order) // _SAMPLE + 1]]


def _offsets(index: Index, xyz: Array) -> Array:
    return index.nearest(xyz, np.inf)[FOUND_AT] - xyz


def _distances(index: Index, xyz: Array) -> Array:
    return np.linalg.norm(_offsets(index, xyz), axis=1)


def _fits(distances: Array, reach: float) -> bool:
    """Whether some of the points are the very same, or nearly all lie on the same surfaces."""
    same, close = distances <= _SAME, distances <= min(reach, _CLOSE)
    return bool(same.mean() > 0.25 or close.mean() > 0.9)


def _likely_shifts(key: str, sample: Array, centre: Array, pool: Pool) -> list[Array]:
    """None at all, one of height alone, and those that put the frame on a predicted one."""
    known = pool.index.sample
    low, high = sample[:, :2].min(axis=0), sample[:, :2].max(axis=0)
    above = known[((low <= known[:, :2]) & (known[:, :2] <= high)).all(axis=1), 2]
    lifts = [np.array([0, 0, np.median(above) - np.median(sample[:, 2])])] if len(above) else []
    names = sorted(pool.centres, key=lambda name: name != key)[:JUDGED_FRAMES]
    return [np.zeros(3), *lifts, *(pool.centres[name] - centre for name in names)]


def _refined(index: Index, sample: Array, shift: Array) -> Array:
    for _ in range(_ROUNDS):
        shift = shift + np.median(_offsets(index, sample + shift), axis=0)
    return shift


def _moved_by(shift: Array) -> str:
    x, y, z = (shift.round(2) + 0.0).tolist()
    if max(abs(x), abs(y)) < abs(z) / 20:
        return (
            f"The predictions lie about {abs(z):,.2f} m {'higher' if z > 0 else 'lower'}, as "
            "another datum of heights would put them. Move them back."
        )
    return (
        f"The predictions seem to be moved by {x:.2f}, {y:.2f} and {z:.2f} m in x, y and z, as a "
        "lost offset or another CRS would move them. Move them back."
    )
