"""The rows of delimited text, parsed by pyarrow. Only a stretch that it refuses is tidied first."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array, length
from lidartools.core.errors import DataError, log, require
from lidartools.formats.clouds.cloud import Cells
from lidartools.formats.clouds.text_head import (
    BLANKS,
    COMMENT_START,
    REMARK,
    TRUTHS,
    TextLayout,
    is_number,
    split,
)

#: The type of every column, in their order.
Types = Mapping[str, np.dtype[Any]]

_STRETCH_BYTES = 2**24
_SAMPLE_RUNS, _SAMPLE_BYTES = 8, 2**13
_COMMENTS = re.compile(rf"^[ \t]*{COMMENT_START}.*|{REMARK}".encode(), re.MULTILINE)
_COUNTS = re.compile(rb"^[0-9]+$", re.MULTILINE)


def read_rows(
    path: Path,
    table: TextLayout,
    types: Types,
    wanted: Mapping[str, Cells],
    stop: int | None = None,
) -> Iterator[dict[str, Array]]:
    """Columns of 64-bit integers are read as such, and all others as float64."""
    pyarrow = require("pyarrow", "formats", f"reading {path}")
    rows, claimed = 0, table.claimed
    yield {name: np.empty(0, _parsed_type(types[name])) for name in wanted}
    for offset, stretch in _stretches(path, table.offset, stop):
        piece = None
        if not _has_comments(stretch):
            with suppress(pyarrow.ArrowInvalid):
                piece = _parse(stretch, table, types, wanted)
        if piece is None:
            tidy = _tidy(bytes(stretch), table)
            if claimed is not None and stop is None:
                # A .pts file of several scans has a count line before each.
                claimed += sum(map(int, _COUNTS.findall(tidy)))
                tidy = _COUNTS.sub(b"", tidy)
            try:
                piece = _parse_loosely(path, tidy, table, types, wanted) if tidy.strip() else {}
            except pyarrow.ArrowInvalid as error:
                fault = _find_fault(path, offset, bytes(stretch), table, types, wanted)
                raise DataError(f"{path}, {fault}" if fault else f"{path}: {error}") from None
        if piece:
            rows += length(piece)
            yield piece
    if claimed is not None and rows != claimed:
        raise DataError(f"{path} says that it holds {claimed:,} points, but holds {rows:,}")


def sample_rows(path: Path, table: TextLayout, types: Types, names: list[str]) -> dict[str, Array]:
    """Runs of rows from all through the file, or none if they do not parse as they are."""
    pyarrow = require("pyarrow", "formats", f"reading {path}")
    size, runs = path.stat().st_size, []
    with path.open("rb") as file:
        for start in range(table.offset, size, max(size // _SAMPLE_RUNS, _SAMPLE_BYTES)):
            file.seek(start)
            lines = file.read(_SAMPLE_BYTES).split(b"\n")
            runs += lines[:-1] if start == table.offset else lines[1:-1]
    try:
        return _parse(_tidy(b"\n".join(runs), table), table, types, dict.fromkeys(names, "numbers"))
    except pyarrow.ArrowInvalid:
        return {name: np.empty(0) for name in names}


def _stretches(path: Path, offset: int, stop: int | None) -> Iterator[tuple[int, memoryview]]:
    """Runs of whole lines and where each starts, up to `stop` lines."""
    buffer = bytearray(min(_STRETCH_BYTES, path.stat().st_size + 1))
    with path.open("rb", buffering=0) as file:
        while stop != 0 and file.seek(offset) >= 0 and (size := file.readinto(buffer)):
            if size == len(buffer):
                size = buffer.rfind(b"\n") + 1 or buffer.rfind(b"\r") + 1
                if not size:
                    raise DataError(f"{path} has a line of over {_STRETCH_BYTES >> 20} MB")
            if stop is not None:
                ends = _row_ends(np.frombuffer(buffer, np.uint8, size))
                size = int(ends[stop - 1]) + 1 if stop <= len(ends) else size
                stop = max(stop - len(ends), 0)
            yield offset, memoryview(buffer)[:size]
            offset += size


def _has_comments(stretch: memoryview) -> bool:
    """A row that is commented out would parse, if its first column were not wanted."""
    return any(stretch.obj.find(mark, 0, len(stretch)) >= 0 for mark in b"#%/")  # type: ignore[attr-defined]


def _row_ends(text: Array) -> Array:
    """Where each line that is not empty ends."""
    ends = np.flatnonzero(text == ord("\n"))
    return ends[np.diff(ends, prepend=-1) > 2]


def _parsed_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=") if dtype.kind in "iu" and dtype.itemsize == 8 else np.dtype("f8")


def _parse(
    text: bytes | memoryview,
    table: TextLayout,
    types: Types,
    wanted: Mapping[str, Cells],
    blanks: tuple[str, ...] = (),
) -> dict[str, Array]:
    """A column of the type `object` is left as text."""
    import pyarrow
    from pyarrow import csv

    parsed = csv.read_csv(
        pyarrow.BufferReader(pyarrow.py_buffer(text)),
        csv.ReadOptions(column_names=list(types)),
        csv.ParseOptions(delimiter=table.delimiter),
        csv.ConvertOptions(
            include_columns=list(wanted),
            column_types={
                name: pyarrow.binary()
                if types[name].hasobject
                else pyarrow.from_numpy_dtype(_parsed_type(types[name]))
                for name in wanted
            },
            null_values=list(blanks),
            decimal_point=table.decimal,
        ),
    )
    for name, cells in wanted.items():
        if parsed[name].null_count and (
            cells == "numbers" or _parsed_type(types[name]).kind != "f"
        ):
            raise pyarrow.ArrowInvalid(f"{name} has a blank")
    return {name: parsed[name].to_numpy() for name in wanted}


def _parse_loosely(
    path: Path, text: bytes, table: TextLayout, types: Types, wanted: Mapping[str, Cells]
) -> dict[str, Array]:
    """With NaN for blanks, and for words where a column may hold anything."""
    import pyarrow

    with suppress(pyarrow.ArrowInvalid):
        return _parse(text, table, types, wanted, BLANKS)
    loose = [n for n in wanted if wanted[n] == "anything" and _parsed_type(types[n]).kind == "f"]
    piece = _parse(text, table, {**types, **dict.fromkeys(loose, np.dtype(object))}, wanted, BLANKS)
    for name in loose:
        cells = [cell.decode(errors="replace") for cell in piece[name]]
        values = {
            cell: float(cell.replace(",", "."))
            if is_number(cell, table.decimal)
            else TRUTHS.get(cell.lower())
            for cell in set(cells)
        }
        if lost := [cell for cell, value in values.items() if value is None and cell not in BLANKS]:
            log.warning("%s: words in %s, such as %r, are read as NaN", path, name, min(lost)[:40])
        piece[name] = np.array([values[cell] for cell in cells], np.float64)
    return piece


def _tidy(text: bytes, table: TextLayout) -> bytes:
    """Without comments, empty rows, padding and delimiters that end a line."""
    text = b"\n" + text.replace(b"\r", b"\n").replace(b"\x1a", b"") + b"\n"
    if b"#" in text or b"//" in text or b"%" in text:
        text = _COMMENTS.sub(b"", text)
    delimiter = table.delimiter.encode()
    if delimiter == b" ":
        text = text.replace(b"\t", b" ")
    steps = {b"  ": b" ", b" \n": b"\n", b"\n ": b"\n"}
    if delimiter != b" ":
        steps |= {b" " + delimiter: delimiter, delimiter + b" ": delimiter}
    for old, new in steps.items():
        while old in text:
            text = text.replace(old, new)
    if delimiter != b" " and (delimiter + b"\n" in text or b'""\n' in text):
        each = re.escape(delimiter)
        text = re.sub(rb'(?m)^["%s]+$' % each, b"", text)
        row = rb"(?m)^((?:[^%s\n]*%s){%d}[^%s\n]*)%s+$" % (each, each, table.width - 1, each, each)
        text = re.sub(row, rb"\1", text)
    return text


def _find_fault(
    path: Path,
    offset: int,
    text: bytes,
    table: TextLayout,
    types: Types,
    wanted: Mapping[str, Cells],
) -> str:
    """The first bad line of a stretch, in words."""
    with path.open("rb") as file:
        steps = range(0, offset, _STRETCH_BYTES)
        before = sum(file.read(min(_STRETCH_BYTES, offset - at)).count(b"\n") for at in steps)
    for number, raw in enumerate(text.splitlines(), before + 1):
        line = _tidy(raw, table).strip(b"\n").decode(errors="replace")
        if not line or (table.claimed is not None and line.isdecimal() and table.width > 1):
            continue
        cells = split(line, table.delimiter)
        if len(cells) != table.width:
            return f"line {number}: found {len(cells)} values, where rows have {table.width}"
        for (name, dtype), cell in zip(types.items(), cells, strict=True):
            said = f"line {number}: {name} is {repr(cell[:40]) if cell else 'empty'}"
            needed = wanted.get(name, "anything")
            if name in wanted and _parsed_type(dtype).kind != "f":
                if not cell.removeprefix("-").isdecimal():
                    return f"{said}, among whole numbers. Mend it, or leave it out with --drop."
            elif needed == "anything" or (needed == "numbers or blanks" and cell in BLANKS):
                continue
            elif not is_number(cell, table.decimal):
                return f"{said}, not a number"
    return ""
