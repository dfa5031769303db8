"""A source: an ordered list of frames, and what they have in common."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lidartools.core.columns import STANDARD, Column, in_order
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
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
    #: The columns that some frame has besides the standard ones, by name.
    columns: dict[str, Column] = field(default_factory=dict)
    #: For a shard, digests of the whole run's data and predictions. Shards must agree on them.
    digests: dict[str, str] = field(default_factory=dict)
    #: Absolute paths of what this stage and those before it in a pipe read, selected or not, which
    #: no output may replace. One that ends in / stands for every file in that folder.
    inputs: tuple[str, ...] = ()
    #: Files that look like data and gave no frame, each with the reason. Results name them.
    passed_over: tuple[str, ...] = ()
    #: Whether more parts are known to follow, so that work which needs the whole list can wait.
    continues: bool = False

    def column(self, name: str) -> Column:
        """The declaration of any column that the frames have."""
        if name == "xyz" and self.double:
            return replace(STANDARD[name], dtype="float64")
        if name == "probability":
            return replace(STANDARD[name], shape=(len(self.label_set),))
        column = STANDARD.get(name) or self.columns[name]
        if column.conflict:
            raise DataError(
                f"the field {column.field or name} is {column.conflict}, so they cannot be written "
                f"together. Leave it out with --drop {name}, or write the files one by one."
            )
        return column


@dataclass(frozen=True)
class Source:
    """The frames that are known so far.

    A pipe, or a stage that makes frames as it goes, supplies them in parts. Each part lists its own
    frames, which open once each and in order, and the next part exists only once they are read.
    """

    header: Header
    frames: list[Frame]
    #: The parts after this one. None if this is all, and its frames open in any order, at any time.
    later: Iterator[Source] | None = None

    @classmethod
    def in_parts(cls, parts: Iterator[Source]) -> Source:
        """A source whose parts come one at a time. There must be at least one."""
        marked = (replace(part, later=iter(())) for part in parts)
        return replace(next(marked), later=marked)

    @property
    def streamed(self) -> bool:
        return self.later is not None

    @property
    def scenes(self) -> dict[str, Scene]:
        return {frame.scene.name: frame.scene for frame in self.frames}

    @property
    def sensors(self) -> list[Sensor | None]:
        """The scenes' different sensors; for a shard, those of the whole list."""
        if self.header.shard:
            return [Sensor.from_json(r) if r else None for r in self.header.shard.sensors]
        return list(dict.fromkeys(scene.sensor for scene in self.scenes.values()))

    @property
    def columns(self) -> list[Column]:
        """Every column that some frame has."""
        present = set().union(*{frame.columns for frame in self.frames})
        return [self.header.column(name) for name in in_order(present, self.header.columns)]

    def parts(self) -> Iterator[Source]:
        """This part and then each later one. Running to the end proves that a pipe was whole."""
        yield self
        yield from self.later or ()

    def alone(self) -> Source:
        """This part, without those after it."""
        return replace(self, later=iter(())) if self.streamed else self

    def each(self, change: Callable[[Source], Source]) -> Source:
        """Apply a change to this part now, and to each later one as it arrives."""
        if self.later is None:
            return change(self)
        return replace(change(self), later=map(change, self.later))

    def finally_checking(self, check: Callable[[], None]) -> Source:
        """Run a check once every frame is listed, which in a pipe is at its end."""
        if (later := self.later) is None:
            check()
            return self

        def later_and_check() -> Iterator[Source]:
            yield from later
            check()

        return replace(self, later=later_and_check())

    def noting(self, *choices: str) -> Source:
        """With more `Header.choices` in every part."""
        return self.each(lambda part: part.with_header(choices=(*part.header.choices, *choices)))

    def reading(self, paths: Iterable[Path]) -> Source:
        """With more `Header.inputs` in every part."""
        # Standard input is a different file in each stage, so only what it leads to is passed on.
        real = [os.path.realpath(path) for path in paths]
        return self.each(
            lambda part: part.with_header(inputs=tuple(dict.fromkeys([*part.header.inputs, *real])))
        )

    def with_header(self, **changes: Any) -> Source:
        return replace(self, header=replace(self.header, **changes))

    def with_scenes(self, change: Callable[[Scene], Scene]) -> Source:
        """This part with a change to each scene, which its frames go on sharing."""
        scenes = {name: change(scene) for name, scene in self.scenes.items()}
        return replace(self, frames=[replace(f, scene=scenes[f.scene.name]) for f in self.frames])
