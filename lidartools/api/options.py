"""The options that functions share. Each is the command-line option of the same name."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args

from lidartools.core.errors import UsageError

P = ParamSpec("P")
R = TypeVar("R")
File = str | os.PathLike[str]
#: Names, as a sequence or with commas between.
Names = str | Sequence[str]


class SourceOptions(TypedDict, total=False):
    """How to read the sources, and which of their frames to take."""

    #: --from on the command line.
    format: File | None
    label_set: File | None
    labels: File | None
    ignore_ids: int | Sequence[int] | None
    label_field: str | None
    prediction_field: str | None
    instance_field: str | None
    prediction_ids: File | None
    columns: Names | None
    point_type: str | None
    label_type: str | None
    channel: str | None
    sensor: File | None
    intensity_scale: float | None
    origin: Sequence[float] | None
    split: Names | None
    scenes: Names | None
    frames: str | int | slice | None
    frames_from: File | None


class ThreadOptions(TypedDict, total=False):
    #: -j on the command line.
    threads: int | None


class RunOptions(ThreadOptions, total=False):
    shard: str | tuple[int, int] | None
    #: An address, a scheduler file, "local", or a `distributed.Client`.
    scheduler: Any


class OutputOptions(TypedDict, total=False):
    """Which columns the frames that a function gives have."""

    keep: Names | None
    drop: Names | None


class LocalOptions(SourceOptions, ThreadOptions, total=False):
    """For functions that need all their frames in one process."""


class Options(SourceOptions, RunOptions, total=False):
    """For functions that give a result."""


class FrameOptions(Options, OutputOptions, total=False):
    """For functions that give frames."""


class SimulationOptions(RunOptions, OutputOptions, total=False):
    """For frames that are made, not read."""


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Spell out `**options: Unpack[...]` for help(), and refuse a keyword that is no option."""
    signature = inspect.signature(function)
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (shared,) = get_args(parameter.annotation)
            parameters += [
                inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=kind)
                for name, kind in shared.__annotations__.items()
            ]
        else:
            parameters.append(parameter)
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            similar = get_close_matches(name, known, 1)
            hint = f"Did you mean {similar[0]}?" if similar else f"It takes {', '.join(known)}."
            raise UsageError(f"{function.__name__} has no option {name}. {hint}")
        return function(*arguments, **keywords)

    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call
