"""The frames that a description measures, and how a tally keeps what they showed.

Each shard, and each part of a pipe, measures the frames that it would choose if it were all there
is. Those include its share of the whole run's choice, which the summary picks out again.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.core.scene import Scene
from lidartools.core.tally import Counts, Tally
from lidartools.ops.sensor.layout import FIRST_FRAMES, UNKNOWN
from lidartools.ops.sensor.shape import Layout, Profile

_UNIT = 10_000
#: A stored number's key is its frame's hash, then its field's number, then its place in the field.
_FIELDS = (
    "fixed_beams", "beam_count", "beams", "fov_up", "fov_down", "fov_horizontal", "columns",
    "dropouts", "returns", "lowest", "highest", "mount_height", "range_quartiles",
    "returns_by_range", "intensity_quantiles",
)  # fmt: skip
_FIELD_SHIFT, _FRAME_SHIFT = 10, 16
_LISTS = {"beams", "range_quartiles", "returns_by_range", "intensity_quantiles"}
_TYPES = {"fixed_beams": bool} | dict.fromkeys(
    ("beam_count", "columns", "returns", "returns_by_range"), int
)

#: A scene's name, and a frame's.
Name = tuple[str, str]


class Quota(NamedTuple):
    """The most frames to profile."""

    of_scene: int = 8
    of_source: int = 32


class Sample:
    """Of the scans that were added, each source's first few, and a few from all over it."""

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        #: By source: the frames whose layout is measured, and those that are profiled.
        self.first: dict[str, list[Name]] = {}
        self.spread: dict[str, list[Name]] = {}

    def add(self, frames: Iterable[tuple[Scene, str]]) -> None:
        new: dict[str, list[Name]] = {}
        for scene, name in frames:
            if scene.scan and scene.units:
                new.setdefault(scene.source.name, []).append((scene.name, name))
        for source, names in new.items():
            self.first[source] = [*self.first.get(source, ()), *names][:FIRST_FRAMES]
            self.spread[source] = self._chosen(source, [*self.spread.get(source, ()), *names])

    def _chosen(self, source: str, names: list[Name]) -> list[Name]:
        """Scenes take turns to give a frame. Hashes of names order both, as any shard can tell."""
        scenes: dict[str, list[str]] = {}
        for scene, name in names:
            scenes.setdefault(scene, []).append(name)
        ranked = sorted(
            (turn, _hash(scene.removeprefix(f"{source}/")), scene, name)
            for scene, own in scenes.items()
            for turn, name in enumerate(sorted(own, key=_hash)[: self._quota.of_scene])
        )
        return [(scene, name) for _, _, scene, name in ranked[: self._quota.of_source]]


def sample_of(tally: Tally) -> Sample:
    sample = Sample(Quota(*tally.settings.get("quota", ())))
    sample.add((part.scene, name) for part in tally.scenes.values() for name in part.frames)
    return sample


def keep_only_sample(tally: Tally) -> None:
    """Drop what shards measured besides, so that a saved tally is the same however it was made."""
    sample = sample_of(tally)
    starts: dict[str, list[int]] = {}
    for chosen, fields in ((sample.first, UNKNOWN), (sample.spread, Profile.__annotations__)):
        for scene, frame in chain.from_iterable(chosen.values()):
            starts.setdefault(scene, []).extend(_key(frame, field) for field in fields)
    for scene, part in tally.scenes.items():
        if (counts := part.counts.pop("sensor", None)) and scene in starts:
            keys, numbers = counts.totals()
            if (kept := np.isin(keys >> _FIELD_SHIFT << _FIELD_SHIFT, starts[scene])).any():
                part.counts["sensor"] = Counts()
                part.counts["sensor"].add(keys[kept], numbers[kept])


def _hash(name: str) -> int:
    return xxhash.xxh3_64_intdigest(name.encode(errors="surrogateescape")) >> _FRAME_SHIFT + 1


def _key(frame: str, field: str) -> int:
    return _hash(frame) << _FRAME_SHIFT | _FIELDS.index(field) << _FIELD_SHIFT


def packed(frame: str, values: Mapping[str, Any]) -> tuple[Array, Array]:
    """A frame's layout or profile as sparse sums, whose keys no other frame of its scene has."""
    numbers = {
        _key(frame, field) + place: round(n * _UNIT)
        for field, value in values.items()
        if value is not None
        for place, n in enumerate(value if field in _LISTS else [value])
    }
    return np.array(list(numbers), np.int64), np.array(list(numbers.values()), np.int64)


def unpacked_layout(frame: str, sums: tuple[Array, Array]) -> Layout | None:
    return _unpacked(frame, sums, UNKNOWN)


def unpacked_profile(frame: str, sums: tuple[Array, Array]) -> Profile | None:
    return _unpacked(frame, sums, Profile.__annotations__)


def _unpacked(frame: str, sums: tuple[Array, Array], fields: Iterable[str]) -> Any:
    keys, numbers = sums
    values = {}
    for field in fields:
        start = _key(frame, field)
        first, last = np.searchsorted(keys, [start, start + (1 << _FIELD_SHIFT)])
        found = [_TYPES.get(field, float)(n / _UNIT) for n in numbers[first:last].tolist()]
        if found:
            values[field] = found if field in _LISTS else found[0]
    return dict.fromkeys(fields) | values if values else None
