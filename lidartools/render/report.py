"""One self-contained page: findings first, then figures, then tables that sort."""

import base64
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from lidartools.core.errors import printable
from lidartools.core.tally import Summary
from lidartools.core.version import VERSION
from lidartools.render.figures import sheet
from lidartools.render.kinds import is_empty, kind_of, page_of
from lidartools.render.table import Table

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_CELLS = 25_000


def as_html(results: list[tuple[str, Summary]], title: str = "LiDAR data report") -> str:
    """Each result comes with its name, which is shown if its kind alone does not tell it."""
    headings = [kind_of(summary).heading for _, summary in results]
    summaries = [summary for _, summary in results]
    sections = [
        _section(
            summary, f"{heading}: {name}" if headings.count(heading) > 1 else heading, summaries
        )
        for (name, summary), heading in zip(results, headings, strict=True)
    ]
    script = (_TEMPLATES / "sort.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template("report.html").render(
        title=title,
        sections=sections,
        version=VERSION,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _section(summary: Summary, heading: str, everything: list[Summary]) -> dict[str, Any]:
    page, kind = page_of(summary), kind_of(summary)
    if not is_empty(summary):
        alike = [other for other in everything if kind_of(other) is kind and not is_empty(other)]
        page = replace(page, findings=[*kind.beside(summary, alike), *page.findings])
    figures = [
        {"panel": panel, "data": base64.b64encode(sheet.save([panel], "svg")).decode()}
        for panel in sheet.panels_of(summary)
    ]
    return {
        "heading": heading,
        "page": page,
        "figures": figures,
        "tables": list(map(_table, page.all_tables)),
    }


def _table(table: Table) -> dict[str, Any]:
    table = table.without_bars()
    fits = len(table.rows) * len(table.columns) <= _MOST_CELLS
    rows = [
        [
            {
                "text": f"{entry.text} {entry.doubt}".strip(),
                "value": entry.number,
                "number": style != "text",
            }
            for entry, (_, style) in zip(row, table.columns, strict=True)
        ]
        for row in (table.entries() if fits else ())
    ]
    note = table.note if fits else "Too large for a page. Save the result as .csv or .json."
    return {"title": table.title, "columns": table.columns, "rows": rows, "note": note}
