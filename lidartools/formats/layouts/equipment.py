"""A dataset's usual sensor and intensity scale, kept only if its first frames bear them out."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from lidartools.core import evidence
from lidartools.core.content import Block, length
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.sensor import Sensor
from lidartools.core.source import Source
from lidartools.formats.dataset import Dataset
from lidartools.formats.reading import Reading

_FIRST_FRAMES = 3
_SCENES_JUDGED = 100


def borne_out(source: Source, dataset: Dataset, reading: Reading) -> Source:
    """What the user states, by an option or in a definition of their own, is not questioned."""
    scanned = all(frame.scene.scan for frame in source.frames[:_FIRST_FRAMES])
    sensor = dataset.usual_sensor if scanned and not reading.sensor else None
    scale = None if reading.intensity_scale else dataset.intensity_scale
    if not dataset.presumed or not (sensor or scale):
        return source
    columns = {"xyz", "intensity"} if sensor else {"intensity"}
    members: dict[str, list[Frame]] = {}
    for frame in source.frames:
        members.setdefault(frame.scene.name, []).append(frame)

    drives = dataset.layout == "sequences"
    first = next(iter(members.values()), []) if drives else source.frames
    usual = _judge(_first_blocks(first, columns, _FIRST_FRAMES), sensor, scale)
    verdicts = dict.fromkeys(members, usual)
    # A drive may have been added from another vehicle. Maps are too large to look into one by one.
    for name, frames in islice(members.items(), 1, _SCENES_JUDGED if drives else 1):
        if _judge(_first_blocks(frames, columns, 1), sensor, scale, usual) != usual:
            verdicts[name] = _judge(_first_blocks(frames, columns, _FIRST_FRAMES), sensor, scale)
    if not any(verdict.changes for verdict in verdicts.values()):
        return source
    old = source.frames[0].scene.source
    noted = replace(old, assumed="; ".join(filter(None, [old.assumed, *_notes(verdicts)])))
    return source.with_scenes(lambda s: replace(s, source=noted, **verdicts[s.name].changes))


@dataclass(frozen=True)
class _Verdict:
    #: To the scene.
    changes: dict[str, Any]
    notes: list[str] = field(compare=False)


def _judge(
    first: list[tuple[Frame, Block]],
    sensor: Sensor | None,
    scale: float | None,
    without_evidence: _Verdict | None = None,
) -> _Verdict:
    if without_evidence and sum(length(block) for _, block in first) < evidence.ENOUGH:
        return without_evidence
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
    return _Verdict(changes, notes)


def _notes(verdicts: dict[str, _Verdict]) -> list[str]:
    scenes: dict[str, list[str]] = {}
    for name, verdict in verdicts.items():
        for note in verdict.notes:
            scenes.setdefault(note, []).append(name)
    return [
        note if len(names) == len(verdicts) else f"in {listed(names)}, {note}"
        for note, names in scenes.items()
    ]


def _first_blocks(frames: list[Frame], columns: set[str], count: int) -> list[tuple[Frame, Block]]:
    found = []
    for frame in islice((f for f in frames if f.columns & columns), count):
        # A frame that cannot be read gives its error to the commands that select it.
        with suppress(DataError, OSError):
            content = frame.open()
            found.append((frame, next(content.blocks(frame.columns & columns))))
            if content.long:
                break
    return found
