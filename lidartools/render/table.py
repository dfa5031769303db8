"""Tables and sentences, before they take the form of a terminal, a page or a paper."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lidartools.core.errors import printable
from lidartools.core.excerpt import Excerpt

#: A "bar" is a share or score from 0 to 1, drawn as a length where that is possible.
#: A "percent" is a score from 0 to 1 as papers print it: 0.632 is 63.2.
Style = Literal[
    "text", "count", "share", "score", "number", "signed", "bar", "percent", "signed percent"
]
MARK = "†"
_FORMATS = {
    "count": ",.0f",
    "score": ".3f",
    "bar": ".3f",
    "signed": "+.3f",
    "number": ",.2f",
    "percent": ".1f",
    "signed percent": "+.1f",
}
#: A table with more columns has its headings turned, on a page or in a paper.
_MOST_UPRIGHT_HEADINGS = 12


@dataclass(frozen=True)
class Cell:
    """A value with more to say. Any row may hold one in place of a plain value."""

    value: Any
    #: Shown in bold, or with a star in a terminal. Each form explains its own mark.
    best: bool = False
    #: Shown after ±.
    spread: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Entry:
    """A cell as it is printed."""

    text: str
    #: Its spread or its interval.
    doubt: str = ""
    best: bool = False
    #: What it sorts by, if it is a number.
    number: float | None = None


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[tuple[str, Style]]
    rows: list[list[Any]]
    note: str = ""
    #: In a section, whether most people came for it or asked for it. Other tables wait for --all.
    main: bool = False
    #: How many of its rows a terminal prints without --all.
    first_rows: int = 40
    #: The numbers of the rows that are set apart with `MARK`, which the note should explain.
    marked: frozenset[int] = frozenset()
    #: Whether it is made to go into a paper, so that LaTeX holds it without the other tables.
    for_paper: bool = False

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > _MOST_UPRIGHT_HEADINGS

    def entries(self) -> list[list[Entry]]:
        styles = [style for _, style in self.columns]
        body = [[_entry(*pair) for pair in zip(row, styles, strict=True)] for row in self.rows]
        for number, row in enumerate(body):
            if number in self.marked:
                row[0] = replace(row[0], text=f"{row[0].text} {MARK}")
        return body

    def note_with(self, about_best: str) -> str:
        """The note, and a form's own words for its mark of the best, if any cell has that mark."""
        has_best = any(isinstance(cell, Cell) and cell.best for row in self.rows for cell in row)
        return f"{self.note} {about_best}".strip() if has_best else self.note

    def without_bars(self) -> "Table":
        kept = [i for i, (_, style) in enumerate(self.columns) if style != "bar"]
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, columns=[self.columns[i] for i in kept], rows=rows)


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
    #: Shell lines that open what its findings name.
    commands: list[str] = field(default_factory=list)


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
    def main_tables(self) -> list[Table]:
        in_sections = (table for section in self.sections for table in section.tables)
        return [*self.tables, *(table for table in in_sections if table.main)]

    @property
    def answers(self) -> list[str]:
        return [*self.findings, *(line for section in self.sections for line in section.findings)]

    @property
    def commands(self) -> list[str]:
        return [line for section in self.sections for line in section.commands]


def show(value: Any, style: Style = "text") -> str:
    if value is None:
        return "" if style in ("text", "bar") else "-"
    if style == "text" or isinstance(value, str):
        return printable(str(value))
    if style == "share":
        return "<0.01%" if 0 < value < 5e-5 else f"{value:.2%}"
    scale = 100 if style in ("percent", "signed percent") else 1
    return format(scale * value, _FORMATS[style])


def _entry(value: Any, style: Style) -> Entry:
    cell = value if isinstance(value, Cell) else Cell(value)
    doubt = ""
    if cell.spread is not None:
        doubt = "±" + show(cell.spread, style).removeprefix("+")
    elif cell.interval is not None:
        low, high = (show(end, style) for end in cell.interval)
        doubt = f"[{low}, {high}]"
    number = cell.value if isinstance(cell.value, int | float) else None
    return Entry(show(cell.value, style), doubt, cell.best, number)


def bin_name(low: float, high: float | None) -> str:
    return f"{low:g} and over" if high is None else f"{low:g} to {high:g}"
