"""Finding, in the first lines of delimited text, where the points start and how they are laid."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import NoPointsError
from lidartools.formats.clouds.fields import USUAL, bare_name, names_axes

_HEAD_LINES = 10_000
#: What starts a comment line. A spreadsheet's #N/A or #REF! is a bad value, not a comment.
COMMENT_START = r"(#(?!N/A|[A-Z/0]+[!?])#*|//|%)"
_COMMENT = re.compile(rf"\s*{COMMENT_START}")
REMARK = rf'[ \t](?!%){COMMENT_START}[^",;\n]*$'
#: Delimiter and decimal mark, in the order that they are tried. A space is any run of blanks.
_DIALECTS = ((";", "."), (";", ","), ("\t", "."), (",", "."), ("\t", ","), (" ", "."), (" ", ","))
#: How people and programs write that a cell has no value.
BLANKS = ("", "NA", "N/A", "#N/A", "n/a", "null", "NULL", "None")
TRUTHS = {"true": 1.0, "false": 0.0}
_TYPED_ROWS = 200
_KNOWN = {name for names in USUAL.values() for name in names.split()}
#: Names whose columns are numbers, whatever the rows hold.
_MEASURED = {"x", "y", "z", "intensity", "red", "green", "blue", "label", "prediction"}


@dataclass(frozen=True)
class TextLayout:
    #: Where the first row starts, in bytes and in lines.
    offset: int
    line: int
    width: int
    delimiter: str = " "
    decimal: str = "."
    header: tuple[str, ...] = ()
    #: The number of rows that a count line promises.
    claimed: int | None = None


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_number(cell: str, decimal: str = ".") -> bool:
    # Python would read 1_200, and 1.200 among decimal commas is no fraction.
    if "_" in cell or ("," if decimal == "." else ".") in cell:
        return False
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def read_head(path: Path) -> TextLayout:
    above: list[str] = []
    claimed = None
    for number, offset, line in head_lines(path):
        bare = line.strip(' \t\r\n,;"')
        if _COMMENT.match(line):
            above.append(_COMMENT.sub("", line, count=1))
        elif bare.isascii() and bare.isdecimal():
            claimed = int(bare)
        elif dialect := _dialect(row := re.sub(REMARK, "", line)):
            delimiter, decimal = dialect
            cells = split(row, delimiter)
            header = _header(above, delimiter, len(cells))
            while len(cells) > len(header) and not cells[-1]:
                cells.pop()
            return TextLayout(offset, number, len(cells), delimiter, decimal, header, claimed)
        elif bare:
            above.append(line)
    raise NoPointsError(f"{path} has no line of three or more numbers, so it holds no points")


def column_types(
    path: Path, table: TextLayout, names: list[str]
) -> tuple[dict[str, np.dtype[Any]], set[str]]:
    """Each column's type by its first rows, and the columns that have whole numbers there.

    A later row may hold a fraction or a blank, so numbers are float64 unless it would round them.
    """
    types: dict[str, np.dtype[Any]] = dict.fromkeys(names, np.dtype(np.float64))
    whole: set[str] = set()
    if all(bare_name(name) in _MEASURED for name in names):
        return types, whole
    lines = [
        line for _, _, line in islice(head_lines(path), table.line - 1, table.line + _TYPED_ROWS)
    ]
    rows = [
        split(re.sub(REMARK, "", line), table.delimiter)
        for line in lines
        if not _COMMENT.match(line)
    ]
    rows = [row for row in rows if len(row) >= table.width and any(row)]
    for number, name in enumerate(names):
        cells = {row[number] for row in rows}
        filled = cells - set(BLANKS)
        if not all(is_number(cell, table.decimal) or cell.lower() in TRUTHS for cell in filled):
            types[name] = np.dtype(str)
        elif filled and all(re.fullmatch(r"-?[0-9]{1,40}", cell) for cell in filled):
            whole.add(name)
            types[name] = _whole_type([int(cell) for cell in filled], blanks=filled != cells)
    return types, whole


def _whole_type(numbers: list[int], blanks: bool) -> np.dtype[Any]:
    low, high = min(numbers), max(numbers)
    if max(-low, high) < 2**53:
        return np.dtype(np.float64)
    for kind in (np.int64, np.uint64):
        if not blanks and np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
            return np.dtype(kind)
    return np.dtype(str)


def head_lines(path: Path) -> Iterator[tuple[int, int, str]]:
    """Each line's number, offset and text."""
    offset = 0
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(
            islice(iter(lambda: file.readline(2**16), ""), _HEAD_LINES), 1
        ):
            if "\0" in line:
                raise DataError(f"{path} is not UTF-8 text. If it is UTF-16, save it as UTF-8.")
            mark = 3 * line.startswith("\ufeff")
            yield number, offset + mark, line.removeprefix("\ufeff")
            offset += len(line.encode(errors="surrogateescape"))


def _dialect(line: str) -> tuple[str, str] | None:
    """How to read a line as a row of points, if most of it is numbers."""
    best, most = None, (False, 0)
    for delimiter, decimal in _DIALECTS:
        cells = split(line, delimiter)
        filled = [cell for cell in cells if cell]
        numbers = sum(is_number(cell, decimal) for cell in filled)
        # Two numbers of three are a damaged row, which must not pass for a title.
        plausible = len(cells) >= 3 and numbers >= 2 and (2 * numbers > len(filled) or numbers >= 3)
        if delimiter == " " and 2 * numbers < len(filled):
            plausible = False
        # A reading in which every cell is a number beats any in which some are not.
        score = numbers == len(filled), numbers
        if plausible and score > most:
            best, most = (delimiter, decimal), score
    return best


def _header(above: list[str], delimiter: str, width: int) -> tuple[str, ...]:
    """The nearest line above the rows that names their columns."""
    readings = [
        _names(line, separator) for line in reversed(above) for separator in (delimiter, ",", " ")
    ]
    for names in readings:
        if names_axes(names):
            return names
    for names in readings:
        if len(names) == width and _KNOWN.intersection(map(bare_name, names)):
            return names
    return ()


def _names(line: str, separator: str) -> tuple[str, ...]:
    names = split(re.sub(r" +(?=[(\[])", "", line) if separator == " " else line, separator)
    while names and not names[-1]:
        names.pop()
    return tuple(name or f"_{i}" for i, name in enumerate(names))
