"""PLY. plyfile reads the header; the points are then read in blocks, and faces not at all."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, require
from lidartools.formats import binary
from lidartools.formats.clouds import text
from lidartools.formats.clouds.cloud import (
    CloudFile,
    fields_of,
    from_records,
    header_lines,
    is_double,
    library_errors,
)
from lidartools.formats.clouds.fields import names_axes


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    plyfile = require("plyfile", "formats", f"reading {path}")
    with library_errors(path, "PLY"):
        lines, offset = header_lines(path, "end_header")
        # PlyData.read would load every element whole.
        header = plyfile.PlyData._parse_header(
            io.BytesIO("\n".join([*lines, ""]).encode("ascii", "replace"))
        )
    elements = list(header.elements)
    position = _find_points(path, elements)
    points, before = elements[position], elements[:position]
    dtype = points.dtype(header.byte_order)

    if any(element.count and element.dtype().hasobject for element in [*before, points]):
        room = path.stat().st_size - offset
        binary.check_claim(path, sum(e.count * len(e.properties) for e in elements), room)

        def read(names: list[str]) -> Iterator[dict[str, Array]]:
            with library_errors(path, "PLY"):
                rows = plyfile.PlyData.read(path, mmap=False)[points.name].data
            yield {name: rows[name] for name in names}

        return [CloudFile(path, fields_of(dtype), read, points.count, is_double(dtype))]
    if header.text:
        return [text.from_rows(path, dtype, points.count, offset, sum(e.count for e in before))]
    offset += sum(element.count * element.dtype().itemsize for element in before)
    return [from_records(path, dtype, points.count, offset)]


def _find_points(path: Path, elements: list[Any]) -> int:
    names = [element.name for element in elements]
    if "vertex" in names:
        return names.index("vertex")
    found = [i for i, e in enumerate(elements) if names_axes([p.name for p in e.properties])]
    if len(found) != 1:
        raise DataError(f"{path}: cannot tell which element holds the points: {listed(names)}")
    return found[0]
