"""--poses: a trajectory in KITTI or TUM text, paired with the frames of one drive."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, plural
from lidartools.core.frame import Frame, Place
from lidartools.core.source import Source
from lidartools.formats.dataset import read_text
from lidartools.formats.layouts.odometry import UNKNOWN, as_matrices, lidar_to_camera
from lidartools.formats.trajectory import Trajectory, as_pose, is_unit

_KITTI, _TUM = 12, 8
_FORMS = "KITTI has 12 (a 3 x 4 matrix, row by row) and TUM has 8 (time x y z qx qy qz qw)"
#: A heading such as EuRoC's, whose files have 8 numbers too.
_W_FIRST = re.compile(r"\bq\w*w\b.*\bq\w*x\b", re.IGNORECASE)
#: A trajectory must cover this many metres to show which way is forward.
_TELLING = 2.0


def with_poses(source: Source, origin: Path, path: Path) -> Source:
    """`origin` is where the frames were read from."""
    if len(source.scenes) > 1:
        raise DataError(
            f"--poses is for one drive, and {origin} has the scenes {listed(source.scenes)}. "
            "Give the folder or bag of one."
        )
    frames, rows = source.frames, _read_rows(path)
    start = frames[0].place().time
    if rows.shape[1] == _TUM and start is not None:
        trajectory = Trajectory(str(path), rows)
        trajectory.check_overlap(start, frames[-1].place().time or start)
        places = [partial(_interpolated, trajectory, frame) for frame in frames]
    elif rows.shape[1] == _TUM:
        paired = rows[_lines_of(frames, len(rows), path)]
        places = [
            partial(_stated, frame, as_pose(row[1:]), row[0])
            for frame, row in zip(frames, paired, strict=True)
        ]
    else:
        lines = _lines_of(frames, len(rows), path)
        poses, source = _of_the_lidar(as_matrices(rows), source, path)
        frames = source.frames
        places = [
            partial(_stated, frame, poses[line]) for frame, line in zip(frames, lines, strict=True)
        ]
    posed = [replace(frame, place=place) for frame, place in zip(frames, places, strict=True)]
    return replace(source, frames=posed)


def _interpolated(trajectory: Trajectory, frame: Frame) -> Place:
    time = frame.place().time
    return Place(None if time is None else trajectory.at(time), time)


def _stated(frame: Frame, pose: Array, time: float = np.nan) -> Place:
    known = pose if np.isfinite(pose).all() else None
    return Place(known, frame.place().time if np.isnan(time) else float(time))


def _read_rows(path: Path) -> Array:
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        where = f"{path}, line {number}"
        line = "nan " * _KITTI if line == UNKNOWN["poses.txt"] else line
        if not rows and _W_FIRST.search(line):
            raise DataError(f"{where} puts a quaternion's w first. Reorder the columns: {_FORMS}.")
        if not (words := re.findall(r"[^\s,;]+", line.partition("#")[0])):
            continue
        try:
            row = [float(word) for word in words]
        except ValueError as error:
            raise DataError(
                f"{where}: {error}. Start comments with #. Of numbers, {_FORMS}."
            ) from None
        if len(row) not in (_KITTI, _TUM) or (rows and len(row) != len(rows[0])):
            before = f", after lines of {len(rows[0])}" if rows else ""
            raise DataError(f"{where} has {plural(len(row), 'number')}{before}. {_FORMS}.")
        if np.isfinite(row).all() and not _is_rigid(np.array(row)):
            raise DataError(f"{where} holds no rotation. Of numbers on a line, {_FORMS}.")
        rows.append(row)
    if not rows:
        raise DataError(f"{path} holds no poses")
    return np.where(np.isfinite(rows), rows, np.nan)


def _is_rigid(row: Array) -> bool:
    if len(row) == _TUM:
        return bool(is_unit(row[4:]))
    turn = row.reshape(3, 4)[:, :3]
    return bool(np.abs(turn @ turn.T - np.eye(3)).max() < 0.02 and np.linalg.det(turn) > 0)


def _lines_of(frames: list[Frame], count: int, path: Path) -> list[int]:
    """A line for each frame, or one for each number up to the last frame's."""
    if count == len(frames):
        return list(range(count))
    numbers = [int(frame.name) for frame in frames if frame.name.isdecimal()]
    spanned = max(numbers) + 1 if len(numbers) == len(frames) else 0
    if count == spanned:
        return numbers
    advice = "Give a line for each frame, with nan for each number of a pose that is unknown."
    if 0 < spanned < count:
        advice = f"If line n is that of frame n, from 0, keep its first {spanned:,} poses."
    raise DataError(
        f"{path} has {plural(count, 'pose')}, but {frames[0].scene.name} has "
        f"{plural(len(frames), 'frame')}. {advice}"
    )


def _of_the_lidar(poses: Array, source: Source, path: Path) -> tuple[Array, Source]:
    """KITTI's own poses are its camera's, which looks along z. A calib.txt relates the two."""
    scene, beside = source.frames[0].scene, path.with_name("calib.txt")
    calibration = scene.extras.get("calibration", "")
    to_camera = lidar_to_camera(calibration, f"the calib.txt of {scene.name}")
    if to_camera is None and beside.is_file():
        to_camera = lidar_to_camera(read_text(beside), beside)
        source = source.reading([beside])
    if to_camera is None:
        if _way_along(poses, 2) > 0.8:
            raise DataError(
                f"{path} moves along its own z axis, as KITTI's camera does. Put the sequence's "
                "calib.txt beside it or, if these are the LiDAR's poses, one with the line "
                "`Tr: 1 0 0 0 0 1 0 0 0 0 1 0`."
            )
        return poses, source
    if np.array_equal(to_camera, np.eye(4)):
        return poses, source
    moved = np.linalg.inv(to_camera) @ poses @ to_camera
    if _way_along(poses, 0) > 0.8 > _way_along(moved, 0):
        # They go forward along x as they are, which only a LiDAR's do.
        return poses, source
    note = f"{path.name} holds the camera's poses, which calib.txt turns into the LiDAR's"
    noted = replace(scene.source, assumed="; ".join(filter(None, [scene.source.assumed, note])))
    return moved, source.with_scenes(lambda old: replace(old, source=noted))


def _way_along(poses: Array, axis: int) -> float:
    """The share of the way that runs along one of the mover's own axes. 0 for a short way."""
    steps = np.diff(poses[:, :3, 3], axis=0)
    way = np.nansum(np.linalg.norm(steps, axis=1))
    along = np.nansum(np.abs((steps * poses[:-1, :3, axis]).sum(axis=1)))
    return float(along / way) if way > _TELLING else 0.0
