"""CSV, Markdown and LaTeX. In each, the user's names stay text."""

import csv
import io
import re
from typing import Any

from lidartools.core.errors import printable
from lidartools.render.table import Page, Table

_MARKDOWN = re.compile(r"[\\`*_\[\]|~$#!]|(?<=:)/|(?<=www)\.|@")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
}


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
    bullets = "\n".join(f"- {_markdown(line)}" for line in [*page.notes, *page.answers])
    blocks = [f"## {_markdown(page.title)}", bullets]
    for table in map(Table.without_bars, page.all_tables):
        lines = [
            [_markdown(name) for name, _ in table.columns],
            ["---" if style == "text" else "---:" for _, style in table.columns],
            *(list(map(_markdown, table.cells(row))) for row in table.rows),
        ]
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        blocks += [f"### {_markdown(table.title)}", body, _markdown(table.note)]
    blocks.append("\n".join(f"    {line}" for line in page.snippet.splitlines()))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)


def as_latex(page: Page) -> str:
    """Tables that need no package, after a paragraph that says what they rest on."""
    lines = [f"% {_latex(line)}" for line in [page.title, *page.answers]]
    if page.notes:
        lines += [*map(_latex, page.notes), ""]
    for table in map(Table.without_bars, page.all_tables):
        alignment = "".join("l" if style == "text" else "r" for _, style in table.columns)
        head, *body = (
            " & ".join(map(_latex, cells)) + r" \\"
            for cells in [[name for name, _ in table.columns], *map(table.cells, table.rows)]
        )
        caption = _latex(f"{table.title}. {table.note}".strip())
        lines += [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{caption}}}"]
        lines += [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            head,
            r"\hline",
            *body,
            r"\hline",
        ]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines) + "\n"
