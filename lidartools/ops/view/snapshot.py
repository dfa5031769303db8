"""What `view` draws of a frame: a bounded number of its points, each with a value to colour by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block, Layer
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Header
from lidartools.ops.project_range import View, range_image
from lidartools.ops.view.gathering import Gathering, Position
from lidartools.ops.view.ground import holder_of
from lidartools.ops.view.values import columns_for, values_of

MOST_POINTS = 2**21
#: The layers that have a panel of their own, besides the range image.
LAYERS = ("voxels", "sample", "bev")
#: Metres drawn about a place, unless the user says.
_REACH = 10.0


@dataclass(frozen=True)
class Snapshot:
    key: str
    color: str
    #: In metres.
    xyz: Array
    values: Array
    #: The least and greatest x and y to draw.
    bounds: Array
    #: The place to mark, in metres.
    at: Array | None
    #: `value` and `filled` for each pixel, and `residual` if there is one. Empty with no sensor.
    image: Layer
    view: dict[str, Any]
    layers: dict[str, Layer]
    settings: dict[str, dict[str, Any]]


def take(
    frame: Frame,
    header: Header,
    color: str,
    project: bool,
    at: Position | None,
    reach: float | None,
) -> Snapshot:
    """`project` makes a range image with the scene's sensor, even where one is stored."""
    scene, content = frame.scene, frame.open()
    stored = None if project else header.layers.get("range_image")
    wanted = {*columns_for(color), *(("row", "column") if stored else ())}
    gathering = Gathering(MOST_POINTS, lambda frame: wanted, at=at)
    gathering.add(frame, content)
    (share,) = gathering.finish()
    if not share.total:
        raise DataError(f"{frame.key} has no valid point to draw")
    points = (holder_of([share], at) if at else share).points
    xyz = scene.in_metres(points["xyz"])
    values = values_of(color, frame, points)
    centre = scene.in_metres(np.array(at)) if at else None

    image: Layer = {}
    view: dict[str, Any] = stored or {}
    if stored:
        image = _image(values, points, xyz - scene.viewpoint, (stored["height"], stored["width"]))
        if (residual := content.layer("range_image").get("residual")) is not None:
            image["residual"] = residual[0]
    elif scene.sensor:
        made = View.of(scene.sensor)
        view, index = vars(made), range_image(made, frame, {"xyz": points["xyz"]})[0]["index"]
        image = {"value": values[index], "filled": index >= 0}

    layers: dict[str, Layer] = {
        name: content.layer(name) for name in LAYERS if name in header.layers
    }
    layers = {
        n: {**a, "xyz": scene.in_metres(a["xyz"])} if "xyz" in a else a for n, a in layers.items()
    }
    return Snapshot(
        frame.key,
        color,
        xyz,
        values,
        _bounds(scene.viewpoint, xyz, reach)
        if centre is None
        else _bounds(centre, xyz, reach or _REACH),
        centre,
        image,
        view,
        layers,
        header.layers,
    )


def _image(values: Array, pixels: Block, from_sensor: Array, shape: tuple[int, int]) -> Layer:
    placed = np.flatnonzero(pixels["row"] >= 0)
    inwards = placed[np.argsort(-np.linalg.norm(from_sensor[placed], axis=1), kind="stable")]
    index = np.full(shape, -1)
    index[pixels["row"][inwards], pixels["column"][inwards]] = inwards
    return {"value": values[index], "filled": index >= 0}


def _bounds(middle: Array | None, xyz: Array, reach: float | None) -> Array:
    """About a sensor or a place, as far as nearly all points lie; a map whole."""
    low, high = xyz[:, :2].min(axis=0).astype(np.float64), xyz[:, :2].max(axis=0).astype(np.float64)
    if middle is None and reach is None:
        margin = 0.01 * (high - low).max() or 1.0
        return np.array([low - margin, high + margin])
    centre = (low + high) / 2 if middle is None else middle[:2]
    half = reach or 1.1 * float(np.quantile(abs(xyz[:, :2] - centre).max(axis=1), 0.95)) or 1.0
    return centre + np.outer([-1, 1], [half, 0.7 * half])
