"""E57, through pye57: a frame for each scan, in its own coordinates, with its pose."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError, require
from lidartools.core.poses import pose_from_quaternion
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import Cells, CloudFile, library_errors

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_STATES = ("cartesianInvalidState", "sphericalInvalidState")
#: The flag that says where each field's value means nothing.
_FLAGS = {"intensity": "isIntensityInvalid", "timeStamp": "isTimeStampInvalid"} | dict.fromkeys(
    ("colorRed", "colorGreen", "colorBlue"), "isColorInvalid"
)


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    pye57 = require("pye57", "formats", f"reading {path}")
    with library_errors(path, "E57", pye57.libe57.E57Exception), pye57.E57(str(path)) as file:
        clouds = [_describe(path, i, file.get_header(i)) for i in range(file.scan_count)]
    if not clouds:
        raise DataError(f"{path} holds no scans")
    return clouds


def _describe(path: Path, index: int, header: Any) -> CloudFile:
    binary.check_claim(path, header.point_count, path.stat().st_size * 8)
    stored = list(header.point_fields)
    others = [name for name in stored if name not in (*_CARTESIAN, *_SPHERICAL, *_STATES)]
    pose = _pose(header.node) if header.has_pose() else None
    # A registered scan may hold world coordinates, with its scanner anywhere.
    moved = pose is not None and not np.array_equal(pose, np.eye(4))
    scene: dict[str, Any] = {"scan": moved or _SPHERICAL[0] in stored}
    for limits, key, fact in (
        ("intensityLimits", "intensityMaximum", "intensity_scale"),
        ("colorLimits", "colorRedMaximum", "rgb_scale"),
    ):
        if header.node.isDefined(f"{limits}/{key}"):
            highest = _number(header.node[limits][key])
            scene[fact] = highest if highest > 1 or fact == "intensity_scale" else 255
    fields = dict.fromkeys("xyz", np.dtype(np.float64)) | {n: _type(header, n) for n in others}
    return CloudFile(
        path,
        fields,
        partial(_read, path, index, stored, fields),
        header.point_count,
        name=str(index),
        pose=pose,
        scene=scene,
        extras={"bounds_in_world": True},
        names_own_fields=True,
    )


def _number(node: Any) -> float:
    return node.scaledValue() if hasattr(node, "scaledValue") else node.value()


def _pose(scan: Any) -> Array:
    """A structure's children may come in any order, so they are read by name."""

    def part(name: str, usual: dict[str, float]) -> list[float]:
        return [
            _number(scan["pose"][name][key]) if scan.isDefined(f"pose/{name}/{key}") else value
            for key, value in usual.items()
        ]

    rotation = part("rotation", {"w": 1, "x": 0, "y": 0, "z": 0})
    return pose_from_quaternion(rotation, part("translation", {"x": 0, "y": 0, "z": 0}))


def _type(header: Any, name: str) -> np.dtype[Any]:
    from pye57 import libe57

    node = libe57.StructureNode(header.points.prototype())[name]
    if isinstance(node, libe57.IntegerNode):
        # Not uint16, which would pass for a colour of 16 bits whatever the scan's limits say.
        for kind in (np.uint8, np.int32):
            if np.iinfo(kind).min <= node.minimum() and node.maximum() <= np.iinfo(kind).max:
                return np.dtype(kind)
        return np.dtype(np.int64)
    if isinstance(node, libe57.FloatNode):
        return np.dtype(np.float32 if node.precision() == libe57.E57_SINGLE else np.float64)
    return np.dtype(np.float64 if isinstance(node, libe57.ScaledIntegerNode) else object)


def _read(
    path: Path,
    index: int,
    stored: list[str],
    types: dict[str, np.dtype[Any]],
    names: Mapping[str, Cells],
) -> Iterator[dict[str, Array]]:
    import pye57

    cartesian = _CARTESIAN[0] in stored
    axes, state = (_CARTESIAN, _STATES[0]) if cartesian else (_SPHERICAL, _STATES[1])
    flags = {name: _FLAGS[name] for name in names if _FLAGS.get(name) in stored}
    wanted = [name for name in (*axes, *names, state, *flags.values()) if name in stored]
    with library_errors(path, "E57", pye57.libe57.E57Exception), pye57.E57(str(path)) as file:
        header = file.get_header(index)
        capacity = max(min(header.point_count, BLOCK_POINTS), 1)
        data = {
            name: np.empty(capacity, "q" if types.get(name) == "i8" else "d") for name in wanted
        }
        buffers = pye57.libe57.VectorSourceDestBuffer()
        for name, values in data.items():
            buffers.append(
                pye57.libe57.SourceDestBuffer(file.image_file, name, values, capacity, True, True)
            )
        yield {name: np.empty(0, types[name]) for name in names}
        if not header.point_count:
            return
        reader = header.points.reader(buffers)
        try:
            while count := reader.read():
                keep = (
                    np.flatnonzero(data[state][:count] == 0) if state in data else np.arange(count)
                )
                piece = {name: values[keep] for name, values in data.items()}
                for name, flag in flags.items():
                    can_be_nan = name == "intensity" or types[name].kind == "f"
                    piece[name] = np.where(piece[flag], np.nan if can_be_nan else 0, piece[name])
                position = [piece[axis] for axis in axes]
                piece |= zip("xyz", position if cartesian else _cartesian(*position), strict=True)
                yield {name: piece[name] for name in names}
        finally:
            reader.close()


def _cartesian(distance: Array, azimuth: Array, elevation: Array) -> list[Array]:
    flat = distance * np.cos(elevation)
    return [flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)]
