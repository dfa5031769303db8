"""labelCloud's JSON boxes: by their centres, in degrees or radians, or by their corners."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lidartools.core.boxes import Boxes
from lidartools.core.errors import DataError
from lidartools.formats.boxes.rows import Row, checked_row, gathered, malformed, read_json

SETTINGS = "_classes.json"
#: The side of the centre on which each corner lies, along the length, the width and the height.
_CORNERS = np.array(
    [(x, y, z) for z in (-1, 1) for x, y in ((-1, -1), (-1, 1), (1, 1), (1, -1))], float
)
#: Half a turn in radians, with room for rounding.
_HALF_TURN = math.pi + 0.06


def stated_format(folder: Path) -> str:
    """The export format that labelCloud noted beside its boxes, if it did."""
    settings = read_json(folder / SETTINGS) if (folder / SETTINGS).is_file() else None
    return str(settings.get("format", "")) if isinstance(settings, dict) else ""


def objects_in(document: Any) -> list[Any] | None:
    """None for another tool's file."""
    objects = document.get("objects") if isinstance(document, dict) else None
    return objects if isinstance(objects, list) else None


def read_folder(folder: Path, files: dict[Path, list[Any]]) -> dict[Path, Boxes]:
    """The objects of all a folder's files are read together, as they share one unit of angles."""
    rows: dict[Path, list[Row]] = {path: [] for path in files}
    angles: list[float] = []
    for path, objects in files.items():
        for number, entry in enumerate(objects, 1):
            where = f"{path}, object {number}"
            try:
                read = _by_corners if "vertices" in entry else _by_centre
                rows[path].append(read(where, entry))
            except (KeyError, TypeError, ValueError) as error:
                raise malformed(where, "labelCloud", error) from None
            if read is _by_centre:
                angles += rows[path][-1].rotation
    radians_per_unit = math.pi / 180 if _in_degrees(folder, angles) else 1.0
    return {
        path: gathered([_by_quaternion(row, radians_per_unit) for row in found], "quaternion")
        for path, found in rows.items()
    }


def _by_centre(where: str, entry: Any) -> Row:
    centre = [entry["centroid"][axis] for axis in "xyz"]
    size = [entry["dimensions"][side] for side in ("length", "width", "height")]
    angles = [entry["rotations"][axis] for axis in "xyz"]
    return checked_row(where, entry["name"], None, centre, size, angles)


def _by_corners(where: str, entry: Any) -> Row:
    corners = np.array(entry["vertices"], float)
    if corners.shape != (8, 3):
        raise ValueError("it needs 8 vertices of 3 numbers")
    centre = corners.mean(axis=0)
    edges = _CORNERS.T @ (corners - centre) / 4
    row = checked_row(where, entry["name"], None, centre, np.linalg.norm(edges, axis=1), ())
    rotation = Rotation.align_vectors(corners - centre, _CORNERS * row.size)[0]
    misfit = rotation.apply(_CORNERS * row.size / 2) + centre - corners
    if np.abs(misfit).max() > 0.05 * max(row.size):
        raise ValueError("its vertices are not the corners of a box, in labelCloud's order")
    return row._replace(rotation=np.roll(rotation.as_quat(), 1).tolist())


def _by_quaternion(row: Row, radians_per_unit: float) -> Row:
    if len(row.rotation) == 4:
        return row
    # It turns a box about x first, then y, then z.
    rotation = Rotation.from_euler("xyz", np.multiply(row.rotation, radians_per_unit))
    return row._replace(rotation=np.roll(rotation.as_quat(), 1).tolist())


def _in_degrees(folder: Path, angles: list[float]) -> bool:
    """centroid_abs holds degrees from 0 to 360, and centroid_rel radians from -pi to pi."""
    stated = stated_format(folder)
    widest = max(map(abs, angles), default=0)
    negative = min(angles, default=0) < 0
    if stated == "centroid_rel" and widest > 2 * _HALF_TURN:
        raise DataError(
            f"{folder / SETTINGS} says centroid_rel, which is in radians, but a box there is "
            f'turned by {widest:g}. If the angles are degrees, make its "format" centroid_abs.'
        )
    if stated == "centroid_abs" and negative and widest <= _HALF_TURN:
        raise DataError(
            f"{folder / SETTINGS} says centroid_abs, which is in degrees from 0 to 360, but the "
            'angles there lie between -pi and pi. If they are radians, make its "format" '
            "centroid_rel."
        )
    if stated in ("centroid_abs", "centroid_rel"):
        return stated == "centroid_abs"
    if widest > 2 * _HALF_TURN or not widest:
        return True
    if negative and widest <= _HALF_TURN:
        return False
    raise DataError(
        f"the boxes in {folder} are turned by {widest:g} at most, which may be degrees or radians. "
        f'Say which in {folder / SETTINGS}: {{"format": "centroid_abs"}} for degrees, or '
        '{"format": "centroid_rel"} for radians.'
    )
