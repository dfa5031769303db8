"""Functions that say what something holds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lidartools.api.result import Job, Result, run
from lidartools.api.saved import look_at, well_formed
from lidartools.core import document
from lidartools.core.errors import UsageError
from lidartools.core.label_files import load_label_set
from lidartools.ops import label_tables
from lidartools.ops.check import Check
from lidartools.ops.info import Info, about_result
from lidartools.sources.opening import narrow, open_whole
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import select, take_shard


def info(*sources: Input | Result, **options: Any) -> Result:
    """What a source or a result holds."""
    request = Request.of(sources, options)
    given = look_at(request)
    results = [result for item in given for result in item.results]
    if not results:
        return run(replace(request, sources=tuple(item.frames for item in given)), _info)
    if len(results) > 1 or len(given) > 1:
        raise UsageError("info shows one result at a time")
    with well_formed(given[0].label):
        return Result(about_result(results[0].summary, results[0].header), inputs=request.paths())


def _info(request: Request) -> Job:
    source = narrow(open_whole(request, infer=False), request)
    return Job(source, Info(source.header.layers))


def check(*sources: Input, **options: Any) -> Result:
    """Read everything. The result's `faults` lists all that is wrong."""
    request = Request.of(sources, options)
    given = look_at(request, with_tallies=True)
    if frames := tuple(item.frames for item in given if item.frames):
        return run(replace(request, sources=frames), _check)
    return Result(
        {"kind": "check", "sources": [], "frames": 0, "points": 0, "faults": []},
        inputs=request.paths(),
    )


def _check(request: Request) -> Job:
    source = select(open_whole(request, infer=False), request)
    source = take_shard(source, *request.shard) if request.shard else source
    op = Check(source)
    return Job(op.guard(source), op, {"faults": op.faults})


def labels(name: str | Path | None = None, *, into: str | Path | None = None) -> Result:
    """The built-in label sets; or one, and what its maps or one `into` another merge and drop."""
    known = document.built_in("label_sets")
    if name is None:
        return Result(label_tables.overview(list(map(load_label_set, known))))
    label_set = load_label_set(name)
    targets = [into] if into else [target for target in label_set.maps if target in known]
    inputs = [Path(path) for path in (name, into) if path]
    return Result(label_tables.detail(label_set, list(map(load_label_set, targets))), inputs=inputs)
