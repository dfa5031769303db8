"""Tables for a terminal. One that is too wide goes on below, with its first column repeated."""

import io
import sys
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from lidartools.core.errors import printable
from lidartools.render.names import shortened
from lidartools.render.table import Page, Style, Table, show

WIDTH = 80
_BAR = 12
_GAP = 2
_LONGEST_TEXT = 44
_LONGEST_NAME = 28
_LONGEST_WORD = 24
_MOST_OPTIONAL_ROWS = 24
_MOST_ROWS = 60


def print_page(page: Page) -> None:
    if not sys.stdout.isatty():
        sys.stdout.write(as_plain_text(page))
        return
    _print(Console(highlight=False), page)


def as_plain_text(page: Page) -> str:
    text = io.StringIO()
    _print(Console(file=text, width=WIDTH, color_system=None, force_jupyter=False), page)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _print(console: Console, page: Page) -> None:
    def say(line: str, style: str = "", hanging: str = "") -> None:
        wrapped = Text(printable(line), style).wrap(console, console.width - len(hanging))
        for number, part in enumerate(wrapped):
            console.print(Text(" " * len(hanging) if number else hanging) + part, soft_wrap=True)

    say(page.title, "bold")
    for note in page.notes:
        say(note, "dim")
    for table in page.all_tables:
        console.print()
        say(table.title, "bold")
        if table.optional and len(table.rows) > _MOST_OPTIONAL_ROWS:
            say("Too large to show here; --format csv or json has it.", "dim")
            continue
        console.print(Text("\n").join(_lines(console, table)), soft_wrap=True)
        if len(table.rows) > _MOST_ROWS:
            say(
                f"And {len(table.rows) - _MOST_ROWS:,} more; --format md, csv or json has all.",
                "dim",
            )
        if table.note:
            say(table.note, "dim")
    if page.snippet:
        console.print()
        console.print(Text("\n".join(map(printable, page.snippet.splitlines()))), soft_wrap=True)
    if page.answers:
        console.print()
    for finding in [*page.answers, *page.remarks]:
        say(finding, hanging="- ")


def _lines(console: Console, table: Table) -> Iterator[Text]:
    styles = [style for _, style in table.columns]
    head = [printable(name) for name, _ in table.columns]
    body = [list(map(_cell, row, styles)) for row in table.rows[:_MOST_ROWS]]
    if len(styles) > 2:
        cut = shortened(
            (word for row in body for cell in row for word in cell.split()), _LONGEST_WORD
        )
        body = [[" ".join(cut.get(w, w) for w in cell.split(" ")) for cell in row] for row in body]
    widths = [max(map(cell_len, column)) for column in zip(head, *body, strict=True)]
    gap = _GAP if sum(widths) + _GAP * (len(widths) - 1) <= console.width else 1
    if sum(widths) + len(widths) - 1 > console.width:
        widths = [
            min(width, _LONGEST_TEXT if i else _LONGEST_NAME) for i, width in enumerate(widths)
        ]
        if (
            styles[-1] == "text"
            and (rest := console.width - sum(widths[:-1]) - len(widths) + 1) > 15
        ):
            widths[-1] = rest

    for number, group in enumerate(_column_groups(widths, gap, console.width)):
        if number:
            yield Text()
        for row in [head, *body] if any(head) else body:
            cells = [_fit(console, row[i], widths[i]) for i in group]
            for depth in range(max(map(len, cells))):
                line = Text(style="underline" if row is head else "")
                for i, cell in zip(group, cells, strict=True):
                    text = cell[depth] if depth < len(cell) else ""
                    padding = " " * (widths[i] - cell_len(text))
                    if i > 0:
                        line.append(" " * gap)
                    aligned = text + padding if styles[i] in ("text", "bar") else padding + text
                    line.append(aligned, "cyan" if styles[i] == "bar" else "")
                yield line


def _cell(value: Any, style: Style) -> str:
    return _bar(value) if style == "bar" else show(value, style)


def _fit(console: Console, text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console, width, overflow="fold")]


def _column_groups(widths: list[int], gap: int, room: int) -> list[list[int]]:
    groups = [[0]]
    for i in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[j] + gap for j in groups[-1]) + widths[i] > room:
            groups.append([0])
        groups[-1].append(i)
    return groups


def _bar(value: float | None) -> str:
    full, eighths = divmod(round((value or 0) * _BAR * 8), 8)
    return "█" * full + " ▏▎▍▌▋▊▉"[eighths].strip()
