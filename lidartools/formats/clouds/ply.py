"""PLY. The points are read in blocks, and faces not at all. Only lists need plyfile."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, require
from lidartools.formats import binary
from lidartools.formats.clouds import text
from lidartools.formats.clouds.cloud import (
    Cells,
    CloudFile,
    fields_of,
    from_records,
    header_lines,
    is_double,
    library_errors,
)
from lidartools.formats.clouds.facts import Facts, with_facts
from lidartools.formats.clouds.fields import names_axes

#: PLY's name for each type. Files also use NumPy's, such as `uint8`.
TYPES = {
    "char": "int8", "uchar": "uint8", "short": "int16", "ushort": "uint16",
    "int": "int32", "uint": "uint32", "float": "float32", "double": "float64",
}  # fmt: skip
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    #: A list has the type `object`.
    properties: list[tuple[str, np.dtype[Any]]] = field(default_factory=list)


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    with library_errors(path, "PLY"):
        lines, offset = header_lines(path, "end_header")
        encoding, elements = _parse_header(lines)
        position = _find_points(path, elements)
        points, before = elements[position], elements[:position]
        dtype = np.dtype(points.properties)
        types_before = [np.dtype(element.properties) for element in before if element.count]

    if any(each.hasobject for each in [*types_before, dtype]):
        room = path.stat().st_size - offset
        binary.check_claim(path, sum(e.count * len(e.properties) for e in elements), room)
        cloud = _with_lists(path, points, dtype)
    elif encoding == "ascii":
        cloud = text.from_rows(path, dtype, points.count, offset, sum(e.count for e in before))
    else:
        offset += sum(e.count * kind.itemsize for e in before for _, kind in e.properties)
        cloud = from_records(path, dtype, points.count, offset)
    cloud = replace(cloud, names_own_fields=True)
    return [with_facts(cloud, Facts.in_comments(lines, "comment", path))]


def _parse_header(lines: list[str]) -> tuple[str, list[_Element]]:
    if lines[0] != "ply":
        raise ValueError("its first line is not `ply`")
    encoding = ""
    elements: list[_Element] = []
    for line in lines[1:-1]:
        match line.split():
            case ["comment" | "obj_info", *_]:
                pass
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if encoding and count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", _, _, name] if elements:
                elements[-1].properties.append((name, np.dtype(object)))
            case ["property", kind, name] if elements and TYPES.get(kind, kind) in TYPES.values():
                dtype = np.dtype(TYPES.get(kind, kind)).newbyteorder(_BYTE_ORDERS[encoding])  # type: ignore[arg-type]
                elements[-1].properties.append((name, dtype))
            case _:
                raise ValueError(f"its header has the line `{line}`")
    return encoding, elements


def _find_points(path: Path, elements: list[_Element]) -> int:
    names = [element.name for element in elements]
    if "vertex" in names:
        return names.index("vertex")
    found = [i for i, e in enumerate(elements) if names_axes([name for name, _ in e.properties])]
    if len(found) != 1:
        raise DataError(f"{path}: cannot tell which element holds the points: {listed(names)}")
    return found[0]


def _with_lists(path: Path, points: _Element, dtype: np.dtype[Any]) -> CloudFile:
    """Rows of any length are read whole. A list that is as long at every point is a vector."""
    plyfile = require("plyfile", "formats", f"reading {path}")

    def load() -> Array:
        with library_errors(path, "PLY", plyfile.PlyParseError):
            return plyfile.PlyData.read(path, mmap=False)[points.name].data

    fields = fields_of(dtype)
    if dtype.hasobject and points.count:
        rows = load()
        for name in fields:
            if fields[name].hasobject and len(set(map(len, rows[name]))) == 1:
                fields[name] = np.dtype((rows[name][0].dtype, rows[name][0].shape))

    def read(names: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        rows = load()
        yield {n: np.stack(list(rows[n])) if fields[n].shape else rows[n] for n in names}

    return CloudFile(path, fields, read, points.count, is_double(dtype))
