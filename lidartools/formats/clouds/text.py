"""Delimited text, parsed by pyarrow. Only a stretch that it refuses is tidied first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, require
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import CloudFile, fields_of, is_double, name_columns
from lidartools.formats.clouds.text_head import (
    COMMENT_START,
    REMARK,
    TextLayout,
    head_lines,
    is_number,
    read_head,
    split,
)

_STRETCH_BYTES = 2**24
_PTS_COLUMNS = {4: "intensity", 6: "red green blue", 7: "intensity red green blue"}
_COMMENTS = re.compile(rf"^[ \t]*{COMMENT_START}.*|{REMARK}".encode(), re.MULTILINE)
_COUNTS = re.compile(rb"^[0-9]+$", re.MULTILINE)


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    table = read_head(path)
    if not (columns or table.header) and path.suffix.lower() == ".pts":
        rest = _PTS_COLUMNS.get(table.width)
        columns = ("x", "y", "z", *rest.split()) if rest else ()
    if table.header and not columns and len(table.header) != table.width:
        raise DataError(
            f"{path}, line {table.line}: {table.width} values stand under {len(table.header)} "
            f"names ({listed(table.header)}). Name the columns with --columns."
        )
    names, assumed = name_columns(path, table.width, columns or table.header)
    if len(set(names)) < len(names):
        raise DataError(f"{path}: two columns have the same name. Name them with --columns.")
    bound = _bound(path, table)
    return [
        CloudFile(
            path, dict.fromkeys(names), partial(_read, path, table, names), bound, assumed=assumed
        )
    ]


def from_rows(
    path: Path, dtype: np.dtype[Any], count: int, offset: int, skip: int = 0
) -> CloudFile:
    """The `count` rows that follow another format's header, and `skip` other rows."""
    names = list(dtype.names or ())
    with path.open("rb") as file:
        line = file.read(offset).count(b"\n") + skip + 1
        offset += sum(map(len, islice(file, skip)))
    table = TextLayout(offset, line, len(names), claimed=count)
    _bound(path, table)

    def read(wanted: list[str]) -> Iterator[dict[str, Array]]:
        for piece in _read(path, table, names, wanted, stop=count):
            yield {name: _as_declared(piece[name], dtype[name]) for name in wanted}

    return CloudFile(path, fields_of(dtype), read, count, is_double(dtype))


def _as_declared(values: Array, dtype: np.dtype[Any]) -> Array:
    """Whole numbers that the header calls integers, so that packed colours keep their bits."""
    exact = dtype.kind != "f" and np.isfinite(values).all() and not (values % 1).any()
    return values.astype(np.int64) if exact else values


def read_ids(path: Path) -> Iterator[Array]:
    """A file of one number on each line."""
    first = next(head_lines(path), (1, 0, ""))
    for piece in _read(path, TextLayout(first[1], 1, 1), ["id"], ["id"]):
        yield piece["id"]


def bare_width(path: Path) -> int | None:
    """The number of columns, if no header names them."""
    table = read_head(path)
    return None if table.header else table.width


def _bound(path: Path, table: TextLayout) -> int:
    room = (path.stat().st_size - table.offset + 1) // (2 * table.width)
    binary.check_claim(path, table.claimed or 0, room)
    return room


def _read(
    path: Path, table: TextLayout, names: list[str], wanted: list[str], stop: int | None = None
) -> Iterator[dict[str, Array]]:
    pyarrow = require("pyarrow", "formats", f"reading {path}")
    rows, claimed = 0, table.claimed
    yield {name: np.empty(0) for name in wanted}
    for offset, stretch in _stretches(path, table.offset, stop):
        piece = None
        if not _has_comments(stretch):
            with suppress(pyarrow.ArrowInvalid):
                piece = _parse(stretch, table, names, wanted)
        if piece is None:
            tidy = _tidy(bytes(stretch), table)
            if claimed is not None and stop is None:
                # A .pts file of several scans has a count line before each.
                claimed += sum(map(int, _COUNTS.findall(tidy)))
                tidy = _COUNTS.sub(b"", tidy)
            try:
                piece = _parse(tidy, table, names, wanted) if tidy.strip() else {}
            except pyarrow.ArrowInvalid as error:
                fault = _find_fault(path, offset, bytes(stretch), table, names, wanted)
                raise DataError(f"{path}, {fault}" if fault else f"{path}: {error}") from None
        if piece:
            rows += len(piece[wanted[0]])
            yield piece
    if claimed is not None and rows != claimed:
        raise DataError(f"{path} says that it holds {claimed:,} points, but holds {rows:,}")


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


def _parse(
    text: bytes | memoryview, table: TextLayout, names: list[str], wanted: list[str]
) -> dict[str, Array]:
    import pyarrow
    from pyarrow import csv

    parsed = csv.read_csv(
        pyarrow.BufferReader(pyarrow.py_buffer(text)),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=table.delimiter),
        csv.ConvertOptions(
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pyarrow.float64()),
            null_values=[],
            decimal_point=table.decimal,
        ),
    )
    return {name: parsed[name].to_numpy() for name in wanted}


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
    path: Path, offset: int, text: bytes, table: TextLayout, names: list[str], wanted: list[str]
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
        for name, cell in zip(names, cells, strict=True):
            if name in wanted and not is_number(cell, table.decimal):
                return (
                    f"line {number}: {name} is {repr(cell[:40]) if cell else 'empty'}, not a number"
                )
    return ""
