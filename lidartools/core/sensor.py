"""Spinning sensors: the range image that suits each, and its beams."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from lidartools.core import document

#: What --sensor takes for the sensor that the scans themselves show.
AUTO = "auto"
#: The name of a sensor that was found so, also in the YAML that it is saved as.
MEASURED = "measured"
_RECOGNISED = document.DATA / "recognised_sensors.yaml"


@dataclass(frozen=True)
class Sensor:
    """Angles are in degrees. `beams` holds the elevations from the top down, if known."""

    name: str
    height: int
    width: int
    fov_up: float
    fov_down: float
    beams: tuple[float, ...] = ()

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Sensor:
        return cls(**{**record, "beams": tuple(record["beams"])})


def load_sensor(name: str | os.PathLike[str]) -> Sensor:
    """A built-in sensor by name, or one from a YAML file."""
    path = document.locate(name, "sensors", "sensor")
    return _built_in(path) if path.is_relative_to(document.DATA) else _read(path)


@cache
def recognised_presets() -> list[Sensor]:
    """Those that elevations alone tell apart. Others share their fields of view."""
    return [load_sensor(name) for name in document.read(_RECOGNISED).texts()]


def _read(path: Path) -> Sensor:
    node = document.read(path)
    node.only("name", "about", "height", "width", "fov_up", "fov_down", "beams")
    sensor = Sensor(
        name=node.get("name", path.stem).text(),
        height=node["height"].integer(),
        width=node["width"].integer(),
        fov_up=node["fov_up"].number(),
        fov_down=node["fov_down"].number(),
        beams=tuple(beam.number() for beam in node.get("beams").entries()),
    )
    if sensor.beams and len(sensor.beams) != sensor.height:
        raise node.error(f"{len(sensor.beams)} beams do not match a height of {sensor.height}")
    if any(upper <= lower for upper, lower in pairwise(sensor.beams)):
        raise node["beams"].error("elevations must fall from the top beam to the bottom one")
    return sensor


_built_in = cache(_read)
