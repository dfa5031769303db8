"""Tables and sentences, before they take the form of a terminal, a page or a paper."""

import importlib
from dataclasses import dataclass, field
from typing import Any, Literal

from lidartools.core.errors import DataError, printable
from lidartools.core.tally import Summary

#: A "bar" is a share or score from 0 to 1, drawn as a length where that is possible.
Style = Literal["text", "count", "share", "score", "number", "signed", "bar"]
KINDS = ("description", "distances", "scores", "info", "check", "labels", "comparison")


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[tuple[str, Style]]
    rows: list[list[Any]]
    note: str = ""
    #: Left out of the terminal when it is too large to read there.
    optional: bool = False

    def cells(self, row: list[Any]) -> list[str]:
        return [show(value, style) for value, (_, style) in zip(row, self.columns, strict=True)]

    def without_bars(self) -> "Table":
        kept = [i for i, (_, style) in enumerate(self.columns) if style != "bar"]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(self.title, [self.columns[i] for i in kept], rows, self.note)


@dataclass(frozen=True)
class Page:
    """All that is said of one result."""

    title: str
    #: Where the data came from, and what was assumed or left out.
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    #: YAML to paste into a config.
    snippet: str = ""


def kind_of(summary: Summary) -> str:
    kind = "info" if summary.get("info") else summary["kind"]
    if kind not in KINDS:
        raise DataError(
            f"a result of kind {kind} has no tables or figures. `lidartools info` shows it."
        )
    return kind


def is_empty(summary: Summary) -> bool:
    return "shard" in summary and not summary.get("total", summary).get("frames")


def page_of(summary: Summary) -> Page:
    if is_empty(summary):
        return Page(f"Shard {summary['shard']}", ["This shard holds no frames."])
    return importlib.import_module(f"lidartools.render.results.{kind_of(summary)}").page(summary)


def rows_of(summary: Summary) -> list[list[Any]]:
    """One table of plain values, headings first, for a spreadsheet."""
    if is_empty(summary):
        return []
    return importlib.import_module(f"lidartools.render.results.{kind_of(summary)}").rows(summary)


def show(value: Any, style: Style = "text") -> str:
    if value is None:
        return "" if style in ("text", "bar") else "-"
    if style == "text" or isinstance(value, str):
        return printable(str(value))
    if style == "share":
        return "<0.01%" if 0 < value < 5e-5 else f"{value:.2%}"
    formats = {"count": ",.0f", "score": ".3f", "bar": ".3f", "signed": "+.3f", "number": ",.2f"}
    return format(value, formats[style])


def source_notes(summary: Summary) -> list[str]:
    sources = summary.get("sources", ())
    notes = [f"Assumed for {s['name']}: {s['assumed']}." for s in sources if s["assumed"]]
    notes += [f"The data is synthetic ({s['name']})." for s in sources if s["synthetic"]]
    if "shard" in summary:
        notes.append(f"This is shard {summary['shard']} alone. Merge the shards for the whole.")
    return notes
