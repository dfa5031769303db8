"""Figures of calibration."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures.panel import (
    INK,
    SERIES,
    Panel,
    curve_style,
    name_ticks,
    numbers,
    rows_height,
    short_names,
)
from lidartools.render.figures.score_grid import legend_above, most_supported
from lidartools.render.results.calibration import calibrated_models, reliabilities
from lidartools.render.results.score_findings import LITTLE_SUPPORT
from lidartools.render.table import show

#: The calibration of each model, by the start of its entry in a legend.
_Models = dict[str, Summary]
_GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.8, "linestyle": ":", "zorder": 1}


def figures(summary: Summary) -> list[Panel]:
    if not (models := calibrated_models(summary)):
        return []
    first = models[0].scores["calibration"]
    called = short_names(model.name for model in models)
    each = {f"{called[m.name]}: " if m.name else "": m.scores["calibration"] for m in models}
    classes = most_supported({name: part["points"] for name, part in first["by_class"].items()})
    height = rows_height(len(classes)) + 0.3
    panels = [
        Panel("Reliability", partial(_reliability, each), 4, name="reliability"),
        Panel("Errors at low confidence", partial(_detection, each), 4, name="error-detection"),
        Panel(
            "Calibration by class",
            partial(_by_class, each, classes),
            height,
            name="calibration-classes",
        ),
    ]
    if "by_range" in first:
        draw = partial(_by_range, each)
        panels.append(Panel("Calibration by range", draw, 3.5, name="calibration-range"))
    return panels


def _reliability(models: _Models, axes: Axes) -> None:
    handles: list[Any] = []
    names = []
    for number, (prefix, calibration) in enumerate(models.items()):
        confidence, accuracy, points, lows = (
            numbers(part[key] for part in calibration["bins"])
            for key in ("confidence", "accuracy", "points", "from")
        )
        # A bin of a few points would pull the curve about by chance alone.
        shown = points >= min(LITTLE_SUPPORT, points.max())
        handles += axes.plot(confidence[shown], accuracy[shown], **curve_style(number))
        names.append(f"{prefix}accuracy (ECE {calibration['ece']:.3f})")
        width = 0.09 / len(models)
        starts, shares = lows + 0.005 + number * width, points / points.sum()
        bars = axes.bar(starts, shares, width, align="edge", color=SERIES[number], alpha=0.25)
        handles.append(bars)
        names.append(f"{prefix}share of the points")
    handles += axes.plot([0, 1], [0, 1], **_GUIDE)
    legend_above(axes, handles, [*names, "perfect calibration"])
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="confidence", ylabel="accuracy")
    axes.grid()


def _detection(models: _Models, axes: Axes) -> None:
    names = []
    for number, (prefix, calibration) in enumerate(models.items()):
        detection = calibration["error_detection"]
        found = 100 * numbers(detection["errors_found"])
        axes.plot(found, **curve_style(number, len(found)))
        names.append(f"{prefix}AUROC {show(detection['auroc'], 'score')}")
    axes.plot([0, 100], [0, 100], **_GUIDE)
    legend_above(axes, axes.lines, [*names, "by chance"])
    axes.set(xlim=(0, 100), ylim=(0, 102))
    axes.set(xlabel="least confident points (%)", ylabel="errors among them (% of all)")
    axes.grid()


def _by_class(models: _Models, classes: list[str], axes: Axes) -> None:
    names = []
    for number, (prefix, calibration) in enumerate(models.items()):
        rows = np.arange(len(classes)) + 0.36 * (number - (len(models) - 1) / 2)
        parts = [calibration["by_class"].get(name, {}) for name in classes]
        ends = [numbers(part.get(key) for part in parts) for key in ("accuracy", "confidence")]
        axes.hlines(rows, ends[0], ends[1], INK, linewidth=0.6)
        marker, color = curve_style(number)["marker"], SERIES[number]
        for values, face in zip(ends, (color, "white"), strict=True):
            axes.plot(values, rows, marker, color=color, markerfacecolor=face, markersize=4)
        names += [f"{prefix}accuracy", f"{prefix}mean confidence"]
    legend_above(axes, axes.lines, names)
    name_ticks(axes, "y", classes)
    axes.set(xlim=(-0.02, 1.02), xlabel="of the points predicted as each class")
    axes.grid(axis="x")


def _by_range(models: _Models, axes: Axes) -> None:
    names: list[str] = []
    of_first = reliabilities(next(iter(models.values())), "by_range")
    bins = [name for name, part in of_first.items() if part["points"]]
    for prefix, calibration in models.items():
        parts = [reliabilities(calibration, "by_range").get(name, {}) for name in bins]
        for key, name in (("accuracy", "accuracy"), ("confidence", "mean confidence")):
            axes.plot(numbers(part.get(key) for part in parts), **curve_style(len(names)))
            names.append(prefix + name)
    legend_above(axes, axes.lines, names)
    name_ticks(axes, "x", bins, 24)
    axes.set(xlabel="range (m)", ylabel="accuracy or confidence", ylim=(0, 1.03))
    axes.grid(axis="y")
