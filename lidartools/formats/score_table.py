"""A CSV file of scores, as people type or copy it from papers."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lidartools.core.errors import DataError

_MOST_BYTES = 4 * 2**20
_NUMBER = r"\d+(?:[.,]\d*)?(?:e[-+]?\d+)?|[.,]\d+"
#: A score, perhaps with a deviation, between the marks of bold type and of footnotes.
_SCORE = re.compile(
    rf"[*_]*({_NUMBER})\s*(%)?[*_]*\s*(?:(?:±|\+/?-)\s*({_NUMBER})\s*(%)?)?[*_†‡]*", re.IGNORECASE
)
_BLANK = re.compile(r"[-\u2010-\u2015\u2212/?]*|#?n\.?/?a\.?|nan|none|null", re.IGNORECASE)


@dataclass(frozen=True)
class Typed:
    """A number as it was typed, which may be a percentage or a fraction."""

    value: float
    deviation: float | None
    has_percent_sign: bool


@dataclass(frozen=True)
class ScoreTable:
    headings: list[str]
    #: The cells under the headings, by line number.
    rows: dict[int, list[str]]


def read_score_table(path: Path, is_heading: Callable[[str], bool]) -> ScoreTable | None:
    """The table that starts at the first row with several cells and a known heading."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines(_MOST_BYTES)
            if file.read(1):
                raise DataError(f"{path} is past the limit of 4 MB for a table of scores")
        tables = [_table(lines, delimiter, is_heading) for delimiter in ",;\t"]
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise DataError(f"{path} is not a CSV file: {error}") from None
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    found = [table for table in tables if table]
    return max(found, key=lambda table: sum(map(is_heading, table.headings)), default=None)


def _table(
    lines: list[str], delimiter: str, is_heading: Callable[[str], bool]
) -> ScoreTable | None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ([" ".join(cell.split()) for cell in row] for row in reader)
    for headings in rows:
        if (
            len(headings) > 1
            and not headings[0].startswith("# ")
            and any(map(is_heading, headings))
        ):
            body = [(reader.line_num, row) for row in rows if any(row) and row != headings]
            return ScoreTable(headings, dict(body))
    return None


def as_typed(cell: str) -> Typed | None:
    """None for a blank or a dash. Raises ValueError for any other text."""
    if _BLANK.fullmatch(cell):
        return None
    found = _SCORE.fullmatch(cell)
    if not found:
        raise ValueError(cell)
    value, deviation = (text.replace(",", ".") for text in found.groups("")[::2])
    return Typed(float(value), float(deviation) if deviation else None, "%" in cell)
