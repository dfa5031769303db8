"""KITTI's boxes: a text file for each frame (object benchmark) or each drive (tracking)."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from lidartools.core.boxes import Boxes
from lidartools.core.content import Array
from lidartools.core.errors import DataError, plural
from lidartools.formats.boxes.labelcloud import SETTINGS
from lidartools.formats.boxes.rows import Row, checked_row, gathered
from lidartools.formats.dataset import read_text

#: After the class: truncation, occlusion, alpha, a 2D box, height, width, length, x, y, z and yaw.
#: A detector adds its score.
_NUMBERS = 14
#: A camera has x to the right, y down and z ahead. This takes a frame whose z is up into it.
_UPRIGHT_TO_CAMERA = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
#: The names of two matrices, in the object benchmark, in tracking, and in odometry.
_TO_CAMERA = ("Tr_velo_to_cam", "Tr_velo_cam", "Tr")
_RECTIFYING = ("R0_rect", "R_rect")


def read_boxes(path: Path, stated_format: str) -> dict[str | None, Boxes]:
    """By frame number for tracking. Otherwise the only key is None."""
    frames = _read_rows(path)
    if stated_format == "kitti_untransformed" or not any(frames.values()):
        return {frame: gathered(rows) for frame, rows in frames.items()}
    calibration = calibration_of(path)
    if calibration is None:
        raise DataError(
            f"{path} has boxes in the camera's frame, and no calibration is at "
            f"{_calibration_paths(path)[0]}. Put it there or, if labelCloud wrote the boxes in the "
            f'cloud\'s own frame, put {{"format": "kitti_untransformed"}} in '
            f"{path.with_name(SETTINGS)}."
        )
    to_lidar = np.linalg.inv(_lidar_to_camera(calibration)) @ _UPRIGHT_TO_CAMERA
    return {frame: _upright(rows).moved(to_lidar) for frame, rows in frames.items()}


def calibration_of(path: Path) -> Path | None:
    return next((found for found in _calibration_paths(path) if found.is_file()), None)


def _calibration_paths(path: Path) -> list[Path]:
    folders = [path.absolute().parent.parent, path.parent]
    own = [folder / "calib" / f"{path.stem}.txt" for folder in folders]
    return own + [folder / "calib.txt" for folder in reversed(folders)]


def _upright(rows: list[Row]) -> Boxes:
    """The file places the middle of a box's bottom, and turns it about the downward axis."""
    boxes = gathered(rows)
    right, down, ahead = boxes.centres.T
    centres = np.column_stack([right, ahead, boxes.sizes[:, 2] / 2 - down])
    return replace(boxes, centres=centres, axes=boxes.axes.transpose(0, 2, 1))


def _read_rows(path: Path) -> dict[str | None, list[Row]]:
    frames: dict[str | None, list[Row]] = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words, where = line.split(), f"{path}, line {number}"
        if not words or words[0].startswith("#"):
            continue
        frame, track = None, ""
        if len(words) >= _NUMBERS + 3 and words[0].isdecimal() and _is_number(words[1]):
            frame, track, *words = words
            frame = f"{int(frame):06d}"
        rows = frames[frame]
        if words[0].casefold() != "dontcare":
            rows.append(_row(where, "" if track == "-1" else track, words))
    if None in frames and len(frames) > 1:
        raise DataError(f"{path} mixes lines that start with a frame and a track with others")
    return frames or {None: []}


def _row(where: str, track: str, words: list[str]) -> Row:
    # labelCloud allows spaces in the name of a class.
    start = next((n for n in range(1, len(words)) if _is_number(words[n])), len(words))
    numbers = words[start:]
    if len(numbers) not in (_NUMBERS, _NUMBERS + 1) or not all(map(_is_number, numbers)):
        raise DataError(
            f"{where} is not one of KITTI's boxes, which are a class and {_NUMBERS} numbers: "
            f"it has {plural(sum(map(_is_number, numbers)), 'number')} after its first word. "
            "Give --boxes a file of boxes, or a folder of nothing else."
        )
    height, width, length, x, y, z, yaw = numbers[7:_NUMBERS]
    name = " ".join(words[:start])
    row = checked_row(where, name, track, (x, y, z), (length, width, height), (0, 0, yaw))
    if abs(float(yaw)) > 4 * math.pi:
        raise DataError(f"{where} is turned by {yaw}, and KITTI's angles are radians")
    return row


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _lidar_to_camera(path: Path) -> Array:
    """Into the rectified camera's frame."""
    lines = [line.replace(":", " ").split() for line in read_text(path).splitlines()]
    values = {words[0]: words[1:] for words in lines if words}
    to_camera = _matrix(path, values, _TO_CAMERA, 4)
    if values.keys().isdisjoint(_TO_CAMERA[:-1]):
        # Odometry's Tr is rectified already.
        return to_camera
    return _matrix(path, values, _RECTIFYING, 3) @ to_camera


def _matrix(path: Path, values: dict[str, list[str]], names: tuple[str, ...], width: int) -> Array:
    name = next((name for name in names if name in values), names[0])
    words = values.get(name, [])
    if len(words) != 3 * width or not all(map(_is_number, words)):
        raise DataError(f"{path} needs a line {name} with {3 * width} numbers, to place the boxes")
    matrix = np.eye(4)
    matrix[:3, :width] = np.array(words, float).reshape(3, width)
    turn = matrix[:3, :3]
    if not (np.isfinite(matrix).all() and np.allclose(turn @ turn.T, np.eye(3), atol=0.02)):
        raise DataError(f"{path}: {name} holds no rotation")
    return matrix
