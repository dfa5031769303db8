"""Tables and sentences, before they take the form of a terminal, a page or a paper."""

from dataclasses import dataclass, field
from typing import Any, Literal

from lidartools.core.errors import printable
from lidartools.core.excerpt import Excerpt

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
    #: In a section, whether most people came for it or asked for it. Other tables wait for --all.
    main: bool = False

    def cells(self, row: list[Any]) -> list[str]:
        return [show(value, style) for value, (_, style) in zip(row, self.columns, strict=True)]

    def without_bars(self) -> "Table":
        kept = [i for i, (_, style) in enumerate(self.columns) if style != "bar"]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(self.title, [self.columns[i] for i in kept], rows, self.note)


@dataclass(frozen=True)
class Section:
    """One subject: what was found, with the figures and tables that show it."""

    title: str
    #: The answers, which are also said at the top of the page.
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    #: The names of its panels. One that the result does not have is passed over.
    figures: list[str] = field(default_factory=list)
    #: Lesser findings, which are said only here.
    remarks: list[str] = field(default_factory=list)
    #: Places that a page shows in 3D.
    excerpts: list[Excerpt] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    """All that is said of one result. A short one needs only `findings` and `tables`."""

    title: str
    #: Where the data came from, and what was assumed or left out.
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    #: YAML to paste into a config.
    snippet: str = ""
    sections: list[Section] = field(default_factory=list)

    @property
    def all_tables(self) -> list[Table]:
        return [*self.tables, *(table for section in self.sections for table in section.tables)]

    @property
    def answers(self) -> list[str]:
        return [*self.findings, *(line for section in self.sections for line in section.findings)]

    @property
    def remarks(self) -> list[str]:
        return [line for section in self.sections for line in section.remarks]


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
