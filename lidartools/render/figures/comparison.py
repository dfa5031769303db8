"""Models side by side, test sets and learning curves. Scores are in percent, as in the tables."""

from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lidartools.core.tally import Summary
from lidartools.ops.compare.curve import FLAT, NOISY, RISING, Fit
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
from lidartools.render.results.comparison import by_training
from lidartools.render.results.curves import curve_name, gains_figure
from lidartools.render.results.model_table import Row, rows_by_test, size_name
from lidartools.render.results.scores import NAMES
from lidartools.render.table import MARK

_GREY = "#999999"
#: The colour and marker of each.
_VERDICTS = {RISING: (SERIES[1], "^"), FLAT: (SERIES[0], "s"), NOISY: (_GREY, "o")}
#: More could not be told apart, or would make a sheet too tall. The tables have them all.
_MOST_SERIES = 8
#: A curve is drawn no further than this many times its largest size.
_FARTHEST = 30


def figures(summary: Summary) -> list[Panel]:
    metric, curves, panels = NAMES[summary["metric"]], summary["curves"], []
    rows = next(iter(rows_by_test(summary).values()), [])
    by_class = rows_height(len(summary["classes"]) + 3)
    if len(summary["tests"]) > 1:
        height = rows_height(len(by_training(summary)))
        panels.append(
            Panel(f"{metric} on each test set", partial(_grid, summary), height, name="test-sets")
        )
    elif len(rows) > 1 or (rows and not curves):
        height = rows_height(len(rows))
        panels.append(Panel(metric, partial(_models, rows, metric), height, name="models"))
        scored = _scored_classes(rows, summary["classes"])
        draw, height = partial(_classes, rows, scored), 1.2 * rows_height(len(scored) + 3)
        panels.append(Panel("IoU of each class", draw, height, name="classes"))
    if boxes := summary["robustness"]:
        title, height = "Robustness over the test sets", rows_height(len(boxes))
        panels.append(Panel(title, partial(_boxes, summary), height, name="robustness"))
    if curves:
        height = 3.4 + 0.15 * min(len(curves), _MOST_SERIES)
        panels.append(Panel("Learning curves", partial(_curves, summary), height, name="curves"))
    for number, curve in enumerate(curves[:_MOST_SERIES]):
        if curve["overall"]["fit"]:
            (name,) = short_names([curve_name(summary, curve)]).values()
            title, draw = f"Twice the data: {name}", partial(_gains, curve, metric)
            panels.append(Panel(title, draw, by_class, name=gains_figure(summary, number)))
    return panels


def _percent(values: object) -> np.ndarray:
    return 100 * numbers(values)


def _row_name(row: Row) -> str:
    return f"{row.name} {MARK}" if row.is_published else row.name


