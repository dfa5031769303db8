"""Figures of what a source holds."""

from functools import partial

from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures.panel import Panel, name_ticks, rows_height


def figures(summary: Summary) -> list[Panel]:
    names = summary["raw_label_names"]
    scenes = {name: scene["points"] for name, scene in summary["by_scene"].items()}
    labels = {
        f"{key} {names.get(key) or ''}".strip(): n for key, n in summary["raw_labels"].items()
    }
    charts = [
        ("scenes", "Points in each scene", scenes),
        ("raw-labels", "Points with each raw label", labels),
    ]
    return [
        Panel(title, partial(_bars, counts), rows_height(len(counts)), name=name)
        for name, title, counts in charts
        if any(counts.values())
    ]


def _bars(counts: dict[str, int], axes: Axes) -> None:
    axes.barh(range(len(counts)), list(counts.values()))
    axes.set(xscale="log", xlabel="points")
    axes.set_xlim(left=0.8)
    name_ticks(axes, "y", list(counts))
    axes.grid(axis="x")
