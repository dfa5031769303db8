"""A result in each format that it can be printed or saved in."""

import json
from collections.abc import Iterator
from typing import Any

from lidartools.core.errors import UsageError
from lidartools.core.tally import Summary, Tally
from lidartools.render import gis, latex, markup
from lidartools.render.basis import with_basis
from lidartools.render.kinds import is_empty, kind_of, page_of

PICTURES = ("png", "svg", "pdf")
FILE_FORMATS = ("json", "csv", "md", "tex", "html", *PICTURES, "yaml", *gis.FORMATS)
_encode = json.JSONEncoder(allow_nan=False).encode


def as_text(summary: Summary, tally: Tally | None, format: str, whole: bool = False) -> str:
    """`whole` adds what a terminal, or the LaTeX of a paper's table, would leave out."""
    if format == "json":
        return "".join([*_json_pieces(summary, "\n"), "\n"])
    if tally is not None and (own_form := kind_of(summary).own_forms.get(format)):
        return own_form(summary, tally)
    if format == "csv":
        rows = [] if is_empty(summary) else with_basis(kind_of(summary).rows(summary), summary)
        return markup.as_csv(rows)
    if format == "md":
        return markup.as_markdown(page_of(summary))
    if format == "tex":
        return latex.as_latex(page_of(summary), whole)
    if format == "html":
        from lidartools.render.outline import Reported
        from lidartools.render.report import as_html

        return as_html([Reported("", summary, tally)])
    if format == "table":
        from lidartools.render.terminal import as_plain_text

        return as_plain_text(page_of(summary), whole)
    raise UsageError("the formats are table, json, csv, md, tex and html")


def as_bytes(
    summary: Summary,
    tally: Tally | None,
    format: str,
    whole: bool = False,
    figure: str | None = None,
) -> bytes:
    if format in PICTURES:
        from lidartools.render.figures.sheet import draw, draw_for_paper

        if figure is None:
            return draw(summary, format)
        return draw_for_paper(summary, figure, format)
    if format in gis.FORMATS:
        return gis.as_bytes(summary, tally, format)
    if format == "yaml":
        from lidartools.render.results.sensors import as_yaml

        return as_yaml(summary).encode()
    return as_text(summary, tally, format, whole).encode()


def _json_pieces(value: Any, new_line: str) -> Iterator[str]:
    """Indented JSON, with each list of plain values on one line.

    With a line for each number, a large matrix would take ten times its size in memory.
    """
    if isinstance(value, dict) and value:
        members, brackets = [(f"{_encode(str(key))}: ", item) for key, item in value.items()], "{}"
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        members, brackets = [("", item) for item in value], "[]"
    else:
        yield _encode(value)
        return
    before, indented = brackets[0], new_line + "  "
    for key, item in members:
        yield before + indented + key
        yield from _json_pieces(item, indented)
        before = ","
    yield new_line + brackets[1]
