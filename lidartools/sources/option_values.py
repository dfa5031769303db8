"""The values of the shared options, spelt as on the command line or as Python values."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.errors import UsageError


def parse_option(name: str, value: Any) -> Any:
    types, wanted, parse = _OPTIONS[name]
    if not isinstance(value, types):
        raise UsageError(f"{name} takes {wanted}, not {type(value).__name__}")
    return parse(value)


def as_words(value: str | Sequence[Any]) -> tuple[str, ...]:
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


def _ids(value: int | str | Sequence[int]) -> tuple[int, ...]:
    words = as_words(str(value) if isinstance(value, int | np.integer) else value)
    if words == ("none",):
        return ()
    if not all(word.removeprefix("-").isdecimal() and abs(int(word)) < 2**31 for word in words):
        raise UsageError("--ignore-ids takes whole numbers with commas between, or none")
    return tuple(sorted(map(int, words)))


def _unchanged(value: Any) -> Any:
    return value


_LISTS = (list, tuple, set, range, np.ndarray)
_WHOLE = (int, np.integer)
#: For each option: its Python types, those in words, and what checks and converts its value.
_OPTIONS: dict[str, tuple[Any, str, Callable[[Any], Any]]] = {
    **dict.fromkeys(
        ("format", "label_set", "labels", "sensor", "prediction_ids"),
        ((str, os.PathLike), "a built-in name, or the path of a YAML file", _unchanged),
    ),
    **dict.fromkeys(
        (
            "label_field",
            "prediction_field",
            "instance_field",
            "point_type",
            "label_type",
            "channel",
            "topic",
            "world_frame",
            "pose_topic",
        ),
        (str, "a name", _unchanged),
    ),
    **dict.fromkeys(
        ("columns", "split", "scenes", "keep", "drop"), ((str, *_LISTS), "names", as_words)
    ),
    "ignore_ids": ((str, *_WHOLE, *_LISTS), "ids", _ids),
    "frames": ((str, slice, *_WHOLE), "a position or a slice", _slice),
    "frames_from": ((str, os.PathLike), "the path of a list", _unchanged),
    "poses": ((str, os.PathLike), "the path of a file", _unchanged),
    **dict.fromkeys(("salvage", "drive"), (bool, "True or False", _unchanged)),
    "origin": (_LISTS, "three numbers", _origin),
    "intensity_scale": ((float, np.floating, *_WHOLE), "a number", _intensity_scale),
    "shard": ((str, tuple, list), '"I/N" or (I, N)', _shard),
    "threads": (_WHOLE, "a whole number", _threads),
    "scheduler": (object, "an address", _unchanged),
}
