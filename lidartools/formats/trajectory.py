"""Poses at known times, and those between them."""

from collections.abc import Sequence

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, log
from lidartools.core.poses import pose_from_quaternion

#: Times that differ by fewer seconds than this are one time, written to different precision.
_SAME_TIME = 1e-4
#: Nothing is known within a gap that is both this many seconds and this many usual steps long.
_GAP_SECONDS, _GAP_STEPS = 1.0, 10


class Trajectory:
    def __init__(self, name: str, rows: Array) -> None:
        """Each row is a time, a position and a quaternion x, y, z, w, as in a TUM file."""
        self.name = name
        # As in tf, what is no rotation is left out. An estimator sends such before it has begun.
        rows = rows[np.isfinite(rows).all(axis=1) & is_unit(rows[:, 4:])]
        if not len(rows):
            raise DataError(f"{name} holds no valid pose")
        # Of several poses for one time, the last counts.
        self._times, latest = np.unique(rows[::-1, 0], return_index=True)
        self._rows = rows[::-1][latest]
        usual = float(np.median(np.diff(self._times))) if len(latest) > 1 else 0.0
        self._longest_step = max(_GAP_SECONDS, _GAP_STEPS * usual)
        self._warned = False

    def check_overlap(self, first: float, last: float) -> None:
        """Refuse frames, from time `first` to `last`, that are all outside the trajectory."""
        if last < self._times[0] - _SAME_TIME or first > self._times[-1] + _SAME_TIME:
            raise DataError(
                f"{self.name} runs {self._span}, but the frames run from {first:.3f} to "
                f"{last:.3f} s. They are of different clocks or recordings. Without poses, "
                "`lidartools register` estimates them."
            )

    def at(self, time: float) -> Array | None:
        """The pose at a time, or None if that would be a guess."""
        times, after = self._times, int(np.searchsorted(self._times, time))
        if 0 < after < len(times) and times[after] - times[after - 1] <= self._longest_step:
            share = (time - times[after - 1]) / (times[after] - times[after - 1])
            return _between(self._rows[after - 1], self._rows[after], share)
        for row in self._rows[max(after - 1, 0) : after + 1]:
            if abs(row[0] - time) <= _SAME_TIME:
                return as_pose(row[1:])
        if not self._warned:
            self._warned = True
            log.warning(
                "frames outside %s (%s), or in a gap of over %.3g s in it, get no pose: "
                "one is at %.3f s", self.name, self._span, self._longest_step, time,
            )  # fmt: skip
        return None

    @property
    def _span(self) -> str:
        return f"from {self._times[0]:.3f} to {self._times[-1]:.3f} s"


def is_unit(quaternions: Array) -> Array:
    return np.abs(np.linalg.norm(quaternions, axis=-1) - 1) < 0.01


def as_pose(values: Array | Sequence[float]) -> Array:
    """From a position and a quaternion x, y, z, w."""
    x, y, z, *axis, w = values
    return pose_from_quaternion([w, *axis], [x, y, z])


def _between(before: Array, after: Array, share: float) -> Array:
    """Along the straight line, and turning evenly the shorter way."""
    position = before[1:4] + share * (after[1:4] - before[1:4])
    start, end = (row[4:] / np.linalg.norm(row[4:]) for row in (before, after))
    end = end if start @ end >= 0 else -end
    angle = np.arccos(min(start @ end, 1.0)) / np.pi
    # Spherical interpolation, by sinc so that no turn at all needs no case of its own.
    turned = (1 - share) * np.sinc((1 - share) * angle) * start + share * np.sinc(
        share * angle
    ) * end
    return as_pose([*position, *turned])
