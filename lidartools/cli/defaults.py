"""Defaults in --help, taken from the code. They load only when one command's help is shown."""

import inspect
import pkgutil
import re
from typing import Any

import lidartools

#: In an option's help, {module:name} stands for that value in the package.
_REFERENCE = re.compile(r"\{([\w.]+:[\w.]+)\}")


def with_default(words: str, command: str, keyword: str) -> str:
    """An option's help, with the default that it refers to or that the command's function has."""
    if "[default:" in words:
        return _REFERENCE.sub(_value_of, words)
    function = getattr(lidartools, command.replace("-", "_"))
    parameter = inspect.signature(function).parameters.get(keyword)
    if parameter is None or isinstance(parameter.default, bool):
        return words
    if parameter.default in (parameter.empty, None, ()):
        return words
    return f"{words} [default: {_as_typed(parameter.default)}]".strip()


def _value_of(reference: re.Match[str]) -> str:
    return _as_typed(pkgutil.resolve_name(f"lidartools.{reference[1]}"))


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_typed, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
