"""E57, through pye57: a frame for each scan, in its own coordinates, with its pose."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError, require
from lidartools.core.poses import pose_from_quaternion
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import CloudFile, library_errors

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_STATES = ("cartesianInvalidState", "sphericalInvalidState")


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    pye57 = require("pye57", "formats", f"reading {path}")
    with library_errors(path, "E57"), pye57.E57(str(path)) as file:
        clouds = [_describe(path, i, file.get_header(i)) for i in range(file.scan_count)]
    if not clouds:
        raise DataError(f"{path} holds no scans")
    return clouds


def _describe(path: Path, index: int, header: Any) -> CloudFile:
    binary.check_claim(path, header.point_count, path.stat().st_size * 8)
    stored = list(header.point_fields)
    others = [name for name in stored if name not in (*_CARTESIAN, *_SPHERICAL, *_STATES)]
    pose = pose_from_quaternion(header.rotation, header.translation) if header.has_pose() else None
    # A registered scan may hold world coordinates, with its scanner anywhere.
    moved = pose is not None and not np.array_equal(pose, np.eye(4))
    scene: dict[str, Any] = {"scan": moved or _SPHERICAL[0] in stored}
    for limits, key, fact in (
        ("intensityLimits", "intensityMaximum", "intensity_scale"),
        ("colorLimits", "colorRedMaximum", "rgb_scale"),
    ):
        if header.node.isDefined(f"{limits}/{key}"):
            node = header.node[limits][key]
            highest = node.scaledValue() if hasattr(node, "scaledValue") else node.value()
            scene[fact] = highest if highest > 1 or fact == "intensity_scale" else 255
    return CloudFile(
        path,
        dict.fromkeys(["x", "y", "z", *others]),
        partial(_read, path, index, stored),
        header.point_count,
        name=str(index),
        pose=pose,
        scene=scene,
        extras={"bounds_in_world": True},
    )


def _read(
    path: Path, index: int, stored: list[str], names: list[str]
) -> Iterator[dict[str, Array]]:
    import pye57

    cartesian = _CARTESIAN[0] in stored
    axes, state = (_CARTESIAN, _STATES[0]) if cartesian else (_SPHERICAL, _STATES[1])
    wanted = [name for name in (*axes, *names, state) if name in stored]
    with library_errors(path, "E57"), pye57.E57(str(path)) as file:
        header = file.get_header(index)
        capacity = max(min(header.point_count, BLOCK_POINTS), 1)
        data = {name: np.empty(capacity) for name in wanted}
        buffers = pye57.libe57.VectorSourceDestBuffer()
        for name, values in data.items():
            buffers.append(
                pye57.libe57.SourceDestBuffer(file.image_file, name, values, capacity, True, True)
            )
        yield {name: np.empty(0) for name in names}
        if not header.point_count:
            return
        reader = header.points.reader(buffers)
        try:
            while count := reader.read():
                keep = (
                    np.flatnonzero(data[state][:count] == 0) if state in data else np.arange(count)
                )
                piece = {name: values[keep] for name, values in data.items()}
                position = [piece[axis] for axis in axes]
                piece |= zip("xyz", position if cartesian else _cartesian(*position), strict=True)
                yield {name: piece[name] for name in names}
        finally:
            reader.close()


def _cartesian(distance: Array, azimuth: Array, elevation: Array) -> list[Array]:
    flat = distance * np.cos(elevation)
    return [flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)]
