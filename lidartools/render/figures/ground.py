"""Values drawn in place, north up."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from lidartools.core.footprints import Footprint, on_one_map
from lidartools.render.figures.panel import Panel, numbers

COLORS = colormaps["viridis"].with_extremes(bad="#e3e5e8")
#: More tiles than this, along either side, leave no room for their numbers.
_MOST_NUMBERED = 7
_MOST_VISIBLE = 200


def tile_map(
    title: str,
    name: str,
    footprints: Sequence[Footprint],
    values: Sequence[float | None],
    words: Callable[[float], str],
) -> list[Panel]:
    """A panel of each tile's value, which `words` spells. No panel unless tiles share a map."""
    drawn = np.array(on_one_map(footprints), bool)
    if drawn.sum() < 2 or np.isnan(numbers(values)[drawn]).all():
        return []
    bounds, shown = numbers(each.bounds for each in footprints)[drawn], numbers(values)[drawn]
    whole = [*bounds[:, :2].min(axis=0), *bounds[:, 2:].max(axis=0)]
    if not drawn.all():
        title += f" ({np.count_nonzero(~drawn)} in another CRS left out)"

    def draw(axes: Axes) -> None:
        corners = bounds[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        scale = Normalize(np.nanmin(shown), np.nanmax(shown))
        tiles = PolyCollection(list(corners), cmap=COLORS, norm=scale, edgecolors="white")
        tiles.set(array=np.ma.masked_invalid(shown), linewidth=0.8 if len(shown) < 400 else 0)
        axes.add_collection(tiles)
        as_map(axes, whole, tiles, words)
        longest = max(whole[2] - whole[0], whole[3] - whole[1])
        # Tiles that lie far apart would be too small to see.
        if (tiny := bounds[:, 2] - bounds[:, 0] < longest / _MOST_VISIBLE).any():
            x, y = (bounds[tiny, :2] + bounds[tiny, 2:]).T / 2
            axes.scatter(x, y, s=12, c=COLORS(scale(shown[tiny])), marker="s", clip_on=False)
        room = longest / _MOST_NUMBERED
        for (west, south, east, north), value in zip(bounds, shown, strict=True):
            if np.isfinite(value) and east - west >= room and north - south >= room / 3:
                ink = "black" if scale(value) > 0.55 else "white"
                middle = (west + east) / 2, (south + north) / 2
                axes.text(*middle, words(value), ha="center", va="center", color=ink, fontsize=7)

    return [Panel(title, draw, map_height(whole), name=name)]


def as_map(
    axes: Axes, bounds: Sequence[float], colors: ScalarMappable, words: Callable[[float], str]
) -> None:
    """Equal scales, whole coordinates on the axes, and a key to the colours."""
    west, south, east, north = bounds
    axes.set_aspect("equal")
    if east > west and north > south:
        axes.set(xlim=(west, east), ylim=(south, north))
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.tick_params(labelsize=7)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(3))
    key = axes.figure.colorbar(colors, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
    key.ax.yaxis.set_major_formatter(lambda value, _: words(value))
    key.ax.tick_params(labelsize=7)


def map_height(bounds: Sequence[float]) -> float:
    west, south, east, north = bounds
    shape = (north - south) / (east - west) if east > west else 1
    return 0.8 + 3.6 * float(np.clip(shape, 0.4, 1.1))
