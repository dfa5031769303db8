"""What the figures of scores share: a grid of percentages, and a legend that hides no data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from lidartools.core.content import Array
from lidartools.render.figures.panel import INK, name_ticks

#: Numbers stay legible in a paper's column up to this many rows or columns.
MOST_CELLS = 24
_MOST_SLANTED = 12
_GREY, _GREY_INK = "#ececec", "#8a8a8a"
#: The share of a figure's width that its cells have, and the width of "100" in ems.
_GRID_SHARE, _WIDEST_NUMBER = 0.74, 1.95


def percent_grid(
    axes: Axes, shares: Array, doubtful: Array, rows: Sequence[str], columns: Sequence[str]
) -> None:
    """Cells that are `doubtful` rest on few points, and are grey whatever their share.

    A share of NaN is left blank.
    """
    colors = colormaps["Blues"](np.nan_to_num(shares))
    colors[np.isnan(shares)] = 1
    colors[doubtful] = to_rgba(_GREY)
    axes.imshow(colors, aspect="auto", interpolation="nearest")
    width_in_points = axes.figure.bbox.width / axes.figure.dpi * 72
    size = min(_GRID_SHARE * width_in_points / len(columns) / _WIDEST_NUMBER, 7.5)
    for row, column in np.argwhere(np.isfinite(shares)):
        share = shares[row, column]
        ink = _GREY_INK if doubtful[row, column] else "white" if share > 0.55 else INK
        axes.text(column, row, f"{share * 100:.0f}", ha="center", va="center", size=size, color=ink)
    name_ticks(axes, "x", columns)
    if len(columns) > _MOST_SLANTED:
        for label in axes.get_xticklabels():
            label.set(rotation=90, va="center")
    name_ticks(axes, "y", rows)
    axes.spines[:].set_visible(False)


def most_supported(support: dict[str, int], most: int = MOST_CELLS) -> list[str]:
    """The classes that the truth holds, or those with the most points, in their own order."""
    largest = set(sorted(support, key=lambda name: -support[name])[:most])
    return [name for name, points in support.items() if points and name in largest]


def legend_above(axes: Axes, handles: Iterable[Any], names: Sequence[str]) -> None:
    """In two columns if the names are short. It takes names that start with _ too."""
    columns = 2 if max(map(len, names)) <= 18 else 1
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}
    axes.legend(list(handles), names, ncols=columns, columnspacing=1.2, **place)
    # A title on a sheet must clear it.
    lines = -(-len(names) // columns)
    axes.set_title(axes.get_title("left"), loc="left", pad=8 + 12 * lines)
