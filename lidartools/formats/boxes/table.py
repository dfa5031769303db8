"""Boxes in a CSV file, one on each row, under headings in any order."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

from lidartools.core.boxes import Drawing
from lidartools.core.errors import DataError, listed, plural
from lidartools.formats.boxes.rows import Row, as_whole, checked_row, gathered
from lidartools.formats.dataset import read_text
from lidartools.formats.layouts.companions import stem_of

_CENTRE, _SIZE, _ANGLES = ("x", "y", "z"), ("length", "width", "height"), ("roll", "pitch", "yaw")
_NEEDED = ("class", *_CENTRE, *_SIZE)
_KNOWN = {*_NEEDED, *_ANGLES, *(f"{a}_degrees" for a in _ANGLES), "scene", "frame", "instance"}
#: What other tools call our optional columns. To pass over one would put boxes in the wrong frames.
_LOOKALIKES = {
    "scene": ("scene_id", "scene_name", "sequence", "seq", "drive"),
    "frame": ("frame_id", "frame_name", "frame_number", "frame_index", "scan", "file", "filename"),
    "instance": ("instance_id", "track", "track_id", "object_id"),
}
_Cells = dict[str, str]


def read_drawings(path: Path, folders: tuple[str, ...], one_of_many: bool) -> list[Drawing]:
    """`folders` stand for the scene of a file that names none.

    If it names no frames either and is `one_of_many`, it is for the frame of its own name.
    """
    groups: dict[tuple[str | None, str | None], list[Row]] = defaultdict(list)
    for where, cells in _read_cells(path):
        if cells.get("scene") == "":
            raise DataError(f"{where} has no scene")
        if cells.get("frame") == "":
            raise DataError(
                f"{where} has no frame. Boxes that stand in every frame go in a file without "
                "that column."
            )
        scene, frame = (cells.get("scene"), cells.get("frame"))
        groups[scene and as_whole(scene), frame and as_whole(frame)].append(_row(where, cells))
    drawings = []
    for (scene, frame), rows in groups.items():
        above = folders if scene is None else tuple(scene.split("/"))
        if scene is None and frame is None and one_of_many:
            drawings.append(Drawing(gathered(rows), path, stem_of(path.name), above))
        else:
            drawings.append(Drawing(gathered(rows), path, frame, above, named_by_file=False))
    return drawings


def _row(where: str, cells: _Cells) -> Row:
    centre, size = ([_number(where, cells, name) for name in names] for names in (_CENTRE, _SIZE))
    angles = [_radians(where, cells, name) for name in _ANGLES]
    return checked_row(where, cells["class"], cells.get("instance"), centre, size, angles)


def _radians(where: str, cells: _Cells, name: str) -> float:
    if f"{name}_degrees" in cells:
        return math.radians(_number(where, cells, f"{name}_degrees"))
    angle = _number(where, cells, name) if name in cells else 0.0
    if abs(angle) > 2 * math.pi + 0.01:
        raise DataError(
            f"{where}: a {name} of {angle:g} is more than a turn, in radians. "
            f"For degrees, call the column {name}_degrees."
        )
    return angle


def _number(where: str, cells: _Cells, name: str) -> float:
    try:
        return float(cells[name].replace("\u2212", "-"))
    except ValueError:
        raise DataError(f"{where}: its {name}, {cells[name]!r}, is not a plain number") from None


def _read_cells(path: Path) -> list[tuple[str, _Cells]]:
    """Each row's place, for messages, and its cells by heading."""
    lines = read_text(path).splitlines(keepends=True)
    start, delimiter = _find_headings(path, lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    found = []
    try:
        headings = [_heading(cell) for cell in next(reader)]
        _check_headings(path, headings)
        for row in reader:
            row, where = [cell.strip() for cell in row], f"{path}, line {start + reader.line_num}"
            if not any(row) or row[0].startswith("# ") or list(map(_heading, row)) == headings:
                continue
            if any(row[len(headings) :]):
                raise DataError(
                    f"{where} has {plural(len(row), 'cell')}, under {len(headings)} headings"
                )
            row += [""] * len(headings)
            found.append((where, dict(zip(headings, row, strict=False))))
    except csv.Error as error:
        raise DataError(f"{path} is not a CSV file: {error}") from None
    if delimiter != ",":
        _read_decimal_commas([cells for _, cells in found])
    return found


def _read_decimal_commas(rows: list[_Cells]) -> None:
    """Beside numbers with a point, a comma may group thousands, so it is left to be refused."""
    numeric = _KNOWN - {"class", "scene", "frame", "instance"}
    if not any("." in cells[name] for cells in rows for name in numeric & cells.keys()):
        for cells in rows:
            cells.update({name: cells[name].replace(",", ".") for name in numeric & cells.keys()})


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _find_headings(path: Path, lines: list[str]) -> tuple[int, str]:
    """The line that has most of the headings, and what separates them. A title may come first."""

    def known(place: tuple[int, str]) -> int:
        cells = lines[place[0]].replace('"', "").split(place[1])
        return len(_KNOWN.intersection(map(_heading, cells)))

    places = [(number, delimiter) for number in range(len(lines[:20])) for delimiter in ",;\t"]
    if not places:
        raise DataError(f"{path} is empty")
    return max(places, key=known)


def _check_headings(path: Path, headings: list[str]) -> None:
    missing = [name for name in _NEEDED if name not in headings]
    if "yaw" not in headings and "yaw_degrees" not in headings:
        missing.append("yaw")
    if missing:
        raise DataError(
            f"{path} has no column {listed(missing)}. A table of boxes has class, x, y, z (the "
            "centre), length, width, height, and yaw or yaw_degrees, and may have scene, frame and "
            "instance."
        )
    names = [heading.removesuffix("_degrees") for heading in headings if heading in _KNOWN]
    if twice := [name for name in names if names.count(name) > 1]:
        raise DataError(f"{path} has two columns for {twice[0]}")
    for name, others in _LOOKALIKES.items():
        if name not in headings and (found := [other for other in others if other in headings]):
            raise DataError(
                f"{path} has a column {found[0]}. Call it {name} if it names each box's {name}, "
                "and otherwise remove it."
            )
