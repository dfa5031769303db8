"""The options that functions share. Each is the command-line option of the same name."""

import functools
import inspect
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, Union, get_args, get_origin

import numpy as np

from lidartools.core.errors import UsageError
from lidartools.core.shapes import misfit
from lidartools.sources.request import FrameSupplier

P = ParamSpec("P")
R = TypeVar("R")
File = str | os.PathLike[str]
#: Names, as a sequence or with commas between.
Names = str | Sequence[str]
_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    os.PathLike: "a Path",
}


class SourceOptions(TypedDict, total=False):
    """How to read the sources, and which of their frames to take."""

    #: --from on the command line.
    format: File | None
    label_set: File | None
    labels: File | None
    ignore_ids: int | str | Sequence[int] | None
    label_field: str | None
    prediction_field: str | None
    instance_field: str | None
    prediction_ids: File | None
    columns: Names | None
    point_type: str | None
    label_type: str | None
    channel: str | None
    topic: str | None
    world_frame: str | None
    pose_topic: str | None
    salvage: bool | None
    drive: bool | None
    poses: File | None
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


def as_tuple(values: Sequence[R] | None) -> tuple[R, ...] | None:
    """A list or an array as a tuple of Python's own numbers, which JSON can hold."""
    return None if values is None else tuple(np.asarray(values).tolist())


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Spell out `**options: Unpack[...]` for help(), and refuse a wrong keyword or type.

    Sources and the shared options are checked by `Request`.
    """
    signature = inspect.signature(function, eval_str=True)
    called = function.__qualname__.removesuffix(".__init__")
    parameters, own = [], {}
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (shared,) = get_args(parameter.annotation)
            parameters += [
                inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=kind)
                for name, kind in shared.__annotations__.items()
            ]
            continue
        parameters.append(parameter)
        is_source = FrameSupplier in get_args(parameter.annotation)
        is_typed = parameter.annotation is not parameter.empty
        if is_typed and not is_source and parameter.kind is not parameter.VAR_POSITIONAL:
            own[parameter.name] = parameter.annotation
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            from difflib import get_close_matches

            similar = get_close_matches(name, known, 1)
            hint = f"Did you mean {similar[0]}?" if similar else f"It takes {', '.join(known)}."
            raise UsageError(f"{called} has no option {name}. {hint}")
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise UsageError(f"{called}: {error}") from None
        for name, value in given.items():
            if name in own and misfit(value, own[name]):
                raise UsageError(
                    f"{called} takes as {name} {_in_words(own[name])}, not {reprlib.repr(value)}"
                )
        # Settings are recorded as JSON, which cannot hold NumPy's numbers.
        keywords.update({k: v.item() for k, v in keywords.items() if isinstance(v, np.generic)})
        return function(*arguments, **keywords)

    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


def _in_words(kind: Any) -> str:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(_in_words(member) for member in members if member is not NoneType)
    if origin is Sequence:
        return f"a list (each {_in_words(members[0])})"
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin is Mapping:
        return "a dict"
    return _WORDS.get(origin or kind) or f"a {getattr(kind, '__name__', kind)}"
