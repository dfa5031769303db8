"""The one or two models of a result, so that each table and figure can show them alike."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any, NamedTuple

from lidartools.core.tally import Summary
from lidartools.render.table import Style, Table

#: What results of release 0.2.0 call them.
_UNNAMED = ("this model", "the other model")
#: A table's column: its heading and style, and its values.
Column = tuple[tuple[str, Style], list[Any]]


class Model(NamedTuple):
    #: Empty if the result has one model.
    name: str
    #: Its overall scores and its breakdowns.
    scores: Summary

    def titled(self, title: str) -> str:
        return f"{title}: {self.name}" if self.name else title

    @property
    def prefix(self) -> str:
        """For the start of a sentence about it."""
        return f"{self.name}: " if self.name else ""


def models_of(summary: Summary, having: str = "iou") -> list[Model]:
    """Those that have a key. The other model may lack a breakdown that the first has."""
    if against := summary.get("against"):
        first, other = against.get("names", _UNNAMED)
        models = [Model(first, summary), Model(other, against | against["other"])]
    else:
        models = [Model("", summary)]
    return [model for model in models if having in model.scores]


def table_of_columns(title: str, columns: list[Column], note: str = "", main: bool = True) -> Table:
    body = [list(row) for row in zip(*(values for _, values in columns), strict=True)]
    return Table(title, [head for head, _ in columns], body, note, main=main)


def table_of_models(
    title: str,
    models: list[Model],
    heads: list[tuple[str, Style]],
    rows_of: Callable[[Model], list[list[Any]]],
    note: str = "",
    main: bool = True,
) -> Table:
    """The rows of each model in turns. Named models get a column, after the first."""
    if not models[0].name:
        return Table(title, heads, rows_of(models[0]), note, main=main)
    rows = [
        [row[0], model.name, *row[1:]]
        for alike in zip_longest(*map(rows_of, models))
        for model, row in zip(models, alike, strict=True)
        if row
    ]
    return Table(title, [heads[0], ("model", "text"), *heads[1:]], rows, note, main=main)
