"""What answers and corrections have in common, when their lines are matched with a source."""

from difflib import get_close_matches
from pathlib import Path

from lidartools.core.errors import DataError, listed, plural, printable
from lidartools.core.labels import LabelSet
from lidartools.sources.cell_names import Names

WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_LINES_NAMED = 5


class ClassCells:
    """Reads the cells that name classes, and collects those that name none."""

    def __init__(self, label_set: LabelSet) -> None:
        self._label_set, self._names = label_set, Names(label_set.names)
        self._numbers = {name: number for number, name in enumerate(label_set.names, 1)}
        self._faults: list[str] = []

    def number(self, cell: str, line: str) -> int:
        """From 1, or 0 for a cell that `refuse_unknown` will refuse."""
        exact = cell.removeprefix("'")
        meant = [exact] if exact in self._numbers else self._names.meant_by(cell)
        if len(meant) == 1:
            return self._numbers[meant[0]]
        close = meant or get_close_matches(cell.lower(), self._label_set.names, 1)
        guess = f" (is it {' or '.join(close)}?)" if close else ""
        self._faults.append(f"{line}: there is no class {cell!r}{guess}")
        return 0

    def refuse_unknown(self, advice: str) -> None:
        name, names = self._label_set.name, self._label_set.names
        refuse_lines(self._faults, f"The classes of {name} are {listed(names, 40)}. {advice}")


def refuse_workbooks(files: list[Path]) -> None:
    if workbooks := [file for file in files if file.suffix.lower() in WORKBOOKS]:
        raise DataError(f"{workbooks[0]} is a workbook. Save it as {workbooks[0].stem}.csv.")


def refuse_lines(faults: list[str], advice: str) -> None:
    if faults:
        rest = len(faults) - _LINES_NAMED
        more = f", and {plural(rest, 'more line')} like them" if rest > 0 else ""
        raise DataError(printable(f"{'; '.join(faults[:_LINES_NAMED])}{more}. {advice}"))
