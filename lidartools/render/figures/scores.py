"""Figures of scores: the list of them all, and those that have a bar for each class."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures import breakdowns, calibration, confusion, ground_scores
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    MOST_NAMES,
    SERIES,
    Panel,
    name_ticks,
    numbers,
    rows_height,
    short_names,
)
from lidartools.render.figures.score_grid import legend_above
from lidartools.render.results.score_models import Model, models_of
from lidartools.render.table import show

#: The second model's bars are lighter too, so that the two differ in grey.
_BAR_COLORS = (SERIES[0], SERIES[4])


def figures(summary: Summary) -> list[Panel]:
    if summary["miou"] is None:
        return []
    tall = rows_height(len(summary["classes"]))
    title = "IoU, with support"
    if "against" not in summary:
        title += f" (mIoU {summary['miou']:.3f})"
    panels = [Panel(title, partial(_iou, summary), tall, name="iou")]
    if "against" in summary:
        panels.append(
            Panel("Difference in IoU", partial(_against, summary), tall, name="difference")
        )
    panels += [*confusion.figures(summary), *breakdowns.figures(summary)]
    if "panoptic" in summary:
        title = f"Panoptic quality (PQ {show(summary['panoptic']['pq'], 'score')})"
        panels.append(Panel(title, partial(_panoptic, summary), tall + 0.3, name="panoptic"))
    return panels + ground_scores.figures(summary) + calibration.figures(summary)


def _class_bars(summary: Summary, axes: Axes, values: dict[str, Summary]) -> list[np.ndarray]:
    """Each model's values by its name, in the classes' colours if there is one. Gives the rows."""
    thickness, called, places = 0.76 / len(values), short_names(values), []
    for number, of_classes in enumerate(values.values()):
        rows = np.arange(len(of_classes)) + (number - (len(values) - 1) / 2) * thickness
        color = list(summary["colors"].values()) if len(values) == 1 else _BAR_COLORS[number]
        lengths = np.nan_to_num(numbers(of_classes.values()))
        axes.barh(rows, lengths, thickness, color=color, **EDGED)
        places.append(rows)
    if len(values) > 1:
        legend_above(axes, axes.containers, list(called.values()))
    name_ticks(axes, "y", summary["classes"])
    axes.grid(axis="x")
    return places


def _intervals(axes: Axes, rows: np.ndarray, intervals: Summary | None) -> str:
    """Draws them, if there are any, and gives the words to add to the axis."""
    if not intervals:
        return ""
    low, high = numbers(pair or (None, None) for pair in intervals.values()).T
    axes.hlines(rows, low, high, INK, linewidth=1.1)
    return ", with 95% intervals"


def _iou(summary: Summary, axes: Axes) -> None:
    values = {model.name: model.scores["iou"] for model in models_of(summary)}
    rows = _class_bars(summary, axes, values)[0]
    intervals = _intervals(axes, rows, summary.get("ci", {}).get("iou"))
    axes.set(xlim=(0, 1), xlabel=f"IoU{intervals}")
    if len(summary["classes"]) <= MOST_NAMES:
        supports = [f"{support:,}" for support in summary["support"].values()]
        beside = axes.secondary_yaxis("right")
        beside.set_yticks(range(len(supports)), supports, fontsize="x-small", color="#555555")
        beside.set_ylabel("support", fontsize="small", color="#555555")
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)


def _against(summary: Summary, axes: Axes) -> None:
    against = summary["against"]
    (rows,) = _class_bars(summary, axes, {"": against["difference"]["iou"]})
    intervals = _intervals(axes, rows, against["ci"]["iou"])
    first, other = short_names(model.name for model in models_of(summary)).values()
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel(f"IoU of {first}\nless that of {other}{intervals}")


def _panoptic(summary: Summary, axes: Axes) -> None:
    models = models_of(summary, "panoptic")
    _class_bars(summary, axes, {m.name: m.scores["panoptic"]["class_pq"] for m in models})
    axes.set(xlim=(0, 1.02), xlabel="PQ")
    if len(models) == 1:
        _sq_and_rq(models[0], axes)


def _sq_and_rq(model: Model, axes: Axes) -> None:
    for kind, marker in (("sq", "o"), ("rq", "x")):
        values = numbers(model.scores["panoptic"][f"class_{kind}"].values())
        axes.plot(values, range(len(values)), marker, color=INK, fillstyle="none", markersize=4)
    legend_above(axes, axes.lines, ["SQ", "RQ"])
