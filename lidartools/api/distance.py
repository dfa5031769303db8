"""`distance`: how alike scenes are."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from lidartools.api.arguments import Argument, sort_arguments, well_formed
from lidartools.api.describe import plan_description
from lidartools.api.options import (
    Options,
    public,
)
from lidartools.api.result import Result, run
from lidartools.core.errors import DataError, UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.core.tally import Summary
from lidartools.ops import descriptions
from lidartools.ops.describe.tally import DEFAULT_EDGES
from lidartools.ops.distance import distances
from lidartools.sources.opening import (
    check_names,
)
from lidartools.sources.request import Input, Request


@public
def distance(
    *sources: Input | Result,
    size: float | None = None,
    reference: Input | Result | None = None,
    group: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """How alike scenes are. Sources are frames, descriptions, or both."""
    request = Request.of(sources, options)
    if request.shard:
        raise UsageError(
            "distances need every scene. Shard `describe`, merge, and give the result."
        )
    basis, used = None, list[Result]()
    if reference is not None:
        basis, used = _description(Request((reference,), labels=request.labels), size)
        size = size or basis["voxel_size"]
    description, results = _description(request, size)
    commands = [line for result in results for line in result.header.commands]
    inputs = [*request.paths(), *(path for result in used + results for path in result.inputs)]
    inputs += Request((reference,)).paths() if reference is not None else []
    with well_formed("a description"):
        if basis:
            descriptions.check_comparable(description, basis, "--reference")
        summary = distances(description, basis, group)
    header = Header(NO_LABELS, commands=tuple(dict.fromkeys([*commands, request.command])))
    return Result(summary, header, inputs=inputs)


def _description(request: Request, size: float | None) -> tuple[Summary, list[Result]]:
    """One description of all the sources, and the results that it was made from."""
    check_names(request)
    given = sort_arguments(request)
    parts = [(item, result) for item in given for result in item.results]
    prefixed = len(given) > 1 or request.inputs()[0][0] is not None
    summaries = []
    for item, result in parts:
        with well_formed(item.label):
            summaries.append(_stored_description(item, result, request, size, prefixed))
            size = result["voxel_size"]
    results = [result for _, result in parts]
    if frames := tuple(item.frames for item in given if item.frames):
        plan = partial(plan_description, size, DEFAULT_EDGES, False)
        results.append(run(replace(request, sources=frames), plan))
        summaries.append(results[-1].summary)
    with well_formed("a description"):
        joined = descriptions.join(summaries, [item.name for item in given])
        return descriptions.selected(joined, request.scenes, request.split), results


def _stored_description(
    item: Argument, result: Result, request: Request, size: float | None, prefixed: bool
) -> Summary:
    summary = result.summary
    if summary["kind"] != "description" or summary.get("info"):
        raise DataError(f"{item.label} is neither frames nor a description")
    if size not in (None, summary["voxel_size"]):
        raise DataError(f"{item.label} has voxels of {summary['voxel_size']:g} m, not {size:g} m")
    wanted = load_label_set(request.labels).names if request.labels else summary["classes"]
    if summary["classes"] != [
        c for c in wanted if c in summary["classes"] or not summary["sparse"]
    ]:
        raise DataError(
            f"{item.label} has the classes of {summary['label_set']}. Give --labels to describe."
        )
    if request.frames or request.frames_from:
        raise UsageError(
            f"{item.label} is a description, so only --scenes and --split select in it"
        )
    return descriptions.renamed(summary, item.name) if prefixed else summary
