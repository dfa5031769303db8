"""Whether a value is what its annotation says: a loaded result, or an option given in Python."""

import numbers
import re
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import numpy as np

#: NumPy's numbers and arrays do as well as Python's, and a around number as well as a float.
_ACCEPTED: dict[Any, Any] = {
    bool: (numbers.Integral, np.bool_),
    int: numbers.Integral,
    float: numbers.Real,
    Sequence: (Sequence, np.ndarray),
}
_PLAIN_LISTS = (list[str], list[int], list[float])


class OnePer(NamedTuple):
    """Annotates a list or dict with an entry for each of the nearest list `key`, and `more`."""

    key: str
    more: int = 0

    def holds(self, value: Any, around: Any) -> bool:
        names = around[self.key]
        if isinstance(value, Mapping):
            return list(value) == names
        return len(value) == len(names) + self.more

    def __str__(self) -> str:
        return f"an entry for each of its {self.key}"


class Among(NamedTuple):
    """Annotates a list whose names, or a dict whose keys, are all in the nearest list `key`."""

    key: str

    def holds(self, value: Any, around: Any) -> bool:
        return set(value) <= set(around[self.key])

    def __str__(self) -> str:
        return f"names that are among its {self.key}"


class Matches(NamedTuple):
    """Annotates a string that matches a regular expression."""

    pattern: str

    def holds(self, value: Any, around: Any) -> bool:
        return re.fullmatch(self.pattern, value) is not None

    def __str__(self) -> str:
        return f"the form {self.pattern}"


class Length(NamedTuple):
    """Annotates a list of a fixed length."""

    entries: int

    def holds(self, value: Any, around: Any) -> bool:
        return len(value) == self.entries

    def __str__(self) -> str:
        return f"{self.entries} entries"


def misfit(value: Any, shape: Any) -> str | None:
    """The first way in which a value departs from a type, in words. None if it fits."""
    return _misfit(value, shape, "", {})


def _misfit(value: Any, shape: Any, place: str, around: Any) -> str | None:
    """`around` holds the members of the TypedDicts that the value is in."""
    origin, arguments = get_origin(shape), get_args(shape)
    where = place.lstrip("/") or "it"
    if origin is Annotated:
        inner, rule = arguments
        problem = _misfit(value, inner, place, around)
        return problem or (None if rule.holds(value, around) else f"{where} needs {rule}")
    if origin in (typing.Union, types.UnionType):
        problems = [_misfit(value, option, place, around) for option in arguments]
        return problems[0] if all(problems) else None
    if origin is Literal:
        return None if value in arguments else f"{where} is not {arguments[0]}"
    if not _is_instance(value, origin or shape):
        return f"{where} has the wrong type ({type(value).__name__})"
    if typing.is_typeddict(shape):
        if lacking := shape.__required_keys__ - value.keys():
            return f"{where} has no key {min(lacking)}"
        around = around | {key: value[key] for key in shape.__required_keys__}
    for key, member, member_shape in _members(value, shape):
        if problem := _misfit(member, member_shape, f"{place}/{key}", around):
            return problem
    return None


def _is_instance(value: Any, kind: Any) -> bool:
    if kind is Any:
        return True
    if typing.is_typeddict(kind):
        return isinstance(value, Mapping)
    if kind is Sequence and isinstance(value, str | bytes):
        return False
    return isinstance(value, _ACCEPTED.get(kind, kind))


def _members(value: Any, shape: Any) -> Iterable[tuple[Any, Any, Any]]:
    """The key, value and type of each member of a container that is yet to be checked."""
    origin, arguments = get_origin(shape), get_args(shape)
    if typing.is_typeddict(shape):
        return [(key, value[key], kind) for key, kind in _fields(shape).items() if key in value]
    if origin in (dict, Mapping):
        return ((key, member, arguments[1]) for key, member in value.items())
    if origin not in (list, Sequence):
        return ()
    # Rows of matrices are long, and their members' types settle them at once.
    if set(map(type, value)) <= {arguments[0], *get_args(arguments[0])}:
        return ()
    return ((position, member, arguments[0]) for position, member in enumerate(value))


@cache
def _fields(shape: Any) -> dict[str, Any]:
    """The type of each key. Plain lists are checked first, since `OnePer` relies on them."""
    fields = {
        key: get_args(kind)[0] if get_origin(kind) is typing.NotRequired else kind
        for key, kind in shape.__annotations__.items()
    }
    return dict(sorted(fields.items(), key=lambda field: field[1] not in _PLAIN_LISTS))
