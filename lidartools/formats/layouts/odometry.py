"""A KITTI sequence's poses.txt, calib.txt and times.txt."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, log
from lidartools.core.frame import Place
from lidartools.formats.dataset import read_text

#: The line that our exports give a frame without a value. Code written for KITTI needs finite
#: numbers there, and the plus signs tell us that they mean nothing.
UNKNOWN = {"poses.txt": "+1 +0 +0 +0 +0 +1 +0 +0 +0 +0 +1 +0", "times.txt": "+0"}


class Odometry:
    """Read on first use. Line n of each file belongs to frame n, whichever frames are present."""

    FILES = ("poses.txt", "times.txt", "calib.txt")

    def __init__(self, folder: Path, frames_spanned: Callable[[], int], posed: bool) -> None:
        """`posed` says that poses come from elsewhere, so that poses.txt is not to be read."""
        self._posed = posed
        self._folder, self._frames_spanned = folder, frames_spanned
        calibration = folder / "calib.txt"
        self._calibration = read_text(calibration) if calibration.is_file() else ""

    def extras(self) -> dict[str, Any]:
        return {"calibration": self._calibration} if self._calibration else {}

    def place(self, frame: str) -> Place:
        if not frame.isdecimal():
            return Place()
        pose = None if self._posed else self._line(self._poses, "poses.txt", frame)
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
        return self._read_rows("times.txt", 1, "poses.txt")

    @cached_property
    def _poses(self) -> Array | None:
        camera_poses = self._read_rows("poses.txt", 12, "times.txt")
        if camera_poses is None:
            return None
        to_camera = lidar_to_camera(self._calibration, self._folder / "calib.txt")
        if to_camera is None:
            log.warning(
                "%s has no calib.txt with a Tr line, so its sensor poses are unknown", self._folder
            )
            return None
        return np.linalg.inv(to_camera) @ as_matrices(camera_poses) @ to_camera

    def _read_rows(self, name: str, width: int, other: str) -> Array | None:
        """A blank line is a frame without a value or is stray, as the number of frames shows."""
        path = self._folder / name
        lines = ["nan " * width if line == UNKNOWN[name] else line for line in _lines(path)]
        if not any(lines):
            return None
        rows = _parse(list(filter(None, lines)), width, path)
        double_spaced = len(lines) > 3 and not any(lines[1::2]) and all(lines[::2])
        if all(lines) or double_spaced:
            return rows
        others = _lines(self._folder / other)
        frames = len(others) if others and all(others) else self._frames_spanned()
        if frames == len(rows):
            return rows
        if frames == len(lines):
            spaced = np.full((frames, width), np.nan)
            spaced[[bool(line) for line in lines]] = rows
            return spaced
        raise DataError(
            f"{path} has a blank line where that of frame {lines.index('')} should be. Delete it, "
            f"or if that frame has no value, write nan there for each of its {width} numbers."
        )


def lidar_to_camera(calibration: str, name: object) -> Array | None:
    for line in calibration.splitlines():
        key, _, values = line.partition(":")
        if key.strip() == "Tr":
            matrix = as_matrices(_parse([values.strip() or "none"], 12, name))[0]
            if not abs(np.linalg.det(matrix)) > 1e-9:
                raise DataError(f"{name}: its Tr cannot be inverted")
            return matrix
    return None


def _lines(path: Path) -> list[str]:
    """Without comments, and without the blank lines at the end."""
    lines = read_text(path).rstrip().splitlines() if path.is_file() else []
    return [line for line in map(str.strip, lines) if not line.startswith("#")]


def _parse(lines: list[str], width: int, name: object) -> Array:
    try:
        rows = np.loadtxt(lines, ndmin=2)
    except ValueError as error:
        raise DataError(f"{name}: {str(error).split(';')[0]}") from None
    if rows.shape[1] != width:
        raise DataError(f"{name}: expected {width} numbers on a line, and found {rows.shape[1]}")
    return rows


def as_matrices(rows: Array) -> Array:
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3] = rows.reshape(-1, 3, 4)
    return matrices
