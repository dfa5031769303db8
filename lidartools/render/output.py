"""A result in each format that it can be printed or saved in."""

import json

from lidartools.core.errors import UsageError
from lidartools.core.tally import Summary
from lidartools.render import markup
from lidartools.render.table import page_of, rows_of

PICTURES = ("png", "svg", "pdf")
FILE_FORMATS = ("json", "csv", "md", "tex", "html", *PICTURES)


def as_text(summary: Summary, format: str) -> str:
    if format == "json":
        return json.dumps(summary, indent=2, allow_nan=False) + "\n"
    if format == "csv":
        return markup.as_csv(rows_of(summary))
    if format in ("md", "tex"):
        return (markup.as_markdown if format == "md" else markup.as_latex)(page_of(summary))
    if format == "html":
        from lidartools.render.report import as_html

        return as_html([("", summary)])
    if format == "table":
        from lidartools.render.terminal import as_plain_text

        return as_plain_text(page_of(summary))
    raise UsageError("the formats are table, json, csv, md, tex and html")


def as_bytes(summary: Summary, format: str) -> bytes:
    if format in PICTURES:
        from lidartools.render.figures.sheet import draw

        return draw(summary, format)
    return as_text(summary, format).encode()
