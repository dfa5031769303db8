"""Frames from NumPy arrays."""

from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from lidartools.api.frames import Frames
from lidartools.api.options import (
    FrameOptions,
    public,
)
from lidartools.core.content import Block, InMemory, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.core.sensor import Sensor, load_sensor
from lidartools.core.source import Header, Source
from lidartools.formats.clouds.values import whole_numbers
from lidartools.sources.opening import open_source
from lidartools.sources.request import Request


@public
def from_arrays(
    xyz: ArrayLike | None = None,
    *,
    label: ArrayLike | None = None,
    prediction: ArrayLike | None = None,
    instance: ArrayLike | None = None,
    predicted_instance: ArrayLike | None = None,
    intensity: ArrayLike | None = None,
    scene: str = "arrays",
    name: str = "0",
    **options: Unpack[FrameOptions],
) -> Frames:
    """One frame. `label` and `prediction` hold ids as files do, read by `label_set` if given.

    With a `sensor` the points are a scan, and otherwise a map.
    """
    ids = {
        "raw_label": label,
        "raw_prediction": prediction,
        "instance": instance,
        "predicted_instance": predicted_instance,
    }
    points = {
        k: whole_numbers(np.ravel(v), f"the values of {k}") for k, v in ids.items() if v is not None
    }
    if intensity is not None:
        points["intensity"] = np.array(intensity, np.float32).reshape(-1)
    if xyz is not None:
        single = np.asarray(xyz).dtype == np.float32
        points["xyz"] = np.array(xyz, np.float32 if single else np.float64, order="C")
        if points["xyz"].shape[1:] != (3,):
            raise DataError(f"xyz has shape {points['xyz'].shape}, not (N, 3)")
    if not points or any(len(values) != length(points) for values in points.values()):
        raise DataError(f"the arrays need one length: { ({k: len(v) for k, v in points.items()}) }")
    sensor = options.get("sensor")
    made = _Arrays(points, scene, name, load_sensor(sensor) if sensor else None)
    return Frames(Request.of([made], options), open_source)


class _Arrays:
    def __init__(self, points: Block, scene: str, name: str, sensor: Sensor | None) -> None:
        self._points, self._scene, self._name, self._sensor = points, scene, name, sensor

    def source(self) -> Source:
        origin = Provenance("arrays", "arrays", NO_LABELS, {})
        scene = Scene(self._scene, origin, scan=self._sensor is not None, sensor=self._sensor)
        frame = Frame(scene, self._name, frozenset(self._points), partial(InMemory, self._points))
        double = "xyz" in self._points and self._points["xyz"].dtype == np.float64
        return Source(Header(NO_LABELS, double), [frame])

    def paths(self) -> list[Path]:
        return []
