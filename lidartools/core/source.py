"""A source: an ordered list of frames, and what they have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from lidartools.core.frame import Frame, Scene
from lidartools.core.labels import LabelSet
from lidartools.core.sensor import Sensor


@dataclass(frozen=True)
class Shard:
    """Frames `start` up to `stop` of a list whose digest is `digest`."""

    index: int
    count: int
    start: int
    stop: int
    digest: str
    #: The sensors of the whole list, which an empty shard has no scene to tell.
    sensors: list[dict[str, Any] | None] = field(default_factory=list)


@dataclass(frozen=True)
class Header:
    label_set: LabelSet
    #: Whether coordinates are float64.
    double: bool = False
    #: The layers that every frame has, each with the settings that made it.
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)
    commands: tuple[str, ...] = ()
    shard: Shard | None = None
    #: Choices that shaped the frames and that no layer records. Shards must agree on them.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    header: Header
    frames: list[Frame]
    #: For a pipe: reads on to the trailer, and returns whatever follows it. None otherwise.
    following: Callable[[], Source | None] | None = None
    #: The point-cloud files behind it, selected or not, which no output may replace.
    files: tuple[str, ...] = ()

    @property
    def scenes(self) -> dict[str, Scene]:
        return {frame.scene.name: frame.scene for frame in self.frames}

    @property
    def sensors(self) -> list[Sensor | None]:
        """The scenes' different sensors; for a shard, those of the whole list."""
        if self.header.shard:
            return [Sensor.from_json(r) if r else None for r in self.header.shard.sensors]
        return list(dict.fromkeys(scene.sensor for scene in self.scenes.values()))

    def noting(self, *choices: str) -> Source:
        """With more `Header.choices`, here and in whatever follows."""

        def change(part: Source) -> Source:
            header = replace(part.header, choices=(*part.header.choices, *choices))
            return replace(part, header=header)

        return self.each(change)

    def run(self) -> Iterator[Source]:
        """This source and, once its frames are read, each that follows it in a pipe."""
        source: Source | None = self
        while source is not None:
            yield source
            source = source.following() if source.following else None

    def each(self, change: Callable[[Source], Source]) -> Source:
        """Apply a change here, and later to whatever follows."""
        changed = change(self)
        following = self.following
        if following is None:
            return changed

        def changed_following() -> Source | None:
            source = following()
            return source and source.each(change)

        return replace(changed, following=changed_following)
