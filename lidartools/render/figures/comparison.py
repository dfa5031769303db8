"""Train-by-test grids, robustness boxes and learning curves."""

from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.ops.compare.curve import FLAT, NOISY, RISING, Fit
from lidartools.render.figures.panel import (
    INK,
    SERIES,
    Panel,
    color_legend,
    name_ticks,
    numbers,
    rows_height,
    short,
)
from lidartools.render.results.comparison import cells_of, name_of, size_name
from lidartools.render.results.scores import NAMES

_VERDICTS = {RISING: SERIES[1], FLAT: SERIES[0], NOISY: "#999999"}
#: More would make a sheet too tall to draw. The tables have them all.
_MOST_PANELS = 12


def figures(summary: Summary) -> list[Panel]:
    metric = NAMES[summary["metric"]]
    panels = [
        Panel(f"{metric} of {short(model)}", partial(_grid, cells_of(summary, model)))
        for model in summary["models"][:_MOST_PANELS]
        if len(cells_of(summary, model)) > 1 or not summary["curves"]
    ]
    if boxes := summary["robustness"]:
        title = "Robustness: range and median over the test sets"
        panels.append(Panel(title, partial(_boxes, summary), rows_height(len(boxes))))
    for curve in summary["curves"][:_MOST_PANELS]:
        height = max(rows_height(len(summary["classes"])), 3.2)
        name = ", ".join(map(short, name_of(summary, curve).split(", ")))
        panels.append(Panel(f"Learning curve: {name}", partial(_curve, curve, metric), height))
        if curve["overall"]["fit"]:
            panels.append(Panel(f"Twice the data: {name}", partial(_gains, curve, metric), height))
    return panels


def _grid(cells: dict[tuple[str, str], Summary], axes: Axes) -> None:
    """Shaded within each row, since only scores on the same frames can be compared."""
    tests, trains = (list(dict.fromkeys(pair[side] for pair in cells)) for side in (0, 1))
    means = numbers([cells.get((t, r), {}).get("mean") for r in trains] for t in tests)
    low, high = (end.reduce(means, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    shades = (means - low) / np.maximum(high - low, 0.02)
    axes.imshow(shades, cmap="Blues", vmin=-0.15, vmax=2, aspect="auto")
    for (row, column), mean in np.ndenumerate(means):
        if np.isfinite(mean) and len(trains) <= 10:
            axes.text(column, row, f"{mean:.3f}", ha="center", va="center", color=INK)
    name_ticks(axes, "x", trains)
    name_ticks(axes, "y", tests)
    axes.set(xlabel="trained on (darker is better within a row)", ylabel="tested on")


def _boxes(summary: Summary, axes: Axes) -> None:
    boxes = summary["robustness"]
    axes.use_sticky_edges = False
    colors = dict(zip(summary["trains"], cycle(SERIES), strict=False))
    for row, box in enumerate(boxes):
        color = colors.get(box["train"], INK)
        axes.barh(row, box["max"] - box["min"], 0.6, box["min"], color=color, alpha=0.6)
        axes.plot([box["median"]] * 2, [row - 0.3, row + 0.3], color=INK)
    name_ticks(axes, "y", [f"{box['model']}: {box['train']}" for box in boxes])
    axes.set(xlabel=NAMES[summary["metric"]], ylabel="model: training set")
    axes.grid(axis="x")


def _curve(curve: Summary, metric: str, axes: Axes) -> None:
    sizes, trend = curve["sizes"], curve["overall"]
    mean, low, high = (numbers(p[key] for p in trend["points"]) for key in ("mean", "min", "max"))
    band = axes.fill_between(sizes, low, high, color=SERIES[0], alpha=0.2, linewidth=0)
    (dots,) = axes.plot(sizes, mean, "o", color=SERIES[0])
    legend = {"mean over seeds": dots, "their range": band}
    ticks = sizes[:: len(sizes) // 8 + 1]
    if trend["fit"]:
        fit = Fit(**trend["fit"])
        along, ticks = np.geomspace(sizes[0], 2 * fit.size), [*ticks, 2 * fit.size]
        (legend["power law"],) = axes.plot(along, np.clip(fit.at(along), 0, 1), "--", color=INK)
        if fit.interval:
            ends = fit.score + np.array(fit.interval)
            (legend["95% interval"],) = axes.plot(ticks[-1:] * 2, ends, "_-", color=SERIES[1])
    axes.set(xscale="log", xlabel="training data", ylabel=metric)
    axes.set_xticks(ticks, [size_name(size, sizes) for size in ticks])
    axes.minorticks_off()
    axes.legend(list(legend.values()), list(legend), loc="lower right")
    axes.grid()


def _gains(curve: Summary, metric: str, axes: Axes) -> None:
    trends = [(metric, curve["overall"]), *curve["by_class"].items()]
    fitted = [(name, trend) for name, trend in trends if trend["fit"]]
    for row, (_, trend) in enumerate(fitted):
        fit, color = trend["fit"], _VERDICTS.get(trend["verdict"], INK)
        axes.plot(fit["interval"] or [fit["gain"]] * 2, [row, row], color=color, linewidth=2)
        axes.plot(fit["gain"], row, "o", color=color)
    axes.axvline(0, color=INK, linewidth=0.8)
    name_ticks(axes, "y", [name for name, _ in fitted])
    axes.set_xlabel("estimated gain, with its 95% interval")
    axes.locator_params("x", nbins=5)
    color_legend(axes, _VERDICTS)
