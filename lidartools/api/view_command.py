"""The `view` command that reads the frames and predictions that `evaluate` was given."""

from pathlib import Path
from typing import Any

from lidartools.api.options import SourceOptions
from lidartools.sources.predictions.pairing import Match
from lidartools.sources.request import Input, Request

_SELECTION = ("split", "scenes", "frames", "frames_from")


def view_command(
    request: Request, predictions: Input | None, match: Match, tolerance: float | None
) -> list[str]:
    """Its words, but for the frame and the place. What came by pipe or from Python has no path."""
    words = ["lidartools", "view", _source_word(request.sources[0], "FRAMES.h5")]
    if predictions is not None:
        target = Request((predictions,)).inputs()[0][1]
        words += ["--predictions", _source_word(target or "-", "PREDICTIONS.h5")]
        words += _option("match", match if match != "position" else None)
        words += _option("tolerance", tolerance)
    unstated = Request()
    for name in SourceOptions.__annotations__:
        value = getattr(request, name)
        if name not in _SELECTION and value != getattr(unstated, name):
            words += _option("from" if name == "format" else name, value)
    return words


def _source_word(source: Any, placeholder: str) -> str:
    name, target = Request((source,)).inputs()[0]
    path = str(target) if isinstance(target, Path) else placeholder
    if path.startswith("-"):
        path = f"./{path}"
    return f"{name}={path}" if name else path


def _option(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return []
    if value is True:
        return [flag]
    if isinstance(value, tuple):
        value = ",".join(map(str, value)) or "none"
    return [flag, str(value)]
