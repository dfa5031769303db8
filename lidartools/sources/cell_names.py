"""Which names a cell can stand for, once a person has typed it or a spreadsheet has saved it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from lidartools.core.errors import printable
from lidartools.formats.sheets import as_number

#: What a spreadsheet takes for a date, and the ways in which it writes one.
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}|\d{1,2}-[a-z]{3}|[a-z]{3}-\d\d|\d\d?[-/]\d\d?")
#: A spreadsheet shows this many digits of a number, and keeps 15.
_DIGITS_SHOWN = 10
_PRECISION_KEPT = 1e-14


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[Hashable, list[str]] = defaultdict(list)
        self._dates: list[str] = []
        self._numbered: list[str] = []
        numbers = []
        for name in names:
            self._alike[_essence(printable(name))].append(name)
            if _DATE.fullmatch(name.lower()):
                self._dates.append(name)
            if number := as_number(name):
                self._numbered.append(name)
                numbers.append(float(number.value))
        self._numbers = np.array(numbers)
        self._found: dict[str, list[str]] = {}

    def meant_by(self, cell: str) -> list[str]:
        if cell not in self._found:
            self._found[cell] = self._alike.get(_essence(cell)) or self._before_rewriting(cell)
        return self._found[cell]

    def _before_rewriting(self, cell: str) -> list[str]:
        """A spreadsheet respells dates, and rounds long numbers such as timestamps."""
        if _DATE.fullmatch(cell.lower()):
            return self._dates
        number = as_number(cell)
        if not number or (len(cell) < _DIGITS_SHOWN and "e" not in cell.lower()):
            return []
        value = float(number.value)
        near = np.abs(self._numbers - value) <= number.rounding + _PRECISION_KEPT * abs(value)
        return [self._numbered[position] for position in np.flatnonzero(near)]


def _essence(text: str) -> Hashable:
    """What is left without our apostrophe, letter case, the kind of dash and leading zeros."""
    text = text.removeprefix("'").strip()
    number = as_number(text)
    return number.value if number else re.sub(r"[\s_-]+", " ", text.casefold())
