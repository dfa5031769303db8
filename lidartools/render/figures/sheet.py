"""Panels laid out on one sheet, or one at a time, and saved."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogLocator, NullFormatter

from lidartools.core.errors import UsageError, printable
from lidartools.core.tally import Summary
from lidartools.render.figures.panel import INK, SERIES, Panel
from lidartools.render.kinds import is_empty, kind_of, page_of

COLUMN_INCHES = 5.5
#: One column of a two-column paper, and both.
_PAPER_INCHES = 3.4
_WIDE_PAPER_INCHES = 7.0
#: Smaller type needs less height than on a sheet.
_PAPER_HEIGHT_SHARE = 0.74
_PAPER_DPI = 300
_SCREEN_DPI = 150
_MOST_DECADES = 6
_CAPTION_CHARACTERS = 78
_CAPTION_LINE_INCHES = 0.16
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(SERIES)})",
    "grid.color": "#e3e5e8",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 2.8,
    "pdf.fonttype": 42,
    "svg.hashsalt": "lidartools",
}
_PAPER_STYLE = {
    "font.size": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.6,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "figure.constrained_layout.h_pad": 0.02,
    "figure.constrained_layout.w_pad": 0.02,
}
#: Without dates, so that the same result gives the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def panels_of(summary: Summary) -> list[Panel]:
    return [] if is_empty(summary) else kind_of(summary).figures(summary)


def draw(summary: Summary, format: str) -> bytes:
    """Every figure on one sheet, below a caption that says what they rest on."""
    panels = panels_of(summary)
    if not panels:
        raise UsageError(f"this result has nothing to draw. Save it as text, not as .{format}.")
    page = page_of(summary)
    return save(panels, format, [page.title, *page.notes])


def draw_for_paper(summary: Summary, name: str, format: str) -> bytes:
    """One figure at its printed size. It has no title, as the paper gives it a caption."""
    panels = {panel.name: panel for panel in panels_of(summary)}
    if name not in panels:
        raise UsageError(f"this result has no figure {name}. It has {', '.join(panels) or 'none'}.")
    panel = panels[name]
    width = _WIDE_PAPER_INCHES if panel.wide else _PAPER_INCHES
    with _style(_PAPER_STYLE):
        figure = Figure((width, panel.height * _PAPER_HEIGHT_SHARE), layout="constrained")
        _draw(panel, figure.add_subplot())
        return _as_bytes(figure, format, _PAPER_DPI)


def draw_for_report(panel: Panel) -> bytes:
    """One figure as SVG, without its title."""
    with _style():
        size = COLUMN_INCHES * (2 if panel.wide else 1), panel.height
        figure = Figure(size, layout="constrained")
        _draw(panel, figure.add_subplot())
        return _as_bytes(figure, "svg", _SCREEN_DPI)


def save(panels: list[Panel], format: str, caption: Sequence[str] = ()) -> bytes:
    """`caption` is sentences to go above the panels."""
    rows = _into_rows(panels)
    heights = [max(panel.height for panel in row) for row in rows]
    columns = 2 if len(panels) > 1 or panels[0].wide else 1
    width = _CAPTION_CHARACTERS * columns
    lines = [line for sentence in caption for line in textwrap.wrap(printable(sentence), width)]
    size = COLUMN_INCHES * columns, sum(heights) + _CAPTION_LINE_INCHES * len(lines)
    with _style():
        figure = Figure(size, layout="constrained")
        if lines:
            figure.suptitle("\n".join(lines), x=0.005, ha="left", color="#666666", fontsize=9)
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        for number, row in enumerate(rows):
            for column, panel in enumerate(row):
                place = grid[number, :] if len(row) == 1 else grid[number, column]
                axes = figure.add_subfigure(place).add_subplot()
                axes.set_title(printable(panel.title))
                _draw(panel, axes)
        return _as_bytes(figure, format, _SCREEN_DPI)


def _draw(panel: Panel, axes: Axes) -> None:
    panel.draw(axes)
    _plain_logarithms(axes)


def _as_bytes(figure: Figure, format: str, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=format, dpi=dpi, metadata=_METADATA.get(format))
    return content.getvalue()


def _into_rows(panels: list[Panel]) -> list[list[Panel]]:
    rows: list[list[Panel]] = []
    for panel in panels:
        half_full = next((row for row in rows if len(row) == 1 and not row[0].wide), None)
        if half_full and not panel.wide:
            half_full.append(panel)
        else:
            rows.append([panel])
    return rows


def _plain_logarithms(axes: Axes) -> None:
    """Matplotlib writes powers of ten as mathematics, which is off so that names stay text."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip("."))
            axis.set_minor_formatter(NullFormatter())
    # Written out, the numbers are wider than Matplotlib allows for.
    if isinstance(locator := axes.xaxis.get_major_locator(), LogLocator):
        locator.set_params(numticks=_MOST_DECADES)


@contextmanager
def _style(changes: dict[str, Any] | None = None) -> Iterator[None]:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    settings: dict[Any, Any] = _STYLE | (changes or {})
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
