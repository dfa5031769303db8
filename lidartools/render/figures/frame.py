"""One frame: from above, as a range image, and as each layer that it has."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from lidartools.core.content import Array, Layer
from lidartools.core.labels import LabelSet
from lidartools.ops.view.snapshot import Snapshot
from lidartools.render.figures.paint import Paint, mark_place, paint_for
from lidartools.render.figures.panel import Panel

_GROUND = np.array([0.13, 0.15, 0.17])
_PIXELS = 900


def from_above(shot: Snapshot, label_set: LabelSet) -> Panel:
    paint = paint_for(shot.color, shot.values, label_set)
    draw = partial(_from_above, shot, shot.xyz, paint(shot.values), paint)
    return Panel(f"{shot.key} from above, by {shot.color}", draw, 6.4, True, name="above")


def layers(shot: Snapshot, label_set: LabelSet) -> list[Panel]:
    paint = paint_for(shot.color, shot.values, label_set)
    panels = []
    if shot.image:
        colors = np.where(shot.image["filled"][..., None], paint(shot.image["value"]), _GROUND)
        panels.append(
            Panel(
                _image_title("Range image", colors),
                partial(_range_image, shot.view, colors),
                1.8,
                True,
                name="range-image",
            )
        )
        if "residual" in shot.image:
            residual = colormaps["magma"](shot.image["residual"] / 0.2)
            panels.append(
                Panel(
                    "Residual against the frame before (0 to 0.2)",
                    partial(_range_image, shot.view, residual),
                    1.8,
                    True,
                    name="residual",
                )
            )
    for name, layer in shot.layers.items():
        panels.append(_layer_panel(name, layer, shot, label_set))
    return panels


def _image_title(name: str, image: Array) -> str:
    return f"{name}, {image.shape[0]} x {image.shape[1]}"


def _layer_panel(name: str, layer: Layer, shot: Snapshot, label_set: LabelSet) -> Panel:
    """Layers hold true classes and heights alone, so they are coloured by one of those."""
    by_class = layer["label"].any() and shot.color in ("label", "prediction", "error")
    color = "label" if by_class else "height"
    heights = layer["height"] if name == "bev" else layer["xyz"][:, 2]
    values = layer["label"] if color == "label" else heights
    paint = paint_for(color, values, label_set)
    if name == "bev":
        colors = np.where(layer["density"][..., None] > 0, paint(values), _GROUND)
        draw = partial(_bev, shot.settings[name], colors)
        return Panel(
            _image_title("Bird's-eye view", colors) + f", by {color}", draw, 5.2, name=name
        )
    draw = partial(_from_above, shot, layer["xyz"], paint(values), None)
    return Panel(
        f"{len(values):,} {'voxel centroids' if name == 'voxels' else 'sampled points'}, by "
        f"{color}",
        draw,
        5.2,
        name=name,
    )


def _dot_size(points: int) -> int:
    """Few points get larger dots, so that they can be seen."""
    if points > 60_000:
        return 1
    if points > 20_000:
        return 2
    return 3 if points > 3000 else 5


def _from_above(shot: Snapshot, xyz: Array, colors: Array, paint: Paint | None, axes: Axes) -> None:
    """The highest point colours each pixel, with x to the right and y up."""
    bounds = shot.bounds
    shown = np.count_nonzero(((bounds[0] <= xyz[:, :2]) & (xyz[:, :2] <= bounds[1])).all(axis=1))
    step = float((bounds[1] - bounds[0]).max()) / _PIXELS * _dot_size(int(shown))
    shape = np.maximum(np.ceil((bounds[1] - bounds[0]) / step), 1).astype(int)
    cell = np.floor((xyz[:, :2] - bounds[0]) / step)
    inside = np.flatnonzero(((cell >= 0) & (cell < shape)).all(axis=1))
    upwards = inside[np.argsort(xyz[inside, 2], kind="stable")]
    image = np.tile(_GROUND, (shape[1], shape[0], 1))
    image[cell[upwards, 1].astype(int), cell[upwards, 0].astype(int)] = colors[upwards]
    (left, bottom), (right, top) = bounds[0], bounds[0] + shape * step
    axes.imshow(image, origin="lower", extent=(left, right, bottom, top), interpolation="nearest")
    axes.set_anchor("W")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    if shot.at is not None:
        mark_place(axes, shot.at)
    if paint:
        paint.explain(axes)


def _range_image(view: dict[str, Any], colors: Array, axes: Axes) -> None:
    half = view["fov_horizontal"] / 2
    axes.imshow(
        colors, aspect="auto", extent=(half, -half, len(colors), 0), interpolation="nearest"
    )
    axes.set(xlabel="degrees left of straight ahead", ylabel="row")


def _bev(settings: dict[str, Any], colors: Array, axes: Axes) -> None:
    if settings["grid"] == "polar":
        near, far = settings["bounds"]
        axes.imshow(
            colors,
            origin="lower",
            aspect="auto",
            extent=(-180, 180, near, far),
            interpolation="nearest",
        )
        axes.set(xlabel="degrees left of straight ahead", ylabel="radius (m)")
        return
    back, front, right, left = settings["bounds"]
    axes.imshow(colors, extent=(left, right, back, front), interpolation="nearest")
    axes.set(xlabel="y (m)", ylabel="x (m)")
