"""A page for a terminal: the answers first, and the rest on request."""

import io
import sys
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from lidartools.core.errors import printable
from lidartools.render.table import Page, Section, Table
from lidartools.render.terminal_table import STAR, short_words, table_lines

WIDTH = 80
_CONFIG = "For a training config"


def print_page(page: Page, whole: bool = False) -> None:
    if not sys.stdout.isatty():
        sys.stdout.write(as_plain_text(page, whole))
        return
    _print(Console(highlight=False), page, whole)


def as_plain_text(page: Page, whole: bool = False) -> str:
    text = io.StringIO()
    _print(Console(file=text, width=WIDTH, color_system=None, force_jupyter=False), page, whole)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _print(console: Console, page: Page, whole: bool) -> None:
    _say(console, page.title, "bold")
    _print_answers(console, page)
    cut = short_words(page.all_tables)
    if whole:
        _print_everything(console, page, cut)
        closing = page.notes
    else:
        for table in page.main_tables:
            _print_table(console, table, cut, table.first_rows)
        closing = [*page.notes, *_what_all_adds(page, console.width)]
    if closing:
        console.print()
    for note in closing:
        _say(console, note, "dim")


def _print_answers(console: Console, page: Page) -> None:
    if page.answers:
        console.print()
    for section in [Section("", page.findings), *page.sections]:
        for finding in section.findings:
            _say(console, finding, hanging="- ")
        # Unwrapped, so that it can be copied.
        for command in section.commands:
            console.print(Text(f"    {printable(command)}", "cyan"), soft_wrap=True)


def _print_everything(console: Console, page: Page, cut: dict[str, str]) -> None:
    for table in page.tables:
        _print_table(console, table, cut)
    for section in page.sections:
        if section.remarks or section.tables:
            _heading(console, section.title)
            _list(console, section.remarks)
            for table in section.tables:
                _print_table(console, table, cut, titled=table.title != section.title)
    if page.snippet:
        _heading(console, _CONFIG)
        console.print(Text("\n".join(map(printable, page.snippet.splitlines()))), soft_wrap=True)


def _what_all_adds(page: Page, room: int) -> list[str]:
    """One line that names the subjects with more to show, if there are any."""
    subjects = [
        section.title
        for section in page.sections
        if section.remarks or not all(table.main for table in section.tables)
    ]
    if page.snippet:
        subjects.append("config values")
    names = list(dict.fromkeys(map(_in_a_sentence, subjects)))
    for count in range(len(names), 0, -1):
        rest = f" and {len(names) - count} more" if count < len(names) else ""
        line = f"--all adds: {', '.join(names[:count])}{rest}."
        if len(line) <= room or count == 1:
            return [line]
    return []


def _in_a_sentence(title: str) -> str:
    """Without its capital, unless it starts with a word such as IoU."""
    first_word = title.partition(" ")[0]
    return title[0].lower() + title[1:] if first_word.istitle() else title


def _print_table(
    console: Console,
    table: Table,
    cut: dict[str, str],
    most_rows: int | None = None,
    titled: bool = True,
) -> None:
    console.print()
    if titled:
        _say(console, table.title, "bold")
    lines = table_lines(console, replace(table, rows=table.rows[:most_rows]), cut)
    console.print(Text("\n").join(lines), soft_wrap=True)
    if most_rows and len(table.rows) > most_rows:
        _say(console, f"And {len(table.rows) - most_rows:,} more, which --all prints.", "dim")
    if note := table.note_with(f"{STAR} marks the best."):
        _say(console, note, "dim")


def _heading(console: Console, title: str) -> None:
    console.print()
    _say(console, f"== {title} ==", "bold cyan")


def _list(console: Console, lines: list[str]) -> None:
    if lines:
        console.print()
    for line in lines:
        _say(console, line, hanging="- ")


def _say(console: Console, line: str, style: str = "", hanging: str = "") -> None:
    wrapped = Text(printable(line), style).wrap(console, console.width - len(hanging))
    for number, part in enumerate(wrapped):
        console.print(Text(" " * len(hanging) if number else hanging) + part, soft_wrap=True)
