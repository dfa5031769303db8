"""Maps from above: north up, in their own coordinates."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lidartools.core.content import Array, Block
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
from lidartools.ops.view.gathering import Position
from lidartools.ops.view.mosaic import Mosaic
from lidartools.render.figures.paint import Paint, mark_place, paint_for
from lidartools.render.figures.panel import Panel

_UNITS = {1.0: "m", 0.3048: "ft", 1200 / 3937: "US ft"}
_WIDTH_INCHES = 8.6
_ROUND = [1, 2, 5, 10]
#: Ground this much lower than a neighbouring cell, in cells, starts to be shaded.
_SHADED_STEP = 0.5
_DARKEST = 0.6


def figure(
    name: str,
    color: str,
    mosaic: Mosaic,
    points: Block,
    scene: Scene,
    label_set: LabelSet,
    at: Position | None,
) -> Panel:
    """`points` has the `xyz` and the `value` that the mosaic's cells point to."""
    filled = mosaic.index >= 0
    tops = mosaic.index[filled]
    paint = paint_for(color, points["value"][tops], label_set)
    image = np.ones((*filled.shape, 3), np.float32)
    image[filled] = paint(points["value"][tops])
    # A scale of colours could not be read through shading.
    if paint.scale is None and color != "rgb":
        heights = np.full(filled.shape, np.nan, np.float32)
        heights[filled] = points["xyz"][tops, 2] * (scene.units or (1, 1, 1))[2]
        image *= _light(heights, mosaic.cell)[..., None]
    rows, columns = filled.shape
    height = float(np.clip(_WIDTH_INCHES * rows / columns, 3, 9.5)) + 0.8
    draw = partial(_draw, (255 * image).round().astype(np.uint8), mosaic, paint, scene, at)
    return Panel(f"{name} from above, by {color}", draw, height, True, name="mosaic")


def _light(heights: Array, cell: float) -> Array:
    """Shadows from the north-west, which show roofs and crowns. Level ground keeps its colour."""
    around = np.pad(heights, 1, constant_values=np.nan)
    above = np.fmax(around[2:, 1:-1], around[1:-1, :-2]) - heights
    steps = np.maximum(np.nan_to_num(above) / cell - _SHADED_STEP, 0)
    return _DARKEST + (1 - _DARKEST) * np.exp(-steps / 4)


def _draw(
    image: Array, mosaic: Mosaic, paint: Paint, scene: Scene, at: Position | None, axes: Axes
) -> None:
    (west, south), (east, north) = mosaic.bounds
    rows, columns = mosaic.index.shape
    # Cells are square on the ground, which in degrees they are not on the axes.
    aspect = rows / (north - south) * (east - west) / columns
    axes.imshow(image, origin="lower", extent=(west, east, south, north), aspect=aspect)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.xaxis.set_major_locator(MaxNLocator(max(1, min(7, 8 * columns // rows)), steps=_ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(max(1, min(8, 16 * rows // columns)), steps=_ROUND))
    axes.set_anchor("NW")
    axes.spines[:].set_visible(True)
    axes.set(**dict(zip(("xlabel", "ylabel"), _axis_names(scene), strict=True)))
    if at:
        mark_place(axes, at)
    paint.explain(axes)


def _axis_names(scene: Scene) -> tuple[str, str]:
    if scene.units is None:
        return "longitude (degrees)", "latitude (degrees)"
    metres = scene.units[0]
    named = (name for size, name in _UNITS.items() if math.isclose(size, metres, rel_tol=1e-7))
    unit = next(named, f"units of {metres:g} m")
    across, up = ("easting", "northing") if scene.crs else ("x", "y")
    return f"{across} ({unit})", f"{up} ({unit})"
