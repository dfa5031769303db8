"""Raw float32 scans, which say nothing of their columns."""

from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.errors import DataError
from lidartools.core.sensor import load_sensor
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import CloudFile, from_records, name_columns

_KITTI = ("x", "y", "z", "intensity")
_NUSCENES = (*_KITTI, "ring")
_SAMPLE_VALUES = 20 * 500


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    scene: dict[str, Any] = {"scan": True}
    assumed = ""
    if not columns:
        columns = _NUSCENES if path.name.endswith(".pcd.bin") else _guess_columns(path)
        assumed = f"columns {','.join(columns)}"
    if path.name.endswith(".pcd.bin") and columns == _NUSCENES:
        scene |= {"sensor": load_sensor("hdl32e"), "intensity_scale": 255.0}
        assumed += " from an HDL-32E, as in nuScenes"
    dtype = np.dtype([(name, "<f4") for name in name_columns(path, len(columns), columns)[0]])
    count = binary.count_records(path, dtype.itemsize, "points")
    if not count:
        raise DataError(f"{path} is empty")
    return [from_records(path, dtype, count, 0, scene=scene, assumed=assumed)]


def _guess_columns(path: Path) -> tuple[str, ...]:
    """Read with the wrong width, the intensity column fills with coordinates, some negative."""
    values, size = np.fromfile(path, "<f4", _SAMPLE_VALUES), path.stat().st_size
    rings = values[4::5]
    with np.errstate(invalid="ignore"):
        five = (values[3::5] >= 0).all() and ((rings % 1 == 0) & (rings >= 0) & (rings < 256)).all()
    if five and size % 20 == 0 and (size % 16 or (values[3::4] < 0).any()):
        return _NUSCENES
    if not (values[3::4] < 0).any() and not (five and size % 20 == 0 and size):
        return _KITTI
    raise DataError(
        f"{path}: cannot tell its columns. Name them, as in --columns x,y,z,intensity,ring."
    )
