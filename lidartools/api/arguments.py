"""Telling results from frames among what the user gives."""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from lidartools.api.result import Result
from lidartools.core.errors import DataError, UsageError
from lidartools.core.shapes import misfit
from lidartools.core.source import Source
from lidartools.core.tally import Summary
from lidartools.ops.info.shape import AnyResult
from lidartools.render.kinds import find_kind, is_empty, kind_name
from lidartools.sources.opening import default_name, is_stored, read_stored
from lidartools.sources.request import FrameSupplier, Request


@dataclass(frozen=True)
class Argument:
    """One argument: either `results`, or `frames` to pass on as a source."""

    name: str
    label: str
    results: list[Result[Any]]
    frames: Any = None


def sort_arguments(request: Request, with_tallies: bool = False) -> list[Argument]:
    inputs = request.inputs()
    if sum(target is None for _, target in inputs) > 1:
        raise UsageError("standard input can be given only once")
    found = []
    for stated, target in inputs:
        name = stated or default_name(target)
        label = str(target) if isinstance(target, Path) else name
        if target is None:
            label = "standard input"
        contents = read_stored(target) if is_stored(target) else target
        if isinstance(contents, list | Mapping):
            items = contents if isinstance(contents, list) else [contents]
            results = [_as_result(item, label, with_tallies) for item in items]
            found.append(Argument(name, label, results))
            continue
        # A file can be opened again, by a worker too. A pipe cannot.
        again = (isinstance(target, Path) and target.is_file()) or not isinstance(contents, Source)
        prefix = (
            name if stated or (len(inputs) > 1 and not isinstance(target, FrameSupplier)) else None
        )
        found.append(Argument(name, label, [], (prefix, target if again else contents)))
    return found


def results_only(
    request: Request, with_tallies: bool = False
) -> list[tuple[Argument, Result[Any]]]:
    given = sort_arguments(request, with_tallies)
    if frames := [item.label for item in given if not item.results]:
        raise DataError(
            f"{frames[0]} holds frames, not a result. Run describe or evaluate on it first."
        )
    return [(item, result) for item in given for result in item.results]


def refuse_frame_options(request: Request, label: str, *obeyed: str) -> None:
    """Options that read or choose frames mean nothing to a result, but for those `obeyed`."""
    unstated = Request()
    for name in (field.name for field in fields(Request)):
        stated = getattr(request, name) != getattr(unstated, name)
        if stated and name not in ("sources", "command", "threads", *obeyed):
            option = "from" if name == "format" else name.replace("_", "-")
            raise UsageError(
                f"{label} is a result, and --{option} is for frames. "
                "Leave it out, or give it to the command that reads the frames."
            )


def _as_result(item: Any, label: str, with_tally: bool) -> Result[Any]:
    if isinstance(item, Result):
        return item
    header = tally = None
    if isinstance(item, Mapping):
        summary = _checked(dict(item), label)
    else:
        from lidartools.store import results

        if with_tally:
            item.verify()
        if with_tally and results.has_tally(item):
            tally = results.read_tally(item)
        summary, header = _checked(results.read_summary(item), label), item.header
    names = [*summary.get("scenes", ()), *summary.get("left_out", ())]
    names += [source["name"] for source in summary.get("sources", ())]
    return Result(summary, header, tally, loaded_names=names)


def _checked(summary: Summary, label: str) -> Summary:
    """With the keys that earlier releases lacked. It may have been edited, or be another's JSON."""
    problem = misfit(summary, AnyResult)
    if not problem and (kind := find_kind(kind_name(summary))) and not is_empty(summary):
        summary |= {
            key: copy(value) for key, value in kind.later_keys.items() if key not in summary
        }
        problem = misfit(summary, kind.shape)
    try:
        json.dumps(summary, allow_nan=False)
    except (TypeError, ValueError):
        problem = problem or "it holds a value that JSON cannot, such as NaN"
    if problem:
        raise DataError(f"{label} is not a result as lidartools writes it: {problem}")
    return summary
