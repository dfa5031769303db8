"""Tables and sentences, before they take the form of a terminal, a page or a paper."""

from dataclasses import dataclass, field
from typing import Any, Literal

from lidartools.core.errors import printable

#: A "bar" is a share or score from 0 to 1, drawn as a length where that is possible.
Style = Literal["text", "count", "share", "score", "number", "signed", "bar"]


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


def show(value: Any, style: Style = "text") -> str:
    if value is None:
        return "" if style in ("text", "bar") else "-"
    if style == "text" or isinstance(value, str):
        return printable(str(value))
    if style == "share":
        return "<0.01%" if 0 < value < 5e-5 else f"{value:.2%}"
    formats = {"count": ",.0f", "score": ".3f", "bar": ".3f", "signed": "+.3f", "number": ",.2f"}
    return format(value, formats[style])


def bin_name(low: float, high: float | None) -> str:
    return f"{low:g} and over" if high is None else f"{low:g} to {high:g}"
