"""Errors that the user can act on, and notes that they should see."""

import importlib
import logging
import re
from collections.abc import Iterable
from types import ModuleType

log = logging.getLogger("lidartools")

_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class LidarError(Exception):
    """A failure whose message names the file, the cause and the way out."""

    exit_status = 1


class DataError(LidarError):
    """The input cannot be read, or cannot give what was asked."""


class UsageError(LidarError):
    """The request is wrong, whatever the input holds."""

    exit_status = 2


def printable(text: str) -> str:
    """With what could steer a terminal, or break a line, spelt out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, leaving out the tail of a long list."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LidarError(
            f"{purpose} needs {module.split('.')[0]} ({error}). "
            f'In your lidartools checkout, run: pip install ".[{extra}]"'
        ) from None
