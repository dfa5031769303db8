"""Which beam measured each return, from the first kind of evidence that proves it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.sensor.returns import Returns, median

MOST_BEAMS = 512
#: The rows that an organised scan may have.
_HEIGHTS = (128, 64, 40, 32, 16)
#: In degrees. No two beams of a real sensor are closer than this.
_CLOSEST = 0.06
#: Fewer returns than this at one elevation are strays.
_FEWEST = 3


@dataclass(frozen=True)
class Beams:
    #: A number for each return, which those of one beam share.
    number: Array
    #: For each number that returns have: it, its returns, their median elevation, and the width
    #: of their middle half.
    numbers: Array
    counts: Array
    elevations: Array
    widths: Array

    @classmethod
    def of(cls, number: Array, elevation: Array) -> "Beams":
        # One sort of whole numbers orders the returns by beam, and each beam's by elevation.
        keys = number.astype(np.int32) << 21 | ((elevation + 90) * 1e4).astype(np.int32)
        keys.sort()
        bounds = np.searchsorted(keys, np.arange(MOST_BEAMS + 1, dtype=np.int32) << 21)
        numbers = np.flatnonzero(np.diff(bounds))
        starts, counts = bounds[numbers], np.diff(bounds)[numbers]
        low, middle, high = (
            (keys[starts + counts * quarter // 4] & 2**21 - 1) / 1e4 - 90 for quarter in (1, 2, 3)
        )
        return cls(number, numbers, counts, middle, high - low)

    def are_level(self) -> bool:
        """Whether each keeps to an elevation of its own, give or take motion and parallax."""
        if len(self.numbers) == 1:
            return bool(self.widths[0] < _CLOSEST)
        gaps = np.sort(np.diff(np.sort(self.elevations)))
        narrow = median(self.widths) < min(1.5, np.ptp(self.elevations) / 8)
        return narrow and gaps[len(gaps) // 4] > _CLOSEST


def find_beams(returns: Returns) -> Beams | None:
    for number in _numberings(returns):
        if number is not None and 0 <= number.min() <= number.max() < MOST_BEAMS:
            beams = Beams.of(number, returns.elevation)
            if beams.are_level():
                return beams
    return None


def _numberings(returns: Returns) -> Iterator[Array | None]:
    if "ring" in returns.block:
        yield returns.block["ring"][returns.rows]
    yield _by_elevation(returns.elevation)
    yield from _by_position(returns)
    yield _by_turns(returns)


def _by_elevation(elevation: Array) -> Array | None:
    """For a scan in any order, if its elevations fall into thin bands with nothing between."""
    bins = ((elevation + 90) * 100).astype(np.intp)
    counts = np.bincount(bins)
    filled = np.flatnonzero(counts)
    starts = np.flatnonzero(np.diff(filled, prepend=-100) > 100 * _CLOSEST)
    first, last = filled[starts], filled[np.append(starts[1:], len(filled)) - 1]
    sizes = np.add.reduceat(counts[filled], starts)
    kept = sizes >= _FEWEST
    if sizes[kept].sum() < 0.998 * len(elevation):
        return None
    first, last = first[kept], last[kept]
    room = np.concatenate([[200], first[1:] - last[:-1], [200]])
    if (last - first > np.minimum(room[1:], room[:-1])).any():
        return None
    return np.searchsorted((first[1:] + last[:-1]) / 2, np.arange(len(counts))).take(bins)


def _by_position(returns: Returns) -> Iterator[Array]:
    """For an organised scan, which stores every ray: row by row, or column by column."""
    heights = [height for height in _HEIGHTS if returns.stored % height == 0]
    for height in heights:
        here, there = _pairs(returns, returns.stored // height)
        turned = (returns.azimuth(here) - returns.azimuth(there) + 180) % 360 - 180
        # Some sensors' lasers point up to 20 degrees apart, to the left and to the right.
        if len(here) and np.mean(np.abs(turned) < 25) > 0.99:
            yield returns.rows // (returns.stored // height)
    for height in reversed(heights):
        here, there = _pairs(returns, height)
        if len(here) and median(np.abs(returns.elevation[here] - returns.elevation[there])) < 0.05:
            yield returns.rows % height


def _pairs(returns: Returns, apart: int) -> tuple[Array, Array]:
    """Some returns, and those that are stored `apart` places after them."""
    here = returns.sample[::4]
    there = np.minimum(np.searchsorted(returns.rows, returns.rows[here] + apart), len(returns) - 1)
    found = returns.rows[there] == returns.rows[here] + apart
    return here[found], there[found]


def _by_turns(returns: Returns) -> Array | None:
    """For a scan listed beam by beam, each anticlockwise from straight ahead, as KITTI's are."""
    # Steps of over a degree pass over the jitter between neighbours.
    step = len(returns) // 8192 + 1
    azimuth = returns.azimuth(np.arange(0, len(returns), step))
    if azimuth[-1] < azimuth[0] + 2 and azimuth[0] > 2:
        # The scan was turned about the vertical, so each beam starts where the first one does.
        azimuth = (azimuth - azimuth[0]) % 360
    change = np.diff(azimuth)
    # A return that jitters back across straight ahead undoes the turn that it seemed to start.
    turn = np.cumsum((change < -180).astype(np.int32) - (change > 355))
    if not len(turn) or not 0 < turn[-1] < MOST_BEAMS:
        return None
    if ((change < -20) & (change >= -180)).any():
        return None
    turn = np.maximum.accumulate(np.append(0, turn))
    if np.bincount(turn).min() < _FEWEST:
        return None
    number = np.repeat(turn, step)[: len(returns)]
    # Sweeps of a rotating sensor joined end to end also turn, but go up and down as they do.
    levels = np.diff(np.bincount(turn, returns.elevation[::step]) / np.bincount(turn))
    return number if max(np.mean(levels < 0), np.mean(levels > 0)) > 0.8 else None


def traces_a_pattern(returns: Returns) -> bool:
    """Whether the rays draw smooth curves that circle no axis, as a prism's or a mirror's do."""
    # Several lasers may take turns, so a curve may be made of every second to eighth return.
    for lasers in range(1, 9):
        here = returns.sample[returns.sample < len(returns) - 2 * lasers]
        rays = [
            returns.points(here + n * lasers) / returns.range[here + n * lasers] for n in range(3)
        ]
        before, after = (
            step / np.maximum(np.linalg.norm(step, axis=0), 1e-12) for step in np.diff(rays, axis=0)
        )
        smooth = (before * after).sum(axis=0) > 0.9
        if smooth.mean() < 0.6:
            continue
        steps, starts = before[:, smooth], rays[0][:, smooth]
        # However a rotating sensor is tilted, its rows circle an axis and its columns run one way.
        axis = np.linalg.eigh(np.einsum("in,jn->ij", steps, steps))[1][:, 0]
        across = np.abs(axis @ steps) / np.sqrt(np.maximum(1 - (axis @ starts) ** 2, 1e-12))
        return median(across) > 0.1 and bool(np.linalg.norm(steps.mean(axis=1)) < 0.5)
    return False
