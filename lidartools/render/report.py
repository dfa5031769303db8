"""One self-contained page: a screen of summary, then each finding with its figure and table."""

import base64
import hashlib
from pathlib import Path

import jinja2

from lidartools.core.errors import printable
from lidartools.core.version import VERSION
from lidartools.render.figures.panel import Panel
from lidartools.render.figures.sheet import draw_for_report
from lidartools.render.outline import Chapter, Reported, caveats_of, chapters_of
from lidartools.render.viewer.packing import Record, pack
from lidartools.render.viewer.page import embed

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_CELLS = 25_000
#: Up to three results share this many findings, so that the summary stays about one screen.
_SUMMARY_FINDINGS = 14
_MOST_CARDS = 6


def as_html(results: list[Reported], title: str = "LiDAR data report") -> str:
    chapters = chapters_of(results)
    records, first_records = _records(chapters)
    script = (_TEMPLATES / "report.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, picture=_picture)
    environment.globals.update(most_cells=_MOST_CELLS, first_records=first_records)
    return environment.get_template("report.html").render(
        title=title,
        chapters=chapters,
        caveats=caveats_of(chapters),
        most_cards=_MOST_CARDS,
        findings_each=_SUMMARY_FINDINGS // len(chapters) if len(chapters) <= 3 else 1,
        version=VERSION,
        script=script,
        script_source=_allowed(script),
        viewer=embed(records, settings={"color": "error", "beside": True}) if records else None,
    )


def _records(chapters: list[Chapter]) -> tuple[list[Record], dict[str, int]]:
    """Every excerpt for the viewer, and by each section's anchor the number of its first."""
    records: list[Record] = []
    firsts = {}
    for chapter in chapters:
        if chapter.result.tally is None:
            continue
        classes = [(c.name, c.color) for c in chapter.result.tally.header.label_set.classes]
        for part in chapter.parts:
            firsts[part.anchor] = len(records)
            records += [pack(excerpt, classes) for excerpt in part.section.excerpts]
    return records, firsts


def _picture(panel: Panel) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(draw_for_report(panel)).decode()


def _allowed(script: str) -> str:
    """The page's policy lets only its own scripts run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
