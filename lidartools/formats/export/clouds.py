"""PLY, PCD, NumPy and CSV files, each of one frame."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import concatenate
from lidartools.core.errors import require
from lidartools.formats.export.fields import Fields

_PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "i2": "short", "i4": "int"}
_RGB = ("red", "green", "blue")
_COUNT_WIDTH = 12


def write_ply(pieces: Iterator[Fields], path: Path) -> None:
    def header(dtype: np.dtype[Any], count: int) -> str:
        # CloudCompare loads a property as a scalar field without asking if it has this prefix.
        properties = "".join(
            f"property {_PLY_TYPES[dtype[name].str[1:]]} "
            f"{name if name in (*'xyz', *_RGB) else 'scalar_' + name}\n"
            for name in dtype.names or ()
        )
        padding = " " * (_COUNT_WIDTH - len(str(count)))
        return (
            f"ply\nformat binary_little_endian 1.0\ncomment written by{padding}lidartools\n"
            f"element vertex {count}\n{properties}end_header\n"
        )

    _write_records(pieces, path, header)


def write_pcd(pieces: Iterator[Fields], path: Path) -> None:
    def header(dtype: np.dtype[Any], count: int) -> str:
        names = dtype.names or ()
        padding = " " * 2 * (_COUNT_WIDTH - len(str(count)))
        lines = [
            f"# .PCD v0.7{padding}",
            "VERSION 0.7",
            "FIELDS " + " ".join(names),
            "SIZE " + " ".join(str(dtype[name].itemsize) for name in names),
            "TYPE " + " ".join(dtype[name].kind.upper() for name in names),
            "COUNT" + " 1" * len(names),
            f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA binary\n",
        ]
        return "\n".join(lines)

    _write_records(map(_with_packed_color, pieces), path, header)


def _with_packed_color(fields: Fields) -> Fields:
    if "red" in fields:
        red, green, blue = (fields.pop(name).astype(np.uint32) for name in _RGB)
        fields["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    return fields


def _write_records(
    pieces: Iterator[Fields], path: Path, header: Callable[[np.dtype[Any], int], str]
) -> None:
    """The count is known only at the end, so `header` must be as long for one count as another."""
    first = next(pieces)
    dtype = np.dtype([(name, values.dtype.newbyteorder("<")) for name, values in first.items()])
    count = 0
    with path.open("wb") as file:
        file.write(header(dtype, 0).encode())
        for fields in chain([first], pieces):
            count += len(fields["x"])
            file.write(np.rec.fromarrays(list(fields.values()), dtype=dtype).tobytes())
        file.seek(0)
        file.write(header(dtype, count).encode())


def write_npz(pieces: Iterator[Fields], path: Path) -> None:
    fields: dict[str, Any] = concatenate(list(pieces))
    for name, parts in (("xyz", "xyz"), ("rgb", _RGB)):
        if parts[0] in fields:
            fields[name] = np.column_stack([fields.pop(part) for part in parts])
    with path.open("wb") as file:
        np.savez(file, **fields)


def write_csv(pieces: Iterator[Fields], path: Path) -> None:
    pyarrow, csv = (require(name, "formats", "writing CSV") for name in ("pyarrow", "pyarrow.csv"))
    with path.open("wb") as file:
        for number, fields in enumerate(pieces):
            file.write(b"" if number else ",".join(fields).encode() + b"\n")
            csv.write_csv(pyarrow.table(fields), file, csv.WriteOptions(include_header=False))
