"""A figure's panel, and the small habits that all of them share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from lidartools.core.errors import printable
from lidartools.render.names import shortened

INK = "#30343a"
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666", "#8c564b")
#: Bars have an edge, since some classes' colours are nearly white.
EDGED: dict[str, Any] = {"edgecolor": INK, "linewidth": 0.4}
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)))
_MARKERS = "os^Dv<>PX*h"

_LONGEST_NAME = 28
MOST_NAMES = 48


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]
    #: In inches.
    height: float = 3.2
    #: Whether it takes both columns.
    wide: bool = False
    #: What --figure and a section call it.
    name: str = field(kw_only=True)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """What to call each in a figure. Names that differ only in their middle stay distinct."""
    whole = {name: printable(name) for name in names}
    cut = shortened(whole.values(), _LONGEST_NAME)
    return {name: cut.get(text, text) for name, text in whole.items()}


def curve_style(number: int, points: int = 0) -> dict[str, Any]:
    """Keywords for `plot` that tell a curve from the others in colour, and also in grey.

    Given how many points it has, a long curve gets only a few markers.
    """
    step = max(points // 8, 1)
    return {
        "color": SERIES[number % len(SERIES)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "markevery": (number % step, step),
        "linewidth": 1.3,
    }


def name_ticks(axes: Axes, axis: str, names: Sequence[str], most: int = MOST_NAMES) -> None:
    """Names at 0, 1, 2 and on, or as many of them as stay legible."""
    positions = range(0, len(names), max(math.ceil(len(names) / most), 1))
    called = short_names(names)
    labels = [called[names[i]] for i in positions]
    size = "small" if len(labels) <= 24 else 6
    if axis == "y":
        axes.set_yticks(positions, labels, fontsize=size)
        axes.set_ylim(len(names) - 0.5, -0.5)
        return
    crowded = sum(map(len, labels)) > 40
    slant = {"rotation": 90 if len(labels) > 24 else 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(positions, labels, fontsize=size, **(slant if crowded else {}))  # type: ignore[arg-type]
    axes.set_xlim(-0.5, len(names) - 0.5)


def rows_height(count: int) -> float:
    return 1.3 + 0.16 * min(max(count, 8), MOST_NAMES)


def color_legend(axes: Axes, colors: dict[str, Any], **placing: Any) -> None:
    shown = dict(list(colors.items())[:60])
    handles = [Patch(facecolor=color, **EDGED) for color in shown.values()]
    beside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncols": len(shown) // 21 + 1}
    axes.legend(handles, list(short_names(shown).values()), **(placing or beside))


def numbers(values: Any) -> np.ndarray:
    """JSON values as floats, with NaN for null."""
    return np.array(list(values), float)
