"""A dataset's usual sensor and intensity scale, kept only if its first frames bear them out."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lidartools.core import evidence
from lidartools.core.content import Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.dataset import Dataset
from lidartools.formats.reading import Reading

_FIRST_FRAMES = 3


def borne_out(source: Source, dataset: Dataset, reading: Reading) -> Source:
    """What the user states, by an option or in a definition of their own, is not questioned."""
    scanned = all(frame.scene.scan for frame in source.frames[:_FIRST_FRAMES])
    sensor = dataset.usual_sensor if scanned and not reading.sensor else None
    scale = None if reading.intensity_scale else dataset.intensity_scale
    if not dataset.presumed or not (sensor or scale):
        return source
    first = _first_blocks(source.frames, {"xyz", "intensity"} if sensor else {"intensity"})
    changes: dict[str, Any] = {}
    notes = []
    if sensor and first:
        angles = np.concatenate([evidence.elevations(f.scene, b["xyz"]) for f, b in first])
        if (found := evidence.fitting_sensor(sensor, angles)) != sensor:
            changes["sensor"] = found
            notes.append(
                f"the sensor {found.name}, from the points' elevations"
                if found
                else "no sensor, as none fits the points' elevations (see --sensor)"
            )
    bright = [block["intensity"] for _, block in first if "intensity" in block]
    if scale and bright and (why := evidence.why_not_scale(scale, np.concatenate(bright))):
        changes["intensity_scale"] = None
        notes.append(f"no intensity scale, as {why} (see --intensity-scale)")
    if not changes:
        return source
    old = source.frames[0].scene.source
    noted = replace(old, assumed="; ".join(filter(None, [old.assumed, *notes])))
    return source.with_scenes(lambda scene: replace(scene, source=noted, **changes))


def _first_blocks(frames: list[Frame], columns: set[str]) -> list[tuple[Frame, Block]]:
    found = []
    for frame in islice((f for f in frames if f.columns & columns), _FIRST_FRAMES):
        # A frame that cannot be read gives its error to the commands that select it.
        with suppress(DataError, OSError):
            content = frame.open()
            found.append((frame, next(content.blocks(frame.columns & columns))))
            if content.long:
                break
    return found
