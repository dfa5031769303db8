"""Figures of a delivery: its tiles in place, and its returns."""

from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from lidartools.core.footprints import Footprint
from lidartools.core.tally import Summary
from lidartools.render.figures.ground import tile_map
from lidartools.render.figures.panel import EDGED, SERIES, Panel, numbers
from lidartools.render.results.delivery import density_words, pieces_in


def figures(summary: Summary) -> list[Panel]:
    if not (whole := summary["total"].get("ground")):
        return []
    pieces = pieces_in(summary)
    places = [Footprint(name, piece["bounds"], piece["crs"]) for name, piece in pieces.items()]
    densities = [piece["density"] for piece in pieces.values()]
    panels = tile_map("Points per square metre", "density", places, densities, _per_square_metre)
    if summary["total"]["points"] and whole["unclassified_share"]:
        shares = [piece["unclassified_share"] for piece in pieces.values()]
        panels += tile_map("Unclassified points", "unclassified", places, shares, "{:.1%}".format)
    panels = [replace(panel, draw=partial(_captioned, panel)) for panel in panels]
    if len(whole["by_return"]) > 1:
        draw = partial(_returns, whole["by_return"])
        panels.append(Panel("Points by return number", draw, 2.6, name="returns"))
    return panels


def _captioned(panel: Panel, axes: Axes) -> None:
    """In a paper a panel has no title, and a map's axes do not say what its colours show."""
    panel.draw(axes)
    if not axes.get_title("left"):
        axes.set_xlabel(panel.title)


def _per_square_metre(density: float) -> str:
    return f"{density_words(density)}/m²"


def _returns(counts: list[int], axes: Axes) -> None:
    shares, places = numbers(counts) / max(sum(counts), 1), range(1, len(counts) + 1)
    bars = axes.bar(places, shares, color=SERIES[0], **EDGED)
    labels = [f"{share:.1%}" if share >= 0.0005 else "" for share in shares]
    axes.bar_label(bars, labels, padding=2, fontsize="x-small")
    axes.set(xlabel="return number", ylabel="share of points", xticks=places)
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.margins(y=0.1)
