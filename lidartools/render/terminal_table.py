"""A table for a terminal. One that is too wide goes on below, with its first column repeated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from lidartools.core.errors import printable
from lidartools.render.names import shortened
from lidartools.render.table import Entry, Style, Table

STAR = "*"
_BAR = 12
_GAP = 2
_LONGEST_TEXT = 44
_LONGEST_NAME = 28
_LONGEST_WORD = 24
#: A last column of text is folded into the room that is left, if there is this much.
_LEAST_ROOM = 16


@dataclass(frozen=True)
class _Column:
    style: Style
    #: The lines of its heading.
    heading: list[str]
    cells: list[str]
    best: list[bool]
    width: int

    def aligned(self, text: str) -> str:
        padding = " " * (self.width - cell_len(text))
        return text + padding if self.style in ("text", "bar") else padding + text


def short_words(tables: list[Table]) -> dict[str, str]:
    """Short forms of long names, which are distinct across all of a page's tables."""
    texts = {name for table in tables for name, _ in table.columns}
    for table in tables:
        texts.update(cell for row in table.rows for cell in row if isinstance(cell, str))
    return shortened((word for text in texts for word in printable(text).split()), _LONGEST_WORD)


def table_lines(console: Console, table: Table, cut: dict[str, str]) -> Iterator[Text]:
    """`cut` has the short forms of words, which a table of two columns has no need of."""
    columns = _columns(table, cut if len(table.columns) > 2 else {})
    gap = _GAP
    if _total_width(columns, gap) > console.width:
        gap = 1
    if _total_width(columns, gap) > console.width:
        columns = _narrowed(columns, console.width)
    if table.is_wide:
        gap = _GAP
    for number, group in enumerate(_groups(columns, gap, console.width)):
        if number:
            yield Text()
        yield from _heading_lines(console, group, gap)
        for row in range(len(columns[0].cells)):
            yield from _row_lines(console, group, row, gap)


def _columns(table: Table, cut: dict[str, str]) -> list[_Column]:
    def brief(text: str) -> str:
        return " ".join(cut.get(word, word) for word in text.split(" "))

    body, columns = table.entries(), []
    for position, (name, style) in enumerate(table.columns):
        entries = [row[position] for row in body]
        heading, cells = brief(printable(name)), list(map(brief, _cells(entries, style)))
        width = max(map(cell_len, [heading, *cells]))
        columns.append(_Column(style, [heading], cells, [each.best for each in entries], width))
    return columns


def _cells(entries: list[Entry], style: Style) -> list[str]:
    """Stars and spreads take the same room in every row, so that the numbers line up."""
    if style == "bar":
        return [_bar(entry.number) for entry in entries]
    if not any(entry.best or entry.doubt for entry in entries):
        return [entry.text for entry in entries]
    doubt_width = max(len(entry.doubt) for entry in entries)
    return [
        entry.text + (STAR if entry.best else " ") + entry.doubt.ljust(doubt_width)
        for entry in entries
    ]


def _bar(value: float | None) -> str:
    full, eighths = divmod(round((value or 0) * _BAR * 8), 8)
    return "█" * full + " ▏▎▍▌▋▊▉"[eighths].strip()


def _total_width(columns: list[_Column], gap: int) -> int:
    return sum(column.width for column in columns) + gap * (len(columns) - 1)


def _narrowed(columns: list[_Column], room: int) -> list[_Column]:
    """With headings on two lines where that saves room, and long text folded."""
    narrow = []
    for position, column in enumerate(columns):
        widest_cell = max(map(cell_len, column.cells), default=0)
        heading = column.heading if column.width == widest_cell else _in_two(column.heading[0])
        width = max(widest_cell, *map(cell_len, heading))
        longest = _LONGEST_TEXT if position else _LONGEST_NAME
        narrow.append(replace(column, heading=heading, width=min(width, longest)))
    left = room - _total_width(narrow[:-1], 1) - 1
    if narrow[-1].style == "text" and left >= _LEAST_ROOM:
        narrow[-1] = replace(narrow[-1], width=left)
    return narrow


def _in_two(heading: str) -> list[str]:
    """Broken at the space or hyphen that makes it narrowest."""
    breaks = [found.end() for found in re.finditer("(?<=.)[ -](?=.)", heading)]
    ways = [[heading], *([heading[:end].rstrip(), heading[end:]] for end in breaks)]
    return min(ways, key=lambda lines: max(map(cell_len, lines)))


def _groups(columns: list[_Column], gap: int, room: int) -> list[list[_Column]]:
    first, *rest = columns
    groups = [[first]]
    for column in rest:
        if len(groups[-1]) > 1 and _total_width([*groups[-1], column], gap) > room:
            groups.append([first])
        groups[-1].append(column)
    return groups


def _heading_lines(console: Console, group: list[_Column], gap: int) -> Iterator[Text]:
    if not any(line for column in group for line in column.heading):
        return
    headings = [
        [part for line in column.heading for part in _folded(console, line, column.width)]
        for column in group
    ]
    depth = max(map(len, headings))
    lowered = [[""] * (depth - len(lines)) + lines for lines in headings]
    for number, texts in enumerate(zip(*lowered, strict=True), 1):
        line = (" " * gap).join(map(_Column.aligned, group, texts))
        yield Text(line, "underline" if number == depth else "")


def _row_lines(console: Console, group: list[_Column], row: int, gap: int) -> Iterator[Text]:
    cells = [_folded(console, column.cells[row], column.width) for column in group]
    for depth in range(max(map(len, cells))):
        parts = []
        for column, lines in zip(group, cells, strict=True):
            style = "cyan" if column.style == "bar" else "bold" if column.best[row] else ""
            parts.append(Text(column.aligned(lines[depth] if depth < len(lines) else ""), style))
        yield Text(" " * gap).join(parts)


def _folded(console: Console, text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console, width, overflow="fold")]
