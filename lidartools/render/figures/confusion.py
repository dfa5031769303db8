"""The confusion matrix, as percentages of each true class."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures.panel import Panel, numbers, rows_height, short_names
from lidartools.render.figures.score_grid import MOST_CELLS, most_supported, percent_grid
from lidartools.render.results.score_findings import LITTLE_SUPPORT
from lidartools.render.results.score_models import Model, models_of

#: A smaller share would be printed as 0, and is left blank.
_SMALLEST = 0.005


def figures(summary: Summary) -> list[Panel]:
    height = rows_height(len(most_supported(summary["support"]))) + 0.9
    names = ("confusion", "confusion-other")
    return [
        Panel(
            model.titled("Where each true class goes"),
            partial(_draw, summary["classes"], model),
            height,
            name=name,
        )
        for model, name in zip(models_of(summary, "confusion"), names, strict=False)
    ]


def _draw(classes: list[str], model: Model, axes: Axes) -> None:
    counts = numbers(model.scores["confusion"])[1:]
    support = dict(zip(classes, map(int, counts.sum(axis=1)), strict=True))
    rows = most_supported(support)
    points = numbers(support[name] for name in rows)
    shares = counts[[classes.index(name) for name in rows]] / points[:, None]
    columns, shares = _columns(classes, rows, shares)
    shares[shares < _SMALLEST] = np.nan
    few = points < LITTLE_SUPPORT
    percent_grid(axes, shares, np.broadcast_to(few[:, None], shares.shape), rows, columns)

    by = f" by {short_names([model.name])[model.name]}" if model.name else ""
    truth = "truth"
    if len(rows) < np.count_nonzero(counts.sum(axis=1)):
        truth += f", its {len(rows)} largest classes"
    if few.any():
        truth += f" (grey: under {LITTLE_SUPPORT} points)"
    axes.set(xlabel=f"predicted{by}, in % of the true class", ylabel=truth)


def _columns(
    classes: list[str], rows: list[str], shares: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The rows' own classes first, for a straight diagonal, and then others that are predicted."""
    of_class = dict(zip(classes, shares[:, 1:].T, strict=True))
    others = [name for name in classes if name not in rows and of_class[name].max() >= _SMALLEST]
    others.sort(key=lambda name: -of_class[name].max())
    room = MOST_CELLS - len(rows)
    columns = [(name, of_class[name]) for name in [*rows, *others[:room]]]
    if others[room:]:
        columns.append(("(others)", np.sum([of_class[name] for name in others[room:]], axis=0)))
    if shares[:, 0].max() >= _SMALLEST:
        columns.append(("(ignored)", shares[:, 0]))
    return [name for name, _ in columns], np.column_stack([values for _, values in columns])
