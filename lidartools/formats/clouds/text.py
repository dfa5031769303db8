"""Delimited text: its columns, their types, and what an export of ours recorded beside it."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import (
    Cells,
    CloudFile,
    fields_of,
    is_double,
    library_errors,
    name_columns,
)
from lidartools.formats.clouds.facts import SIDECAR, Facts, with_facts
from lidartools.formats.clouds.text_head import TextLayout, column_types, head_lines, read_head
from lidartools.formats.clouds.text_rows import Types, read_rows, sample_rows

_PTS_COLUMNS = {4: "intensity", 6: "red green blue", 7: "intensity red green blue"}
#: From here on, float64 skips whole numbers.
_EXACT = 2**53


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
    types, whole = column_types(path, table, names)
    facts = _facts_beside(path, table, types)
    for stored in facts.others if facts else ():
        if stored.dtype in ("int64", "uint64"):
            types |= {part: np.dtype(stored.dtype) for part in stored.parts if part in types}

    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        for piece in read_rows(path, table, types, wanted):
            for name in whole.intersection(n for n in wanted if wanted[n] == "anything"):
                _check_exact(path, name, piece[name])
            yield piece

    sample = None if columns else partial(sample_rows, path, table, types)
    cloud = CloudFile(path, types, read, _bound(path, table), assumed=assumed, sample=sample)
    return [with_facts(cloud, facts)]


def _check_exact(path: Path, name: str, values: Array) -> None:
    if values.dtype.kind == "f" and ((abs(values) >= _EXACT) & (abs(values) < 2.0**64)).any():
        raise DataError(
            f"{path}: {name} starts with small whole numbers, and later has some of 16 digits or "
            f"more, which would be rounded. Move such a row to the top, or give --drop {name}."
        )


def _facts_beside(path: Path, table: TextLayout, types: Types) -> Facts | None:
    """They hold as long as the file starts with the same point, however else it was edited."""
    sidecar = path.with_name(path.name + SIDECAR)
    if not sidecar.is_file():
        return None
    with library_errors(sidecar, "JSON", TypeError):
        record = json.loads(sidecar.read_bytes())
        exported = np.array(dict(record).get("first_point") or (), float)
    facts = Facts.from_json(record, sidecar)
    if not exported.size:
        return facts
    first = {}
    if types.keys() >= set("xyz"):
        pieces = read_rows(path, table, types, dict.fromkeys("xyz", "numbers"))
        first = next((piece for piece in pieces if len(piece["x"])), {})
    found = [values[0] for values in first.values()]
    if found and np.allclose(found, exported, 1e-7, 1e-5, True):
        return facts
    if not types.keys() >= set(record.get("names", ())):
        # Another program has written a file of its own under this name.
        return None
    raise DataError(
        f"{path} no longer starts with the point that was exported, so the label set and units "
        f'in {sidecar.name} may not be its own. If they are, delete the line "first_point" '
        "there. If not, delete that file."
    )


def from_rows(
    path: Path, dtype: np.dtype[Any], count: int, offset: int, skip: int = 0
) -> CloudFile:
    """The `count` rows that follow another format's header, and `skip` other rows."""
    fields = fields_of(dtype)
    # Such formats have no spaces in their names.
    parts = {
        name: [f"{name} {i}" for i in range(kind.shape[0])] if kind.shape else [name]
        for name, kind in fields.items()
    }
    types = {part: fields[name].base for name in fields for part in parts[name]}
    with path.open("rb") as file:
        line = file.read(offset).count(b"\n") + skip + 1
        offset += sum(map(len, islice(file, skip)))
    table = TextLayout(offset, line, len(types), claimed=count)
    _bound(path, table)

    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        cells = {part: wanted[name] for name in wanted for part in parts[name]}
        for piece in read_rows(path, table, types, cells, stop=count):
            for name in wanted:
                if fields[name].shape:
                    piece[name] = np.column_stack([piece[part] for part in parts[name]])
            yield {name: _as_declared(piece[name], fields[name].base) for name in wanted}

    sample = partial(sample_rows, path, table, types)
    return CloudFile(path, fields, read, count, is_double(dtype), sample=sample)


def _as_declared(values: Array, dtype: np.dtype[Any]) -> Array:
    """Whole numbers that the header calls integers, so that packed colours keep their bits."""
    if dtype.kind == "f" or values.dtype.kind != "f":
        return values
    return (
        values.astype(np.int64) if np.isfinite(values).all() and not (values % 1).any() else values
    )


def read_ids(path: Path) -> Iterator[Array]:
    """A file of one number on each line."""
    _, offset, _ = next(head_lines(path), (1, 0, ""))
    for piece in read_rows(
        path, TextLayout(offset, 1, 1), {"id": np.dtype("f8")}, {"id": "numbers"}
    ):
        yield piece["id"]


def bare_width(path: Path) -> int | None:
    """The number of columns, if no header names them."""
    table = read_head(path)
    return None if table.header else table.width


def _bound(path: Path, table: TextLayout) -> int:
    # A row has a delimiter after each cell, and a digit in each coordinate.
    room = (path.stat().st_size - table.offset + 1) // (table.width + 3)
    binary.check_claim(path, table.claimed or 0, room)
    return room
