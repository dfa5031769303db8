"""The poses of one scene's scans, by KISS-ICP."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, UsageError, require
from lidartools.core.frame import Frame
from lidartools.ops import sweeps

#: With fewer points in range than this, a scan cannot be placed.
_FEWEST_POINTS = 30
#: Steps that differ by less than this factor differ by the jitter of their clock.
_JITTER = 1.3
#: A column of voxels is level ground if its points span less than this share of a voxel's height.
_LEVEL = 0.25
#: How many points of level ground are fitted, for each of the others.
_LEVEL_SHARE = 0.1


@dataclass(frozen=True)
class Settings:
    max_range: float
    voxel_size: float
    max_gap: float
    time_field: str | None
    deskew_points: bool

    def __post_init__(self) -> None:
        if not (0.01 <= self.voxel_size < self.max_range <= 10_000 and self.max_gap > 0):
            raise UsageError(
                "--max-range is at most 10,000 m, --voxel-size is from 0.01 m up to that range, "
                "and --max-gap is above 0"
            )
        if self.deskew_points and self.time_field == "none":
            raise UsageError("--deskew-points needs the points' times. Drop --time-field none.")


class Odometry:
    """Give it the scans in order. The first one's pose is the identity."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._threads = settings, threads
        self._kiss = _kiss_icp(settings, threads)
        self._last: Frame | None = None
        self._last_step: sweeps.Step | None = None
        self._last_end: float | None = None
        #: Whether any scan's times were used.
        self.deskewed = False

    def add(self, frame: Frame, points: Block, time_column: str | None) -> tuple[Array, Array]:
        """The pose at the scan's last point, and its coordinates, deskewed if that was asked."""
        scene, xyz = frame.scene, points["xyz"]
        usable = scene.valid(xyz)
        if "withheld" in points:
            usable &= points["withheld"] == 0
        if time_column:
            usable &= np.isfinite(points[time_column])
        rows = np.flatnonzero(usable)
        scan = np.ascontiguousarray(scene.in_metres(xyz.take(rows, axis=0)), np.float64)
        self._check_points(frame, scan)
        times = points[time_column][rows] if time_column else None
        if self._settings.deskew_points and times is not None and not np.ptp(times):
            raise DataError(
                f"{frame.key}: all its points have one time in {time_column}, so they cannot be "
                "deskewed. Name another field with --time-field, or drop --deskew-points."
            )
        phases = self._advance(frame, times)
        self._kiss.register_frame(*self._with_times(scan, phases))

        units = np.array(scene.units)
        if self._settings.deskew_points and phases is not None:
            xyz = xyz.copy()
            xyz[rows] = self._deskewed(scan, phases) / units
        to_metres = np.append(units, 1)
        return self._kiss.last_pose * to_metres / to_metres[:, None], xyz

    def _check_points(self, frame: Frame, scan: Array) -> None:
        near = np.count_nonzero(np.einsum("ij,ij->i", scan, scan) < self._settings.max_range**2)
        if near < _FEWEST_POINTS:
            raise DataError(
                f"{frame.key} has {near} valid points within {self._settings.max_range:g} m, too "
                "few to place it. Leave it out with --frames-from, or raise --max-range."
            )

    def _advance(self, frame: Frame, times: Array | None) -> Array | None:
        """Expect the motion of the time that has passed. Returns the points' phases."""
        last, last_end = self._last, self._last_end
        self._last, self._last_end = frame, None if times is None else float(times.max())
        if last is None:
            return None
        step = sweeps.step_between(last, frame)
        self._check_step(last, frame, step)
        if self._last_step and not 1 / _JITTER < step.seconds / self._last_step.seconds < _JITTER:
            ratio = step.seconds / self._last_step.seconds
            self._kiss.last_delta = _scaled(self._kiss.last_delta, ratio)
        self._last_step = step
        phases = None if times is None else sweeps.phases(times, last_end, step, frame.key)
        self.deskewed |= phases is not None
        return phases

    def _check_step(self, last: Frame, frame: Frame, step: sweeps.Step) -> None:
        if step.seconds <= 0:
            raise DataError(f"{frame.key} follows {last.key}, but is not later. Put them in order.")
        if step.seconds > self._settings.max_gap:
            guess = "" if step.timed else f" (at {1 / sweeps.USUAL_PERIOD:g} numbers a second)"
            raise DataError(
                f"{frame.key} comes {step.seconds:.3g} s after {last.key}{guess}, and across such "
                "a gap a pose can be metres out. Register every frame before you select some, or "
                "each stretch apart with --frames. If the sensor moved little, give --max-gap "
                f"{math.ceil(step.seconds * 10.5) / 10:g}."
            )

    def _with_times(self, scan: Array, phases: Array | None) -> tuple[Array, Array]:
        """KISS-ICP spreads a whole step's motion between the first time and the last.

        So one more point, too far to be used, marks where the step began.
        """
        if phases is None:
            return scan, np.zeros(0)
        beyond = [0, 0, 100 * self._settings.max_range]
        return np.vstack([scan, beyond]), np.append(phases, -1.0)

    def _deskewed(self, scan: Array, phases: Array) -> Array:
        """By the motion just found, where registration had only that of the step before."""
        from kiss_icp.preprocess import Preprocessor

        uncropped = Preprocessor(np.inf, -1.0, True, self._threads)
        return uncropped.preprocess(*self._with_times(scan, phases), self._kiss.last_delta)[:-1]


def _kiss_icp(settings: Settings, threads: int) -> Any:
    require("kiss_icp", "register", "register")
    from kiss_icp.config import KISSConfig, config
    from kiss_icp.kiss_icp import KissICP

    class WithLessGround(KissICP):
        def voxelize(self, scan: Array) -> tuple[Array, Array]:
            fitted, mapped = super().voxelize(scan)
            return _with_less_ground(fitted, mapped, settings.voxel_size), mapped

    # Unlike the constructor, this takes no settings from the environment.
    return WithLessGround(
        KISSConfig.model_construct(
            data=config.DataConfig(max_range=settings.max_range),
            mapping=config.MappingConfig(voxel_size=settings.voxel_size),
            registration=config.RegistrationConfig(max_num_threads=threads),
        )
    )


def _with_less_ground(fitted: Array, around: Array, size: float) -> Array:
    """The rings that beams draw on level ground move with the sensor, and say that it stood still.

    They can outvote all else, so just enough of them stay to fix height and tilt.
    """
    cells = np.floor(np.vstack([fitted, around])[:, :2] / size).astype(np.int64)
    columns, column = np.unique((cells[:, 0] << 32) + cells[:, 1], return_inverse=True)
    low, high = np.full(len(columns), np.inf), np.full(len(columns), -np.inf)
    np.minimum.at(low, column[len(fitted) :], around[:, 2])
    np.maximum.at(high, column[len(fitted) :], around[:, 2])
    keep = (high - low)[column[: len(fitted)]] > _LEVEL * size
    level = np.flatnonzero(~keep)
    wanted = max(int(_LEVEL_SHARE * keep.sum()), _FEWEST_POINTS)
    keep[level[:: max(len(level) // wanted, 1)]] = True
    return fitted[keep]


def _scaled(motion: Array, ratio: float) -> Array:
    from scipy.spatial.transform import Rotation

    scaled = np.eye(4)
    scaled[:3, :3] = (Rotation.from_matrix(motion[:3, :3]) ** ratio).as_matrix()
    scaled[:3, 3] = motion[:3, 3] * ratio
    return scaled
