"""`simulate`: synthetic drives."""

import os
from pathlib import Path
from typing import Any, Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import File, Names, SimulationOptions, public
from lidartools.core.sensor import load_sensor
from lidartools.core.source import Source
from lidartools.ops.simulate import drive
from lidartools.ops.simulate.street import KINDS
from lidartools.sources.opening import open_source
from lidartools.sources.option_values import as_words
from lidartools.sources.request import Request


@public
def simulate(
    *,
    kinds: Names = tuple(KINDS),
    scenes: int | None = None,
    frames: int = 10,
    sensor: File = "hdl64e",
    interval: float = 0.5,
    seed: int = 0,
    **options: Unpack[SimulationOptions],
) -> Frames:
    """Synthetic drives of `frames` frames, `interval` seconds apart. By default, one of a kind."""
    names = as_words(kinds)
    count = len(names) if scenes is None else scenes
    settings = names, count, frames, load_sensor(os.fspath(sensor)), interval, seed
    return Frames(Request.of([_Simulation(settings)], options), open_source)


class _Simulation:
    def __init__(self, settings: tuple[Any, ...]) -> None:
        self._settings = settings

    def source(self) -> Source:
        return drive.simulate(*self._settings)

    def paths(self) -> list[Path]:
        return []
