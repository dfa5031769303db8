"""Rows from papers, fitted to the classes and test sets of a comparison."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from statistics import fmean

from lidartools.core.errors import DataError, listed
from lidartools.formats.score_table import ScoreTable, Typed, as_typed, read_score_table
from lidartools.ops.compare.shape import Comparison, PublishedRow

#: What papers call each metric, in small letters and without spaces or signs.
_METRICS = {
    "miou": ("miou", "meaniou", "mean", "avgiou", "averageiou", "iou"),
    "miou_present": ("mioupresent",),
    "accuracy": ("accuracy", "acc", "oa", "oacc", "allacc", "overallaccuracy"),
    "mean_accuracy": ("meanaccuracy", "macc", "meanacc", "meanclassaccuracy"),
    "fwiou": ("fwiou", "frequencyweightediou"),
}
_MODEL = ("model", "models", "modelname", "method", "methods", "approach", "network", "name")
_TEST = ("test", "testset", "split", "set")
#: A mean of rounded scores is within this of the rounded mean.
_ROUNDING = 0.005
#: The key of the overall score, among those of the classes.
_OVERALL = ""


def with_published(summary: Comparison, path: Path) -> Comparison:
    classes, metric = summary["classes"], summary["metric"]
    known = {*_METRICS[metric], *map(_key, classes), *_MODEL}
    table = read_score_table(path, lambda heading: _key(heading) in known)
    columns = _score_columns(path, table.headings, classes, metric) if table else {}
    if not table or not columns:
        raise DataError(
            f"{path} has no heading that names a score. Give it a row for each model, under "
            f"headings such as: model,{metric},{','.join(classes[:2])}"
        )
    rows = list(_Rows(path, table, columns, summary))
    if not rows:
        raise DataError(f"{path} has no scores under its headings")
    used = {*columns.values(), *_name_columns(table, columns)}
    unused = [heading for i, heading in enumerate(table.headings) if heading and i not in used]
    passed_over = [f"in {path.name}, the columns {listed(unused, 12)}"] if unused else []
    return summary | {"published": rows, "passed_over": [*summary["passed_over"], *passed_over]}


@cache
def _words(name: str) -> tuple[str, ...]:
    """Without a unit, and without "IoU" beside a class's name."""
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[]\s*(in )?%\s*[)\]]", "", name.casefold()))
    of_class = [word for word in words if word != "iou"]
    is_metric = any("".join(words) in names for names in _METRICS.values())
    return tuple(words if is_metric else of_class)


def _key(name: str) -> str:
    return "".join(_words(name))


def _score_columns(
    path: Path, headings: list[str], classes: list[str], metric: str
) -> dict[str, int]:
    """The column of each class that has one, and of the overall score."""
    by_key = dict.fromkeys(_METRICS[metric], _OVERALL) | {_key(name): name for name in classes}
    reserved = {*_MODEL, *_TEST, *(name for names in _METRICS.values() for name in names)}
    columns: dict[str, int] = {}
    others: dict[int, str] = {}

    def take(name: str, column: int) -> None:
        if columns.setdefault(name, column) != column:
            raise DataError(
                f"{path}: the columns {headings[columns[name]]} and {headings[column]} both "
                f"stand for {name or metric}. Remove or rename one."
            )

    for column, heading in enumerate(headings):
        if heading in classes:
            take(heading, column)
        elif _key(heading) and _key(heading) in by_key:
            take(by_key[_key(heading)], column)
        elif _key(heading) and _key(heading) not in reserved:
            others[column] = heading
    lacking = [name for name in classes if name not in columns]
    for column, heading in others.items():
        fitting = [name for name in lacking if _is_short_for(heading, name)]
        if len(fitting) == 1:
            take(fitting[0], column)
        elif similar := fitting or get_close_matches(heading.casefold(), lacking, cutoff=0.75):
            raise DataError(
                f"{path}: is the column {heading} the class {' or '.join(similar)}? "
                "Spell it so, or else remove it."
            )
    return columns


def _is_short_for(heading: str, name: str) -> bool:
    """As "veg." is, or "o. veh.", "sign" and "cars"."""
    short, whole = _words(heading), _words(name)
    if len(_key(heading)) < 3 or _key(heading).isdecimal():
        return False
    if len(short) == len(whole) and all(map(str.startswith, whole, short)):
        return True
    return _key(heading) in (f"{_key(name)}s", *whole[-1:]) or _key(name).startswith(_key(heading))


