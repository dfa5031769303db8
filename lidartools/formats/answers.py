"""The CSV file of questions, which becomes the file of answers, perhaps through a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lidartools.core.answers import Questions
from lidartools.core.errors import DataError, listed, printable
from lidartools.core.labels import LabelSet
from lidartools.formats.dataset import read_text

COLUMNS = ("scene", "frame", "point", "x", "y", "z", "suggested", "class")
#: In the column `class`: the question was seen, and has no answer.
SKIPPED = "?"

_NEEDED = [name for name in COLUMNS if name != "suggested"]
_MOST_BYTES = 64 * 2**20
_LINES_ABOVE_HEADINGS = 30
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_IN_THOUSANDS = re.compile(r"\d{1,3}([.,]\d{3})+")
#: A coordinate that is rounded further than to a whole number proves nothing.
_MOST_ROUNDING = 0.5


class Row(NamedTuple):
    """A line whose `class` is filled in, with its names as they are spelt there."""

    line: str
    scene: str
    frame: str
    point: int
    xyz: list[float]
    #: How far rounding to the digits that were written can have moved each coordinate.
    rounding: list[float]
    answer: str


class Number(NamedTuple):
    value: Decimal
    #: Half of what its last digit is worth.
    rounding: float


def as_csv(questions: Questions, label_set: LabelSet) -> str:
    answers = [""] * len(questions)
    if questions.truth is not None:
        names = [SKIPPED, *map(as_cell, label_set.names)]
        answers = [names[number] for number in questions.truth]
    lines = map(str.__add__, open_lines(questions, label_set), answers)
    return "\n".join([",".join(COLUMNS), *lines, ""])


def open_lines(questions: Questions, label_set: LabelSet) -> list[str]:
    """Each question's line, up to where its answer goes."""
    names = ["", *map(as_cell, label_set.names)]
    lines = []
    for row in range(len(questions)):
        place = [as_cell(questions.scene[row]), as_cell(questions.frame[row])]
        numbers = [str(questions.point[row]), *map(_coordinate, questions.xyz[row])]
        lines.append(",".join([*place, *numbers, names[questions.suggested[row]], ""]))
    return lines


def as_cell(name: str) -> str:
    """With an apostrophe before what a spreadsheet would run, and in quotes if it needs them."""
    text = printable(name)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text == SKIPPED:
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text


def _coordinate(value: float) -> str:
    """The fewest digits that give a scan's float32 back, and no noise from a map's scaling."""
    single = np.float32(value)
    is_single = float(single) == value and abs(value) < 1000
    return np.format_float_positional(single if is_single else value, precision=9, trim="0")


def read_rows(path: Path) -> list[Row]:
    return [_row(line, cells) for line, cells in _records(path) if cells["class"]]


def may_hold_answers(path: Path) -> bool:
    """Whether this is a file of questions that someone has written in, however it was saved."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(2**14).replace(b"\0", b"").lower()
    if not all(word in start for word in (b"scene", b"frame", b"point")):
        return False
    try:
        return any(cells["class"] for _, cells in _records(path))
    except DataError:
        return True


def as_number(cell: str) -> Number | None:
    """A number with a decimal point or comma, and perhaps marks between its thousands."""
    text = re.sub(r"[\s'\u2019]", "", cell).replace("\u2212", "-")
    if "," in text:
        is_decimal = text.rfind(",") > text.rfind(".") and text.count(",") == 1
        text = text.replace(".", "").replace(",", ".") if is_decimal else text.replace(",", "")
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return None
    value = Decimal(text)
    return Number(value, 0.5 * 10.0 ** int(value.as_tuple().exponent))


def _records(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each line under the headings stands, and its cells by column."""
    if path.stat().st_size > _MOST_BYTES:
        raise DataError(f"{path} is past the limit of 64 MB for a file of answers")
    lines = io.StringIO(read_text(path)).readlines()
    if not lines:
        # As the shell leaves it for `ask --answers answers/ > answers/round2.csv`.
        return
    above, delimiter, headings = _find_headings(path, lines)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    done = above
    try:
        for cells in reader:
            line = f"{path}, line {done + 1}"
            done = above + reader.line_num
            cells = [cell.strip() for cell in cells]
            if not any(cells) or _as_headings(cells) == headings:
                continue
            if any("\n" in cell and cell.count(delimiter) >= len(_NEEDED) - 1 for cell in cells):
                raise DataError(f"{line}: a quotation mark is not closed")
            if len(cells) <= headings.index("z") and cells[0].startswith("#"):
                continue
            if len(cells) <= headings.index("z") or any(cells[len(headings) :]):
                raise DataError(
                    f"{line}: it has {len(cells)} cells, under {len(headings)} headings. "
                    f"Cells are divided by {delimiter!r}, and one that holds it needs quotes."
                )
            yield line, dict.fromkeys(_NEEDED, "") | dict(zip(headings, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}, line {done + 1}: {error}") from None


def _find_headings(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line of headings, its delimiter, and the headings."""
    lacking = _NEEDED
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADINGS], 1):
        for delimiter in ",;\t|":
            headings = _as_headings(line.split(delimiter))
            missing = [name for name in _NEEDED if name not in headings]
            if twice := [name for name in _NEEDED if headings.count(name) > 1]:
                raise DataError(f"{path}, line {number}: two columns are called {twice[0]}")
            if not missing:
                return number, delimiter, headings
            lacking = min(lacking, missing, key=len)
    raise DataError(
        f"{path} is not a file of answers: it has no column {listed(lacking)}. "
        f"`ask` writes a CSV file with the headings {','.join(COLUMNS)}."
    )


def _as_headings(cells: Iterable[str]) -> list[str]:
    return [cell.strip().strip('\ufeff" ').lower() for cell in cells]


def _row(line: str, cells: dict[str, str]) -> Row:
    def number(column: str, text: str) -> Number:
        if found := as_number(text):
            return found
        raise DataError(f"{line}: {column} is {cells[column]!r}, which is not a number")

    index = cells["point"]
    point = number("point", re.sub("[.,]", "", index) if _IN_THOUSANDS.fullmatch(index) else index)
    if not 0 <= point.value < 2**62 or point.value % 1:
        raise DataError(f"{line}: point is {index!r}, and must be a whole number from 0")
    axes = [number(axis, cells[axis]) for axis in "xyz"]
    xyz = [float(axis.value) for axis in axes]
    rounding = [min(axis.rounding, _MOST_ROUNDING) for axis in axes]
    return Row(
        line, cells["scene"], cells["frame"], int(point.value), xyz, rounding, cells["class"]
    )
