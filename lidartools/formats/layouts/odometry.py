"""A KITTI sequence's poses.txt, calib.txt and times.txt."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, log
from lidartools.core.frame import Place
from lidartools.formats.dataset import read_text


class Odometry:
    """Read on first use. Line n of each file belongs to frame n, whichever frames are present."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        calibration = folder / "calib.txt"
        self._calibration = read_text(calibration) if calibration.is_file() else ""

    def extras(self) -> dict[str, Any]:
        return {"calibration": self._calibration} if self._calibration else {}

    def place(self, frame: str) -> Place:
        if not frame.isdecimal():
            return Place()
        pose = self._line(self._poses, "poses.txt", frame)
        time = self._line(self._times, "times.txt", frame)
        return Place(pose, None if time is None else float(time[0]))

    def _line(self, rows: Array | None, file: str, frame: str) -> Array | None:
        if rows is None:
            return None
        if int(frame) >= len(rows):
            raise DataError(
                f"{self._folder / file} has {len(rows):,} lines, too few for frame {frame}"
            )
        return rows[int(frame)] if np.isfinite(rows[int(frame)]).all() else None

    @cached_property
    def _times(self) -> Array | None:
        return _read_rows(self._folder / "times.txt", 1)

    @cached_property
    def _poses(self) -> Array | None:
        camera_poses = _read_rows(self._folder / "poses.txt", 12)
        if camera_poses is None:
            return None
        to_camera = lidar_to_camera(self._calibration, self._folder / "calib.txt")
        if to_camera is None:
            log.warning(
                "%s has no calib.txt with a Tr line, so its sensor poses are unknown", self._folder
            )
            return None
        return np.linalg.inv(to_camera) @ _extend(camera_poses) @ to_camera


def lidar_to_camera(calibration: str, name: object) -> Array | None:
    for line in calibration.splitlines():
        key, _, values = line.partition(":")
        if key.strip() == "Tr":
            matrix = _extend(_parse([values], 12, name))[0]
            if not abs(np.linalg.det(matrix)) > 1e-9:
                raise DataError(f"{name}: its Tr cannot be inverted")
            return matrix
    return None


def _read_rows(path: Path, width: int) -> Array | None:
    lines = read_text(path).strip().splitlines() if path.is_file() else []
    return _parse(lines, width, path) if lines else None


def _parse(lines: list[str], width: int, name: object) -> Array:
    try:
        rows = np.loadtxt(lines, ndmin=2)
    except ValueError as error:
        raise DataError(f"{name}: {str(error).split(';')[0]}") from None
    if rows.shape[1] != width:
        raise DataError(f"{name}: expected {width} numbers on a line, and found {rows.shape[1]}")
    return rows


def _extend(rows: Array) -> Array:
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3] = rows.reshape(-1, 3, 4)
    return matrices
