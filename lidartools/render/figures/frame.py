"""One frame: from above, as a range image, and as each layer that it has."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from lidartools.core.content import Array, Layer
from lidartools.core.labels import LabelSet
from lidartools.ops.snapshot import Snapshot
from lidartools.render.figures.panel import Panel, color_legend

_GROUND = np.array([0.13, 0.15, 0.17])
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
}
_PIXELS = 900


@dataclass(frozen=True)
class _Paint:
    """Turns values into colours, and explains them."""

    palette: Array | None = None
    legend: dict[str, Any] | None = None
    scale: ScalarMappable | None = None
    unit: str = ""

    def __call__(self, values: Array) -> Array:
        if self.scale is not None:
            return self.scale.to_rgba(values.reshape(-1))[:, :3].reshape(*values.shape, 3)
        assert self.palette is not None
        return self.palette[values]

    def explain(self, axes: Axes) -> None:
        if self.scale is not None:
            axes.figure.colorbar(self.scale, ax=axes, label=self.unit, shrink=0.7)
        elif self.legend:
            color_legend(axes, self.legend)


def _paint(color: str, values: Array, label_set: LabelSet) -> _Paint:
    if color in _SCALES:
        finite = values[np.isfinite(values)]
        ends = np.quantile(finite, [0.01, 0.99]) if len(finite) else (0, 1)
        return _Paint(
            scale=ScalarMappable(Normalize(*ends), colormaps[_SCALES[color][0]]),
            unit=_SCALES[color][1],
        )
    if color == "error":
        return _Paint(np.array(list(_ERRORS.values())), _ERRORS)
    palette = np.array([_GREY, *(np.divide(entry.color, 255) for entry in label_set.classes)])
    names = ["(ignored)", *label_set.names]
    return _Paint(palette, {names[number]: palette[number] for number in np.unique(values)})


def figures(shot: Snapshot, label_set: LabelSet) -> list[Panel]:
    paint = _paint(shot.color, shot.values, label_set)
    above = partial(_from_above, shot.bounds, shot.xyz, paint(shot.values), paint)
    panels = [Panel(f"{shot.key} from above, by {shot.color}", above, 6.4, True)]
    if shot.image:
        colors = np.where(shot.image["filled"][..., None], paint(shot.image["value"]), _GROUND)
        panels.append(
            Panel(
                _image_title("Range image", colors),
                partial(_range_image, shot.view, colors),
                1.8,
                True,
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
                )
            )
    for name, layer in shot.layers.items():
        panels.append(_layer_panel(name, layer, shot, label_set))
    return panels


def _image_title(name: str, image: Array) -> str:
    return f"{name}, {image.shape[0]} x {image.shape[1]}"


def _layer_panel(name: str, layer: Layer, shot: Snapshot, label_set: LabelSet) -> Panel:
    """Layers hold true classes and heights alone, so they are coloured by one of those."""
    color = "label" if layer["label"].any() and shot.color not in _SCALES else "height"
    heights = layer["height"] if name == "bev" else layer["xyz"][:, 2]
    values = layer["label"] if color == "label" else heights
    paint = _paint(color, values, label_set)
    if name == "bev":
        colors = np.where(layer["density"][..., None] > 0, paint(values), _GROUND)
        draw = partial(_bev, shot.settings[name], colors)
        return Panel(_image_title("Bird's-eye view", colors) + f", by {color}", draw, 5.2)
    draw = partial(_from_above, shot.bounds, layer["xyz"], paint(values), None)
    return Panel(
        f"{len(values):,} {'voxel centroids' if name == 'voxels' else 'sampled points'}, by "
        f"{color}",
        draw,
        5.2,
    )


def _dot_size(points: int) -> int:
    """Few points get larger dots, so that they can be seen."""
    if points > 60_000:
        return 1
    return 2 if points > 1000 else 5


def _from_above(bounds: Array, xyz: Array, colors: Array, paint: _Paint | None, axes: Axes) -> None:
    """The highest point colours each pixel, with x to the right and y up."""
    step = float((bounds[1] - bounds[0]).max()) / _PIXELS * _dot_size(len(xyz))
    shape = np.maximum(np.ceil((bounds[1] - bounds[0]) / step), 1).astype(int)
    cell = np.floor((xyz[:, :2] - bounds[0]) / step)
    inside = np.flatnonzero(((cell >= 0) & (cell < shape)).all(axis=1))
    upwards = inside[np.argsort(xyz[inside, 2], kind="stable")]
    image = np.tile(_GROUND, (shape[1], shape[0], 1))
    image[cell[upwards, 1].astype(int), cell[upwards, 0].astype(int)] = colors[upwards]
    (left, bottom), (right, top) = bounds[0], bounds[0] + shape * step
    axes.imshow(image, origin="lower", extent=(left, right, bottom, top), interpolation="nearest")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.set(xlabel="x (m)", ylabel="y (m)")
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
