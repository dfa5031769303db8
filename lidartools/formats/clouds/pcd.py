"""PCD. Only its compressed form needs a library."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import require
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
from lidartools.formats.clouds.fields import USUAL, bare_name

#: LZF packs at most 264 bytes into 3.
_DENSEST_LZF = 88
_TYPES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    with library_errors(path, "PCD"):
        lines, offset = header_lines(path, "DATA")
        header = {key.upper(): values for key, *values in map(str.split, lines)}
        if lacking := [key for key in ("FIELDS", "SIZE", "TYPE", "DATA") if not header.get(key)]:
            raise ValueError(f"its header has no {lacking[0]}")
        dtype = _record_type(header)
        (width,), (height,) = (map(int, header.get(key, ["1"])) for key in ("WIDTH", "HEIGHT"))
        if not header.keys() & {"POINTS", "WIDTH"}:
            raise ValueError("its header has no POINTS")
        (count,) = map(int, header.get("POINTS", [str(width * height)]))
        position = tuple(map(float, header.get("VIEWPOINT", [])[:3]))
        encoding = header["DATA"][0]
        if encoding not in ("ascii", "binary", "binary_compressed", "binaryscompressed"):
            raise ValueError(f"its DATA is {encoding}")

    if encoding == "ascii":
        cloud = text.from_rows(path, dtype, count, offset)
    elif encoding == "binary":
        cloud = from_records(path, dtype, count, offset)
    else:
        cloud = _compressed(path, dtype, count, offset)
    # Points in rows and columns are one sensor's view, and VIEWPOINT is where it stood.
    scene: dict[str, Any] = {}
    if any(position):
        scene["origin"] = position
    elif height > 1 or any(bare_name(name) in USUAL["ring"].split() for name in cloud.fields):
        scene["scan"] = True
    cloud = replace(cloud, scene=scene, names_own_fields=True)
    return [with_facts(cloud, Facts.in_comments(lines, "#", path))]


def _record_type(header: dict[str, list[str]]) -> np.dtype[Any]:
    names = header["FIELDS"]
    lists = names, header["TYPE"], header["SIZE"], header.get("COUNT", ["1"] * len(names))
    if len(set(map(len, lists))) > 1:
        raise ValueError("its FIELDS, TYPE, SIZE and COUNT differ in length")
    fields = []
    for number, (name, kind, size, count) in enumerate(zip(*lists, strict=True)):
        if kind.lower() + size not in _TYPES:
            raise ValueError(f"its field {name} has TYPE {kind} and SIZE {size}")
        if int(count):
            shape = () if int(count) == 1 else (int(count),)
            fields.append((f"_{number}" if name == "_" else name, f"<{kind.lower()}{size}", shape))
    return np.dtype(fields)


def _compressed(path: Path, dtype: np.dtype[Any], count: int, offset: int) -> CloudFile:
    lzf = require("lzf", "formats", f"reading {path}")
    packed, unpacked = [*np.fromfile(path, "<u4", 2, offset=offset).tolist(), 0, 0][:2]
    whole = packed <= path.stat().st_size - offset - 8 and unpacked <= packed * _DENSEST_LZF
    binary.check_claim(path, count, unpacked // max(dtype.itemsize, 1) if whole else 0)

    def load(names: list[str]) -> dict[str, Array]:
        """Each field's values lie together."""
        with library_errors(path, "PCD"), path.open("rb") as file:
            file.seek(offset + 8)
            data = lzf.decompress(file.read(packed), unpacked) if count else b""
            places: Any = dtype.fields or {}
            return {
                name: np.frombuffer(data or b"", dtype[name], count, places[name][1] * count)
                for name in names
            }

    def read(names: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        yield load(list(names))

    return CloudFile(path, fields_of(dtype), read, count, is_double(dtype), sample=load)
