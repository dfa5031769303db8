"""CSV and Markdown. In each, the user's names stay text."""

import csv
import io
import re
from typing import Any

from lidartools.core.errors import printable
from lidartools.render.table import Entry, Page, Table

_MARKDOWN = re.compile(r"[\\`*_\[\]|~$#!]|(?<=:)/|(?<=www)\.|@")


def as_csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_markdown(page: Page) -> str:
    """The whole page: its answers, what they rest on, and then each section."""
    blocks = [f"## {_markdown(page.title)}", _bullets(page.answers)]
    blocks += [f"```sh\n{printable(command)}\n```" for command in page.commands]
    blocks.append(" ".join(map(_markdown, page.notes)))
    for table in page.tables:
        blocks += [f"### {_markdown(table.title)}", *_table(table)]
    for section in page.sections:
        if section.remarks or section.tables:
            blocks += [f"### {_markdown(section.title)}", _bullets(section.remarks)]
        for table in section.tables:
            if table.title != section.title:
                blocks.append(f"#### {_markdown(table.title)}")
            blocks += _table(table)
    if page.snippet:
        indented = "\n".join(f"    {line}" for line in page.snippet.splitlines())
        blocks += ["### For a training config", indented]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {_markdown(line)}" for line in lines)


def _table(table: Table) -> list[str]:
    table = table.without_bars()
    lines = [
        [_markdown(name) for name, _ in table.columns],
        ["---" if style == "text" else "---:" for _, style in table.columns],
        *(list(map(_cell, row)) for row in table.entries()),
    ]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return [body, _markdown(table.note_with("The best is in bold."))]


def _cell(entry: Entry) -> str:
    text = f"**{_markdown(entry.text)}**" if entry.best else _markdown(entry.text)
    return f"{text} {_markdown(entry.doubt)}" if entry.doubt else text
