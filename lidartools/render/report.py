"""One self-contained page: a screen of summary, then each finding with its figure and table."""

import base64
import hashlib
from pathlib import Path

import jinja2

from lidartools.core.errors import printable
from lidartools.core.version import VERSION
from lidartools.render.figures.panel import Panel
from lidartools.render.figures.sheet import draw_for_report
from lidartools.render.outline import Reported, caveats_of, chapters_of

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_CELLS = 25_000
#: The summary shares this many findings among the results, so that it stays about one screen.
_SUMMARY_FINDINGS = 15


def as_html(results: list[Reported], title: str = "LiDAR data report") -> str:
    chapters = chapters_of(results)
    scripts = [(_TEMPLATES / "report.js").read_text("utf-8")]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, picture=_picture)
    environment.globals["most_cells"] = _MOST_CELLS
    return environment.get_template("report.html").render(
        title=title,
        chapters=chapters,
        caveats=caveats_of(chapters),
        findings_each=max(_SUMMARY_FINDINGS // max(len(chapters), 1), 1),
        version=VERSION,
        scripts=scripts,
        script_hashes=" ".join(map(_allowed, scripts)),
    )


def _picture(panel: Panel) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(draw_for_report(panel)).decode()


def _allowed(script: str) -> str:
    """The page's policy lets only its own scripts run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