def _legend_below(axes: Axes, handles: list[Line2D], names: list[str]) -> None:
    """Outside the plot, where it covers no data."""
    called = short_names(names)
    labels = [called[name] for name in names]
    columns = max(1, min(3, 40 // (max(map(len, labels)) + 5)))
    axes.get_figure().legend(handles, labels, loc="outside lower center", ncols=columns)  # type: ignore[union-attr]


def _models(rows: list[Row], metric: str, axes: Axes) -> None:
    for place, row in enumerate(rows):
        mean, spread = _percent([row.scores["mean"], row.scores["sd"]])
        if np.isnan(mean):
            continue
        interval = row.scores.get("interval")
        low, high = _percent(interval) if interval else (mean - spread, mean + spread)
        axes.barh(place, mean, 0.65, color=_GREY if row.is_published else SERIES[0], alpha=0.8)
        axes.plot([low, high], [place, place], "|-", color=INK, linewidth=1)
        end = np.fmax(mean, high), place
        offset = {"xytext": (3, 0), "textcoords": "offset points"}
        axes.annotate(f"{mean:.1f}", end, va="center", fontsize="small", **offset)  # type: ignore[arg-type]
    name_ticks(axes, "y", list(map(_row_name, rows)))
    published = f"; {MARK} as published" if any(row.is_published for row in rows) else ""
    axes.set_xlabel(f"{metric} (%){published}")
    axes.margins(x=0.15)


def _scored_classes(rows: list[Row], classes: list[str]) -> list[str]:
    """A class that no row has an IoU for would be an empty line."""
    return [c for c in classes if any(row.scores["iou"][c] is not None for row in rows)] or classes


def _classes(rows: list[Row], classes: list[str], axes: Axes) -> None:
    shown = sorted(rows, key=lambda row: row.is_published)[:_MOST_SERIES]
    handles = []
    for number, row in enumerate(shown):
        style = curve_style(number)
        style["linestyle"] = "none"
        # Each model is a little off the line, so that equal scores do not hide each other.
        places = np.arange(len(classes)) + 0.5 * ((number + 0.5) / len(shown) - 0.5)
        face = "none" if row.is_published else style["color"]
        iou = _percent(row.scores["iou"][name] for name in classes)
        handles += axes.plot(iou, places, markerfacecolor=face, **style)
    name_ticks(axes, "y", classes)
    axes.set(xlabel="IoU (%)", xlim=(-3, 103))
    axes.grid()
    _legend_below(axes, handles, list(map(_row_name, shown)))


def _brief(summary: Summary, part: Summary) -> str:
    """A model and its training set, by whichever of the two tell it from the others."""
    names = [part[key] for key in ("model", "train") if len(summary[f"{key}s"]) > 1]
    return ": ".join(names) or part["model"]


def _brief_label(summary: Summary) -> str:
    words = {"models": "model", "trains": "training set"}
    return ": ".join(word for key, word in words.items() if len(summary[key]) > 1)


def _grid(summary: Summary, axes: Axes) -> None:
    """Shaded within each column, since only scores on the same frames can be compared."""
    trained, tests = by_training(summary).values(), summary["tests"]
    means = _percent([own.get(test, {}).get("mean") for test in tests] for own in trained)
    low, high = (end.reduce(means, axis=0, keepdims=True) for end in (np.fmin, np.fmax))
    shades = (means - low) / np.maximum(high - low, 2)
    axes.imshow(shades, cmap="Blues", vmin=-0.15, vmax=2, aspect="auto")
    for (row, column), mean in np.ndenumerate(means):
        if np.isfinite(mean) and len(tests) <= 10:
            axes.text(column, row, f"{mean:.1f}", ha="center", va="center", color=INK)
    name_ticks(axes, "x", tests)
    name_ticks(axes, "y", [_brief(summary, next(iter(own.values()))) for own in trained])
    axes.set_xlabel(f"{NAMES[summary['metric']]} (%) on each test set")
    axes.set_ylabel(_brief_label(summary))


def _boxes(summary: Summary, axes: Axes) -> None:
    boxes = summary["robustness"]
    axes.use_sticky_edges = False
    colors = dict(zip(summary["trains"], cycle(SERIES), strict=False))
    for row, box in enumerate(boxes):
        low, median, high = _percent(box[key] for key in ("min", "median", "max"))
        axes.barh(row, high - low, 0.6, low, color=colors.get(box["train"], INK), alpha=0.6)
        axes.plot([median] * 2, [row - 0.3, row + 0.3], color=INK)
    name_ticks(axes, "y", [_brief(summary, box) for box in boxes])
    axes.set_xlabel(f"{NAMES[summary['metric']]} (%): range and median")
    axes.set_ylabel(_brief_label(summary))
    axes.grid(axis="x")


def _curves(summary: Summary, axes: Axes) -> None:
    curves = summary["curves"][:_MOST_SERIES]
    in_frames = all(curve.get("frames") for curve in curves)
    handles = [_curve(curve, number, in_frames, axes) for number, curve in enumerate(curves)]
    names = [
        _brief(summary, curve) + (f" on {curve['test']}" if len(summary["tests"]) > 1 else "")
        for curve in curves
    ]
    if summary["target"]:
        handles.append(axes.axhline(100 * summary["target"], color=_GREY, linewidth=0.8))
        names.append("target")
    axes.set(xscale="log", ylabel=f"{NAMES[summary['metric']]} (%)")
    axes.set_xlabel(f"training {'frames' if in_frames else 'size'} (shaded: forecast)")
    # Doublings of the largest size, as many as stay legible.
    sizes = [size for curve in curves for size in curve["frames" if in_frames else "sizes"]]
    low, high = np.log2(np.array(axes.get_xlim()) / max(sizes))
    powers, step = np.arange(np.ceil(low), high), int(high - low) // 6 + 1
    ticks = max(sizes) * 2.0 ** powers[powers % step == 0]
    axes.set_xticks(ticks, [size_name(round(t) if in_frames else t, sizes) for t in ticks])
    axes.minorticks_off()
    axes.axvspan(max(sizes), axes.get_xlim()[1], color="#f1f2f4", zorder=0)
    axes.set_xlim(max(sizes) * 2.0**low, max(sizes) * 2.0**high)
    axes.grid()
    _legend_below(axes, handles, names)


def _curve(curve: Summary, number: int, in_frames: bool, axes: Axes) -> Line2D:
    """Means with their range over seeds, the fitted law, and the interval at twice the data."""
    sizes, trend = curve["frames" if in_frames else "sizes"], curve["overall"]
    style = curve_style(number)
    mean, low, high = (_percent(p[key] for p in trend["points"]) for key in ("mean", "min", "max"))
    axes.vlines(sizes, low, high, color=style["color"], linewidth=0.8)
    axes.plot(sizes, mean, **style)[0].set_linestyle("none")
    if trend["fit"]:
        fit = Fit(**trend["fit"])
        times = np.clip((curve.get("size_needed") or 0) / fit.size, 2, _FARTHEST)
        along = np.geomspace(sizes[0], times * sizes[-1])
        scores = 100 * np.clip(fit.at(along / sizes[-1] * fit.size), 0, 1)
        axes.plot(along, scores, **style)[0].set_marker("none")
        if fit.interval:
            ends = 100 * (fit.score + np.array(fit.interval))
            axes.plot([2 * sizes[-1]] * 2, ends, "_-", color=style["color"], linewidth=0.8)
    return Line2D([], [], **style)


def _gains(curve: Summary, metric: str, axes: Axes) -> None:
    trends = [(metric, curve["overall"]), *curve["by_class"].items()]
    fitted = [(name, trend) for name, trend in trends if trend["fit"]]
    marks: dict[str, Line2D] = {}
    for row, (_, trend) in enumerate(fitted):
        fit, (color, marker) = trend["fit"], _VERDICTS.get(trend["verdict"], (INK, "o"))
        axes.plot(_percent(fit["interval"] or [fit["gain"]] * 2), [row, row], color=color)
        (marks[str(trend["verdict"])],) = axes.plot(
            100 * fit["gain"], row, marker, color=color, markersize=4
        )
    axes.axvline(0, color=INK, linewidth=0.8)
    name_ticks(axes, "y", [name for name, _ in fitted])
    axes.set_xlabel("points from twice the data (95% interval)")
    axes.locator_params("x", nbins=5)
    _legend_below(axes, list(marks.values()), list(marks))
