"""What to read, how to read it, and which of its frames to take."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from lidartools.core.command import COMMAND
from lidartools.core.errors import UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.sensor import AUTO, Sensor, load_sensor
from lidartools.core.source import Source
from lidartools.formats.reading import Reading
from lidartools.sources.identity import digest
from lidartools.sources.option_values import parse_option


@runtime_checkable
class FrameSupplier(Protocol):
    """Frames that an earlier call in Python made."""

    def source(self) -> Source: ...

    def paths(self) -> list[Path]: ...


#: The options that only some formats have a use for.
_OF_FORMATS = (
    "format",
    "columns",
    "point_type",
    "label_type",
    "channel",
    "label_field",
    "prediction_field",
    "instance_field",
    "topic",
    "world_frame",
    "pose_topic",
    "salvage",
    "drive",
    "poses",
)
_CHOICES = (
    "label_field",
    "prediction_field",
    "instance_field",
    "columns",
    "prediction_ids",
    "origin",
    "point_type",
    "label_type",
    "channel",
    "intensity_scale",
    "ignore_ids",
    "topic",
    "world_frame",
    "pose_topic",
    "drive",
)
Input = str | os.PathLike[str] | FrameSupplier


@dataclass(frozen=True)
class Request:
    """Each field is the command-line option of the same name. `format` is --from."""

    sources: tuple[Any, ...] = ()
    format: str | None = None
    label_set: str | Path | None = None
    labels: str | Path | None = None
    ignore_ids: tuple[int, ...] | None = None
    label_field: str | None = None
    prediction_field: str | None = None
    instance_field: str | None = None
    columns: tuple[str, ...] = ()
    point_type: str | None = None
    label_type: str | None = None
    channel: str | None = None
    topic: str | None = None
    world_frame: str | None = None
    pose_topic: str | None = None
    salvage: bool = False
    drive: bool = False
    poses: str | Path | None = None
    sensor: str | Path | None = None
    intensity_scale: float | None = None
    prediction_ids: str | Path | None = None
    origin: tuple[float, float, float] | None = None

    split: tuple[str, ...] = ()
    scenes: tuple[str, ...] = ()
    frames: slice | None = None
    frames_from: str | Path | None = None
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None

    threads: int | None = None
    scheduler: Any = None
    #: Whether one process hands out all the shards, which then need no proof of being of one run.
    one_run: bool = False
    #: Whether the command uses a sensor, so that scans without one should be measured.
    needs_sensor: bool = False
    #: Whether the command reads points alone, so that sources need not agree on their classes.
    points_only: bool = False
    #: Whether the command expects that only some frames of a sequence have files of labels.
    partly_labelled: bool = False
    #: Recorded in what is written.
    command: str = field(default_factory=COMMAND.get)

    @classmethod
    def of(cls, sources: Sequence[Any], options: Mapping[str, Any]) -> Request:
        """Options may be spelt as on the command line, or as Python values."""
        given = {name: value for name, value in options.items() if value is not None}
        parsed = {name: parse_option(name, value) for name, value in given.items()}
        request = cls(tuple(sources), **parsed)
        request.inputs()
        return request

    def inputs(self) -> list[tuple[str | None, Any]]:
        """Each source's stated name, and its path (None for standard input) or frames."""
        return [_named(source) for source in self.sources or ("-",)]

    def named_sensor(self) -> Sensor | None:
        return load_sensor(self.sensor) if self.sensor and self.sensor != AUTO else None

    def reading(self) -> Reading:
        stated = {name: value for name in _OF_FORMATS if (value := getattr(self, name))}
        return Reading(
            stated,
            label_set=load_label_set(self.label_set) if self.label_set else None,
            sensor=self.named_sensor(),
            intensity_scale=self.intensity_scale,
            partly_labelled=self.partly_labelled,
        )

    def choices(self) -> list[str]:
        """The stated options that change what frames hold, and that no label set records."""
        stated = {name: getattr(self, name) for name in _CHOICES}
        # Files are told by what they hold, since each node may keep its own copy.
        named = self.named_sensor()
        stated["sensor"] = digest(repr(replace(named, name=""))) if named else self.sensor
        if self.prediction_ids and Path(self.prediction_ids).is_file():
            stated["prediction_ids"] = digest(Path(self.prediction_ids).read_bytes())
        if self.poses:
            stated["poses"] = digest(Path(self.poses).read_bytes())
        return [f"{name}={value}" for name, value in stated.items() if value]

    def paths(self) -> list[Path]:
        """Everything that is read, and so must not be replaced."""
        named = (
            self.format,
            self.label_set,
            self.labels,
            self.prediction_ids,
            self.frames_from,
            self.poses,
            self.sensor,
        )
        paths = [Path(name) for name in named if name]
        for _, source in self.inputs():
            if isinstance(source, FrameSupplier):
                paths += source.paths()
            elif source is None or isinstance(source, Path):
                paths.append(source or Path("/dev/stdin"))
        return paths


def _named(source: Any) -> tuple[str | None, Any]:
    if isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], str | None):
        return source[0], _named(source[1])[1]
    is_result = isinstance(source, Mapping) and "kind" in source
    if is_result or isinstance(source, FrameSupplier | Source):
        return None, source
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"a source is a path, frames or a result, not {type(source).__name__}. Give several "
            "as separate arguments, or join them with lidartools.open(*sources); for arrays, use "
            "lidartools.from_arrays."
        )
    name, equals, rest = os.fspath(source).partition("=")
    if (
        isinstance(source, str)
        and equals
        and name
        and "/" not in name
        and not Path(source).exists()
    ):
        return name, None if rest == "-" else Path(rest).expanduser()
    if not os.fspath(source):
        raise UsageError("a source is an empty string. Is a shell variable unset?")
    return None, None if source == "-" else Path(source)
