"""One self-contained page: findings first, then figures, then tables that sort."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from lidartools.core.errors import printable
from lidartools.core.tally import Summary
from lidartools.core.version import VERSION
from lidartools.render.figures import sheet
from lidartools.render.table import Table, kind_of, page_of

_TEMPLATES = Path(__file__).parent / "templates"
_HEADINGS = {
    "description": "What the data holds",
    "distances": "How alike its scenes are",
    "scores": "What the model scores",
    "comparison": "Would more data help",
    "info": "Contents",
    "check": "Faults",
    "labels": "Labels",
}
_MOST_CELLS = 25_000


def as_html(results: list[tuple[str, Summary]], title: str = "LiDAR data report") -> str:
    """Each result comes with its name, which is shown if its kind alone does not tell it."""
    kinds = [kind_of(summary) for _, summary in results]
    sections = [
        _section(summary, _HEADINGS[kind] + (f": {name}" if kinds.count(kind) > 1 else ""))
        for (name, summary), kind in zip(results, kinds, strict=True)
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


def _section(summary: Summary, heading: str) -> dict[str, Any]:
    page = page_of(summary)
    figures = [
        {"panel": panel, "data": base64.b64encode(sheet.save([panel], "svg")).decode()}
        for panel in sheet.panels_of(summary)
    ]
    return {
        "heading": heading,
        "page": page,
        "figures": figures,
        "tables": list(map(_table, page.tables)),
    }


def _table(table: Table) -> dict[str, Any]:
    table = table.without_bars()
    fits = len(table.rows) * len(table.columns) <= _MOST_CELLS
    rows = [
        [
            {
                "text": text,
                "value": value if isinstance(value, int | float) else None,
                "number": style != "text",
            }
            for value, text, (_, style) in zip(row, table.cells(row), table.columns, strict=True)
        ]
        for row in (table.rows if fits else ())
    ]
    note = table.note if fits else "Too large for a page. Save the result as .csv or .json."
    return {"title": table.title, "columns": table.columns, "rows": rows, "note": note}
