"""The CSV file of questions, which becomes the file of answers, perhaps through a spreadsheet."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lidartools.core.answers import Questions
from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.formats.sheets import (
    SKIPPED,
    Number,
    Sheet,
    as_cell,
    as_number,
    is_written_in,
    read_lines,
)

COLUMNS = ("scene", "frame", "point", "x", "y", "z", "suggested", "class")

_SHEET = Sheet(
    holds="answers",
    needed=tuple(name for name in COLUMNS if name != "suggested"),
    last_filled="z",
    made_by=f"`ask` writes a CSV file with the headings {','.join(COLUMNS)}.",
)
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


def _coordinate(value: float) -> str:
    """The fewest digits that give a scan's float32 back, and no noise from a map's scaling."""
    single = np.float32(value)
    is_single = float(single) == value and abs(value) < 1000
    return np.format_float_positional(single if is_single else value, precision=9, trim="0")


def read_rows(path: Path) -> list[Row]:
    return [_row(line, cells) for line, cells in read_lines(path, _SHEET) if cells["class"]]


def may_hold_answers(path: Path) -> bool:
    return is_written_in(path, (b"scene", b"frame", b"point"), _SHEET, ("class",))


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
