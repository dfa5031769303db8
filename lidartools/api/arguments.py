"""Telling results from frames among what the user gives."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lidartools.api.result import Result
from lidartools.core.errors import DataError, UsageError
from lidartools.core.source import Source
from lidartools.sources.opening import default_name, is_stored, read_stored
from lidartools.sources.request import FrameSupplier, Request


@dataclass(frozen=True)
class Argument:
    """One argument: either `results`, or `frames` to pass on as a source."""

    name: str
    label: str
    results: list[Result]
    frames: Any = None


def sort_arguments(request: Request, with_tallies: bool = False) -> list[Argument]:
    inputs = request.inputs()
    if sum(target is None for _, target in inputs) > 1:
        raise UsageError("standard input can be given only once")
    found = []
    for stated, target in inputs:
        name = stated or default_name(target)
        label = (
            str(target)
            if isinstance(target, Path)
            else "standard input"
            if target is None
            else name
        )
        contents = read_stored(target) if is_stored(target) else target
        if isinstance(contents, list | Mapping):
            items = contents if isinstance(contents, list) else [contents]
            found.append(Argument(name, label, [_as_result(item, with_tallies) for item in items]))
            continue
        # A file can be opened again, by a worker too. A pipe cannot.
        again = (isinstance(target, Path) and target.is_file()) or not isinstance(contents, Source)
        prefix = (
            name if stated or (len(inputs) > 1 and not isinstance(target, FrameSupplier)) else None
        )
        found.append(Argument(name, label, [], (prefix, target if again else contents)))
    return found


def results_only(request: Request, with_tallies: bool = False) -> list[tuple[Argument, Result]]:
    given = sort_arguments(request, with_tallies)
    if frames := [item.label for item in given if not item.results]:
        raise DataError(
            f"{frames[0]} holds frames, not a result. Run describe or evaluate on it first."
        )
    return [(item, result) for item in given for result in item.results]


def _as_result(item: Any, with_tally: bool) -> Result:
    if isinstance(item, Mapping):
        return item if isinstance(item, Result) else Result(dict(item))
    from lidartools.store import results

    if with_tally:
        item.verify()
    tally = results.read_tally(item) if with_tally and results.has_tally(item) else None
    return Result(results.read_summary(item), item.header, tally)


@contextmanager
def well_formed(label: str) -> Iterator[None]:
    """JSON may have been edited by hand, or be another program's."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{label} is not a result as lidartools writes it ({error!r})") from None
