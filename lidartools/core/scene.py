"""Scenes: what the frames of one drive, scan or tile have in common."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.core.sensor import Sensor


@dataclass(frozen=True)
class Provenance:
    """The dataset or files that some scenes came from."""

    name: str
    dataset: str
    #: The label set whose raw ids `raw_label` holds.
    label_set: LabelSet
    #: The class of each raw id, in the label set now in force.
    classes: dict[int, int] = field(repr=False)
    #: What was assumed where the layout could not tell.
    assumed: str = ""
    synthetic: bool = False


@dataclass(frozen=True)
class Scene:
    name: str
    source: Provenance = field(repr=False)
    split: str | None = None
    #: A scan has its sensor at the origin of each frame. Anything else is a map.
    scan: bool = False
    sensor: Sensor | None = None
    #: Where a map was seen from, in its own units, if the user said.
    origin: tuple[float, float, float] | None = None
    #: The intensity of a full return, and of a full colour channel.
    intensity_scale: float | None = None
    rgb_scale: int = 255
    #: Metres per unit on each axis. None for degrees.
    units: tuple[float, float, float] | None = (1.0, 1.0, 1.0)
    crs: str | None = None
    #: What writing the scene back needs, as JSON values: LAS scale and offset, a calibration.
    extras: dict[str, Any] = field(default_factory=dict, repr=False)

    def in_metres(self, xyz: Array) -> Array:
        if self.units is None:
            raise DataError(
                f"{self.name}: its coordinates are in degrees, and this needs lengths. "
                "Reproject it first, for example with `pdal translate`."
            )
        return xyz if self.units == (1.0, 1.0, 1.0) else xyz * np.array(self.units)

    @property
    def viewpoint(self) -> Array | None:
        """The position that ranges are measured from, in metres."""
        if self.origin is not None:
            return self.in_metres(np.array(self.origin, np.float64))
        return np.zeros(3) if self.scan else None

    def from_sensor(self, xyz: Array) -> Array:
        """Coordinates in metres from the viewpoint."""
        if self.origin is not None:
            return self.in_metres(xyz) - self.viewpoint
        if not self.scan:
            raise DataError(
                f"{self.name} is a map, with no sensor position to measure range from. "
                "Give one with --origin X,Y,Z."
            )
        return self.in_metres(xyz)

    def valid(self, xyz: Array) -> Array:
        """Which points are finite and, in a scan, not at the sensor."""
        x, y, z = xyz.T
        finite = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
        return finite & ((x != 0) | (y != 0) | (z != 0)) if self.scan else finite


def usual_split(split: str | None) -> str:
    """One spelling for the names that datasets give their splits."""
    name = (split or "").lower().removeprefix("mini_")
    return {"val": "valid", "validation": "valid", "training": "train"}.get(name, name)
