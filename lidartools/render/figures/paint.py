"""The colours of points in a picture, and their legend."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from lidartools.core.content import Array
from lidartools.core.errors import printable
from lidartools.core.labels import LabelSet, default_color
from lidartools.render.figures.panel import EDGED, short_names

_GREY = (0.42, 0.42, 0.42)
_ERRORS = {
    "unlabelled": (0.25, 0.25, 0.25),
    "right": (0.68, 0.76, 0.84),
    "wrong": (1.0, 0.25, 0.15),
}
_SCALES = {
    "range": ("turbo", "range (m)"),
    "height": ("viridis", "height (m)"),
    "intensity": ("plasma", "intensity"),
    "probability": ("viridis", "probability of the likeliest class"),
}
_IDS = ("instance", "predicted_instance")
_MOST_GROUPS = 12
_MOST_NAMES = 60


@dataclass(frozen=True)
class Paint:
    """Turns values into colours, and explains them."""

    color_of: Callable[[Array], Array]
    legend: dict[str, Any] | None = None
    scale: ScalarMappable | None = None
    unit: str = ""

    def __call__(self, values: Array) -> Array:
        return self.color_of(values)

    def explain(self, axes: Axes) -> None:
        if self.scale is not None:
            bar = axes.figure.colorbar(
                self.scale, ax=axes, label=self.unit, shrink=0.7, panchor=False
            )
            bar.ax.ticklabel_format(useOffset=False, style="plain")
        elif self.legend:
            # The layout leaves too little room for a legend on axes of a fixed shape.
            names = short_names(list(self.legend)[:_MOST_NAMES])
            handles = [Patch(facecolor=self.legend[name], **EDGED) for name in names]
            placing: dict[str, Any] = {"loc": "outside right upper", "ncols": len(names) // 31 + 1}
            axes.figure.legend(handles, list(names.values()), handlelength=1.5, **placing)


def paint_for(color: str, values: Array, label_set: LabelSet) -> Paint:
    if color == "rgb":
        return Paint(lambda colors: colors)
    if color == "error":
        outcomes = np.array(list(_ERRORS.values()))
        return Paint(lambda numbers: outcomes[numbers], _ERRORS)
    if color in ("label", "prediction"):
        palette = np.array([_GREY, *(np.divide(entry.color, 255) for entry in label_set.classes)])
        names = ["(ignored)", *label_set.names]
        legend = {names[number]: palette[number] for number in np.unique(values)}
        return Paint(lambda numbers: palette[numbers], legend)
    if color not in _SCALES and values.dtype.kind != "f":
        present = np.unique(values)
        if color in _IDS or len(present) <= _MOST_GROUPS:
            return _by_group(present, color in _IDS)
    return _by_scale(values, *_SCALES.get(color, ("viridis", printable(color))))


def _by_group(present: Array, are_ids: bool) -> Paint:
    """Ids have no legend, and 0 stands for none."""
    palette = np.array([default_color(rank + 1) for rank in range(len(present))]) / 255
    palette = palette.reshape(-1, 3)
    if are_ids:
        palette[present <= 0] = _GREY
    legend = None if are_ids else dict(zip(map(str, present), palette, strict=True))
    return Paint(lambda values: palette[np.searchsorted(present, values)], legend)


def _by_scale(values: Array, colormap: str, unit: str) -> Paint:
    finite = values[np.isfinite(values)]
    ends = np.quantile(finite, [0.01, 0.99]) if len(finite) else (0, 1)
    scale = ScalarMappable(Normalize(*ends), colormaps[colormap].with_extremes(bad=_GREY))

    def color_of(values: Array) -> Array:
        return scale.to_rgba(values.reshape(-1))[:, :3].reshape(*values.shape, 3)

    return Paint(color_of, scale=scale, unit=unit)


def mark_place(axes: Axes, place: Any) -> None:
    """A ring that shows on any colour."""
    outline = [patheffects.withStroke(linewidth=3.5, foreground="black")]
    ring = {"markersize": 16, "fillstyle": "none", "color": "white", "markeredgewidth": 1.5}
    axes.plot(place[0], place[1], "o", path_effects=outline, **ring)  # type: ignore[arg-type]
