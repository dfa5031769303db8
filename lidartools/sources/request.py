"""What to read, how to read it, and which of its frames to take."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from lidartools.core import limits
from lidartools.core.command import COMMAND
from lidartools.core.errors import UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.sensor import load_sensor
from lidartools.core.source import Source
from lidartools.formats.reading import Reading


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
)
Input = str | os.PathLike[str] | FrameSupplier


@dataclass(frozen=True)
class Request:
    """Each field is the command-line option of the same name. `format` is --from."""

    sources: tuple[Any, ...] = ()
    format: str | None = None
    label_set: str | Path | None = None
    labels: str | Path | None = None
    ignore_ids: tuple[int, ...] = ()
    label_field: str | None = None
    prediction_field: str | None = None
    instance_field: str | None = None
    columns: tuple[str, ...] = ()
    point_type: str | None = None
    label_type: str | None = None
    channel: str | None = None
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
    command: str = field(default_factory=COMMAND.get)

    @classmethod
    def of(cls, sources: Sequence[Any], options: Mapping[str, Any]) -> Request:
        """Options may be spelt as on the command line, or as Python values."""
        given = {name: value for name, value in options.items() if value is not None}
        parsed = {name: _PARSERS.get(name, _same)(value) for name, value in given.items()}
        return cls(tuple(sources), **parsed)

    def inputs(self) -> list[tuple[str | None, Any]]:
        """Each source's stated name, and its path (None for standard input) or frames."""
        return [_named(source) for source in self.sources or ("-",)]

    def reading(self) -> Reading:
        stated = {name: value for name in _OF_FORMATS if (value := getattr(self, name))}
        return Reading(
            stated,
            label_set=load_label_set(self.label_set) if self.label_set else None,
            sensor=load_sensor(self.sensor) if self.sensor else None,
            intensity_scale=self.intensity_scale,
        )

    def choices(self) -> list[str]:
        """The stated options that change what frames hold, and that no label set records."""
        names = "label_field prediction_field instance_field columns prediction_ids origin"
        return [f"{name}={value}" for name in names.split() if (value := getattr(self, name))]

    def paths(self) -> list[Path]:
        """Everything that is read, and so must not be replaced."""
        named = (self.format, self.label_set, self.labels, self.prediction_ids, self.frames_from)
        paths = [Path(name) for name in named if name]
        for _, source in self.inputs():
            if isinstance(source, FrameSupplier):
                paths += source.paths()
            elif source is None or isinstance(source, Path):
                paths.append(source or Path("/dev/stdin"))
        return paths


def _named(source: Any) -> tuple[str | None, Any]:
    if isinstance(source, tuple):
        return source[0], _named(source[1])[1]
    if not isinstance(source, str | os.PathLike):
        return None, source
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


def _same(value: Any) -> Any:
    return value


def as_words(value: str | Sequence[str]) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    if not (words := tuple(str(part).strip() for part in parts)) or all(words):
        return words
    raise UsageError(f"{value!r} has an empty name in it. Is a shell variable unset?")


def _slice(value: str | int | slice) -> slice:
    if isinstance(value, slice):
        return value
    try:
        ends = [int(end) if end.strip() else None for end in str(value).split(":")]
        if len(ends) == 1 and ends[0] is not None:
            return slice(ends[0], ends[0] + 1 or None)
        if len(ends) == 2 or (len(ends) == 3 and (ends[2] is None or ends[2] > 0)):
            return slice(*ends)
    except ValueError:
        pass
    raise UsageError(f"--frames takes START:STOP[:STEP], as in 0:1000:10, not {value!r}")


def _shard(value: str | tuple[int, int]) -> tuple[int, int]:
    try:
        index, count = map(int, value.split("/") if isinstance(value, str) else value)
    except ValueError:
        index = count = 0
    if not 0 <= index < count <= limits.SHARDS:
        raise UsageError(
            f"--shard takes I/N, with I from 0 to N - 1 and N within the limit of "
            f"{limits.SHARDS:,}, not {value!r}"
        )
    return index, count


def _origin(value: Sequence[float]) -> tuple[float, ...]:
    if len(value) != 3 or not all(map(math.isfinite, value)):
        raise UsageError("--origin takes three numbers: X,Y,Z")
    return tuple(map(float, value))


def _intensity_scale(value: float) -> float:
    if not 0 < value < math.inf:
        raise UsageError("--intensity-scale takes the intensity of a full return, above 0")
    return float(value)


def _threads(value: int) -> int:
    if not 1 <= value <= limits.THREADS:
        raise UsageError(f"-j is limited to 1 to {limits.THREADS:,} threads")
    return value


_PARSERS: dict[str, Any] = {
    **dict.fromkeys(("columns", "split", "scenes", "keep", "drop"), as_words),
    "frames": _slice,
    "shard": _shard,
    "origin": _origin,
    "threads": _threads,
    "intensity_scale": _intensity_scale,
}