def _name_columns(table: ScoreTable, scores: dict[str, int]) -> tuple[int | None, int | None]:
    """The columns of the model and of the test set. Unless headed so, the model's is the first."""
    free = [i for i in range(len(table.headings)) if i not in scores.values()]
    test = next((i for i in free if _key(table.headings[i]) in _TEST), None)
    headed = [i for i in free if _key(table.headings[i]) in _MODEL]
    filled = [i for i in free if any(row[i : i + 1] > [""] for row in table.rows.values())]
    return next((i for i in [*headed, *filled] if i != test), None), test


class _Rows:
    def __init__(
        self, path: Path, table: ScoreTable, columns: dict[str, int], summary: Comparison
    ) -> None:
        self._path, self._table, self._columns, self._summary = path, table, columns, summary
        self._model, self._test = _name_columns(table, columns)
        self._typed = {line: self._numbers(line, row) for line, row in table.rows.items()}
        self._in_percent = any("%" in table.headings[column] for column in columns.values())
        self._any_percentages = any(map(_are_percentages, self._typed.values()))

    def __iter__(self) -> Iterator[PublishedRow]:
        lines: dict[tuple[str, str], int] = {}
        # A line without scores is the heading of a group, or a footnote.
        for line in (line for line, numbers in self._typed.items() if numbers):
            row = self._row(line)
            if (first := lines.setdefault((row["model"], row["test"]), line)) != line:
                raise self._error(line, f"{row['model']} is also on line {first}. Rename one.")
            yield row

    def _error(self, line: int, problem: str) -> DataError:
        return DataError(f"{self._path}, line {line}: {problem}")

    def _numbers(self, line: int, cells: list[str]) -> dict[str, Typed]:
        headings = self._table.headings
        named = max(i for i, heading in enumerate(headings, 1) if heading)
        if cells[0].startswith("# ") or not any(cells[1:]):
            return {}
        if len(cells) < named or any(cells[len(headings) :]):
            raise self._error(
                line,
                f"{len(cells)} cells are under {len(headings)} headings. Give an unknown score "
                "an empty cell or a dash, and put quotes around a cell that holds a comma.",
            )
        numbers = {}
        for name, column in self._columns.items():
            try:
                typed = as_typed(cells[column])
                if typed and max(typed.value, typed.deviation or 0) > 100:
                    raise ValueError(typed)
            except ValueError:
                raise self._error(
                    line,
                    f"{headings[column]} is {cells[column]!r}. A score is like 63.1, 63.1%, "
                    "0.631 or 63.1 ± 0.4, and an unknown one is empty or a dash.",
                ) from None
            if typed:
                numbers[name] = typed
        return numbers

    def _row(self, line: int) -> PublishedRow:
        cells, numbers = self._table.rows[line], self._typed[line]
        if self._model is None or not cells[self._model]:
            raise self._error(line, "the row has no name. Give it one, in a column headed model.")
        # A rare class may well score under 1%, but no published model does so overall.
        like_the_rest = self._any_percentages and _OVERALL not in numbers
        full = 100 if self._in_percent or like_the_rest or _are_percentages(numbers) else 1
        scores = {name: round(typed.value / full, 12) for name, typed in numbers.items()}
        spreads = {n: round(t.deviation / full, 12) for n, t in numbers.items() if t.deviation}
        classes = self._summary["classes"]
        return {
            "model": cells[self._model],
            "test": self._test_of(line, "" if self._test is None else cells[self._test]),
            "mean": scores.get(_OVERALL),
            "sd": spreads.get(_OVERALL),
            "iou": {name: scores.get(name) for name in classes},
            "iou_sd": {name: spreads.get(name) for name in classes},
            "same_classes": _is_over_our_classes(scores, self._summary),
        }

    def _test_of(self, line: int, stated: str) -> str:
        ours = self._summary["tests"]
        if not stated and len(ours) > 1:
            raise self._error(
                line, f"say which test set it is of, in a column headed test: {listed(ours)}."
            )
        alike = (test for test in ours if test.casefold() == stated.casefold())
        return next(alike, stated or ours[0])


def _are_percentages(numbers: dict[str, Typed]) -> bool:
    return any(typed.value > 1 or typed.has_percent_sign for typed in numbers.values())


def _is_over_our_classes(scores: dict[str, float], summary: Comparison) -> bool:
    """A paper's mean is taken to be over all classes, unless its own row shows otherwise."""
    in_mean = summary["classes_in_mean"]
    if in_mean is None or _OVERALL not in scores:
        return True
    if in_mean and summary["metric"] != "mean_accuracy" and scores.keys() >= set(in_mean):
        return abs(fmean(scores[name] for name in in_mean) - scores[_OVERALL]) <= _ROUNDING
    return in_mean == summary["classes"]
