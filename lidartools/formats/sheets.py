"""CSV files that we write for a person to fill in, and read back, perhaps from a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from lidartools.core.errors import DataError, listed, printable
from lidartools.formats.dataset import read_text

#: In a cell that a person fills: the line was seen, and passed over.
SKIPPED = "?"

_MOST_BYTES = 64 * 2**20
_LINES_ABOVE_HEADINGS = 30
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)


class Sheet(NamedTuple):
    """One kind of such file."""

    #: What messages call its contents, such as "answers".
    holds: str
    needed: tuple[str, ...]
    #: A line may leave out its empty cells after this column.
    last_filled: str
    #: A sentence on where such a file comes from.
    made_by: str


class Number(NamedTuple):
    value: Decimal
    #: Half of what its last digit is worth.
    rounding: float


def as_cell(name: str) -> str:
    """With an apostrophe before what a spreadsheet would run, and in quotes if it needs them."""
    text = printable(name)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text == SKIPPED:
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text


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


def is_written_in(
    path: Path, marks: Iterable[bytes], sheet: Sheet, columns: tuple[str, ...]
) -> bool:
    """Whether someone may have filled in these columns, however the file was saved.

    A file is taken to be of this kind if it has all the `marks` near its start.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(2**14).replace(b"\0", b"").lower()
    if not all(word in start for word in marks):
        return False
    try:
        return any(cells.get(name) for _, cells in read_lines(path, sheet) for name in columns)
    except DataError:
        return True


def read_lines(path: Path, sheet: Sheet) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each line under the headings stands, and its cells by column."""
    if path.stat().st_size > _MOST_BYTES:
        raise DataError(f"{path} is past the limit of 64 MB for a file of {sheet.holds}")
    lines = io.StringIO(read_text(path)).readlines()
    if not lines:
        # As the shell leaves it for `ask --answers answers/ > answers/round2.csv`.
        return
    above, delimiter, headings = _find_headings(path, lines, sheet)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    done, last_filled = above, headings.index(sheet.last_filled)
    try:
        for cells in reader:
            line = f"{path}, line {done + 1}"
            done = above + reader.line_num
            cells = [cell.strip() for cell in cells]
            if not any(cells) or _as_headings(cells) == headings:
                continue
            if any(
                "\n" in cell and cell.count(delimiter) >= len(sheet.needed) - 1 for cell in cells
            ):
                raise DataError(f"{line}: a quotation mark is not closed")
            if len(cells) <= last_filled and cells[0].startswith("#"):
                continue
            if len(cells) <= last_filled or any(cells[len(headings) :]):
                raise DataError(
                    f"{line}: it has {len(cells)} cells, under {len(headings)} headings. "
                    f"Cells are divided by {delimiter!r}, and one that holds it needs quotes."
                )
            yield line, dict.fromkeys(sheet.needed, "") | dict(zip(headings, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}, line {done + 1}: {error}") from None


def _find_headings(path: Path, lines: list[str], sheet: Sheet) -> tuple[int, str, list[str]]:
    """The number of the line of headings, its delimiter, and the headings."""
    lacking = list(sheet.needed)
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADINGS], 1):
        for delimiter in ",;\t|":
            headings = _as_headings(line.split(delimiter))
            missing = [name for name in sheet.needed if name not in headings]
            if twice := [name for name in sheet.needed if headings.count(name) > 1]:
                raise DataError(f"{path}, line {number}: two columns are called {twice[0]}")
            if not missing:
                return number, delimiter, headings
            lacking = min(lacking, missing, key=len)
    raise DataError(
        f"{path} is not a file of {sheet.holds}: it has no column {listed(lacking)}. "
        f"{sheet.made_by}"
    )


def _as_headings(cells: Iterable[str]) -> list[str]:
    return [cell.strip().strip('\ufeff" ').lower() for cell in cells]
