"""Figures of scores by range, instance size, scene and frame."""

from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.ops.evaluate.side_by_side import mean_over
from lidartools.render.figures.panel import (
    Panel,
    curve_style,
    name_ticks,
    numbers,
    rows_height,
    short_names,
)
from lidartools.render.figures.score_grid import (
    MOST_CELLS,
    legend_above,
    most_supported,
    percent_grid,
)
from lidartools.render.results.breakdowns import (
    PARTS,
    filled_parts,
    in_order_of,
    iou_where_present,
    ranked_frames,
    shared_classes,
)
from lidartools.render.results.overall import NAMES
from lidartools.render.results.score_findings import LITTLE_SUPPORT
from lidartools.render.results.score_models import Model, models_of


def figures(summary: Summary) -> list[Panel]:
    panels = []
    for key, (name, by) in PARTS.items():
        if key in summary and filled_parts(summary, key):
            panels.append(Panel(f"By {by}", partial(_parts, summary, key), 3.5, name=name))
            if key == "by_range" and len(summary[key]) <= MOST_CELLS:
                panels += _range_grids(summary)
    if "by_frame" in summary:
        panels.append(Panel("Frames, from the worst", partial(_frames, summary), name="frames"))
    return panels


def _range_grids(summary: Summary) -> list[Panel]:
    classes = most_supported(summary["support"])
    names = ("range-classes", "range-classes-other")
    return [
        Panel(
            model.titled("IoU by class and range"),
            partial(_iou_by_range, classes, model),
            rows_height(len(classes)) + 0.4,
            name=name,
        )
        for model, name in zip(models_of(summary, "by_range"), names, strict=False)
        if filled_parts(model.scores, "by_range")
    ]


def _curves(axes: Axes, curves: dict[str, list[float | None]], joined: bool, start: int) -> None:
    for number, values in enumerate(curves.values()):
        style = curve_style(number)
        if len(values) >= 60:
            style["markersize"] = 1.5
        if not joined:
            style["linestyle"] = "none"
        axes.plot(range(start, start + len(values)), numbers(values), **style)
    axes.set_ylim(0, 1.03)
    axes.grid(axis="y")
    legend_above(axes, axes.lines, list(curves))


def _prefixes(models: list[Model]) -> list[str]:
    return [f"{name}: " if name else "" for name in short_names(m.name for m in models).values()]


def _parts(summary: Summary, key: str, axes: Axes) -> None:
    models = models_of(summary, key)
    shared, curves = shared_classes(models, key), {}
    for model, prefix in zip(models, _prefixes(models), strict=True):
        parts = filled_parts(model.scores, key).values()
        # With two models, six curves would be too many to follow.
        for score in ("accuracy",) if len(models) > 1 else ("accuracy", "fwiou"):
            curves[prefix + NAMES[score]] = [part[score] for part in parts]
        if shared:
            label = f"{prefix}mIoU of the {plural(len(shared), 'class')} in all"
            curves[label] = [mean_over(part, shared) for part in parts]
    _curves(axes, curves, joined=key != "by_scene", start=0)
    name_ticks(axes, "x", list(filled_parts(summary, key)), 24)
    axes.set(xlabel=PARTS[key].by, ylabel="score")


def _iou_by_range(classes: list[str], model: Model, axes: Axes) -> None:
    parts = filled_parts(model.scores, "by_range")
    iou = numbers([iou_where_present(part, name) for part in parts.values()] for name in classes)
    support = numbers([part["support"][name] for part in parts.values()] for name in classes)
    few = (support > 0) & (support < LITTLE_SUPPORT)
    percent_grid(axes, iou, few, classes, list(parts))
    whose = f" of {short_names([model.name])[model.name]}" if model.name else ""
    grey = f"\n(grey: under {LITTLE_SUPPORT} points)" if few.any() else ""
    axes.set(xlabel="range (m)", ylabel=f"IoU{whose}, in %{grey}")


def _frames(summary: Summary, axes: Axes) -> None:
    models, curves = models_of(summary, "by_frame"), {}
    rank, ranked = ranked_frames(summary["by_frame"])
    for model, prefix in zip(models, _prefixes(models), strict=True):
        for score in (rank,) if len(models) > 1 else ("accuracy", rank):
            frames = in_order_of(ranked, model)
            curves[prefix + NAMES[score]] = [frame.get(score) for frame in frames]
    _curves(axes, curves, joined=False, start=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="frames, from the worst", ylabel="score")
