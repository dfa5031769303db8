"""`distance`: how alike scenes are."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar, Unpack, overload

from lidartools.api.arguments import Argument, refuse_frame_options, sort_arguments
from lidartools.api.describe import plan_description
from lidartools.api.options import Options, public
from lidartools.api.result import Result, run
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.ops.describe.shape import Description, SceneSet
from lidartools.ops.describe.tally import Describe
from lidartools.ops.distance import descriptions
from lidartools.ops.distance.geometry import geometry_distances
from lidartools.ops.distance.shape import Distances, GeometryDistances
from lidartools.ops.distance.summary import distances
from lidartools.ops.sensor.sample import Quota
from lidartools.render.kinds import is_empty, kind_name
from lidartools.run.job import Job
from lidartools.sources.opening import check_names, open_source
from lidartools.sources.request import Input, Request

S = TypeVar("S", Distances, GeometryDistances)
#: Frames that are given for their geometry are measured more widely than `describe` does.
_GEOMETRY_QUOTA = Quota(of_scene=32, of_source=1024)


@overload
def distance(
    *sources: Input | Result[Description],
    by: Literal["classes"] = ...,
    size: float | None = ...,
    reference: Input | Result[Description] | None = ...,
    group: str | None = ...,
    **options: Unpack[Options],
) -> Result[Distances]: ...


@overload
def distance(
    *sources: Input | Result[Description],
    by: Literal["geometry"],
    group: str | None = ...,
    **options: Unpack[Options],
) -> Result[GeometryDistances]: ...


@public
def distance(
    *sources: Input | Result[Description],
    by: Literal["classes", "geometry"] = "classes",
    size: float | None = None,
    reference: Input | Result[Description] | None = None,
    group: str | None = None,
    **options: Unpack[Options],
) -> Result[Distances] | Result[GeometryDistances]:
    """How alike scenes are, `by` classes or geometry. Sources are frames, descriptions, or both."""
    request = Request.of(sources, options)
    if request.shard:
        raise UsageError(
            "distances need every scene. Shard `describe`, merge, and give the result."
        )
    if by == "geometry":
        if size is not None or reference is not None or request.labels or request.label_set:
            raise UsageError("--size, --reference, --labels and --label-set are for --by classes")
        description, results = _description(request, None, by_classes=False)
        return _result(geometry_distances(description, group), results, [request], results)
    requests, basis, used = [request], None, list[Result[Any]]()
    if reference is not None:
        requests.append(Request((reference,), labels=request.labels))
        basis, used = _description(requests[1], size)
        size = basis["voxel_size"]
    description, results = _description(request, size)
    if basis:
        descriptions.check_comparable(description, basis, "--reference")
    return _result(distances(description, basis, group), results, requests, used + results)


def _result(
    summary: S, compared: list[Result[Any]], requests: list[Request], used: list[Result[Any]]
) -> Result[S]:
    made = Result.made_from(used, summary, *requests)
    commands = [line for result in compared for line in result.header.commands]
    commands.append(requests[0].command)
    made.header = Header(NO_LABELS, commands=tuple(dict.fromkeys(commands)))
    return made


def _plan_scans(request: Request) -> Job:
    source = open_source(replace(request, points_only=True))
    op = Describe(source.header, quota=_GEOMETRY_QUOTA)
    return Job(source.each(op.only_scans_chosen), op)


def _description(
    request: Request, size: float | None, by_classes: bool = True
) -> tuple[SceneSet, list[Result[Any]]]:
    """One description of all the sources, and the results that it was made from."""
    check_names(request)
    given = sort_arguments(request)
    parts = [(item, result) for item in given for result in item.results]
    prefixed = len(given) > 1 or request.inputs()[0][0] is not None
    summaries: list[SceneSet] = []
    for item, result in parts:
        summaries.append(_stored_description(item, result, request, size, prefixed))
        size = result["voxel_size"] if by_classes else None
    results = [result for _, result in parts]
    if frames := tuple(item.frames for item in given if item.frames):
        plan = partial(plan_description, size, None, False) if by_classes else _plan_scans
        results.append(run(replace(request, sources=frames), plan))
        if is_empty(results[-1]):
            raise DataError(
                "distance needs scenes with labelled points, and the source has none"
                if by_classes
                else "the source holds no frames"
            )
        summaries.append(results[-1].summary)
    else:
        refuse_frame_options(request, given[0].label, "labels", "scenes", "split")
    for summary in summaries if by_classes else ():
        named = listed(source["name"] for source in summary["sources"])
        descriptions.check_comparable(summaries[0], summary, f"the description of {named}")
    joined = descriptions.join(summaries, [item.name for item in given])
    return descriptions.selected(joined, request.scenes, request.split), results


def _stored_description(
    item: Argument, result: Result[Any], request: Request, size: float | None, prefixed: bool
) -> SceneSet:
    if kind_name(result) != "description":
        raise DataError(f"{item.label} is neither frames nor a description")
    if "shard" in result or is_empty(result):
        raise DataError(f"{item.label} is one shard of a description. Merge the shards first.")
    summary: SceneSet = result.summary
    if size not in (None, summary["voxel_size"]):
        raise DataError(f"{item.label} has voxels of {summary['voxel_size']:g} m, not {size:g} m")
    wanted = load_label_set(request.labels).names if request.labels else summary["classes"]
    if summary["classes"] != [
        c for c in wanted if c in summary["classes"] or not summary["sparse"]
    ]:
        raise DataError(
            f"{item.label} has the classes of {summary['label_set']}. "
            f"Make it again with `describe --labels {request.labels}`."
        )
    if request.frames or request.frames_from:
        raise UsageError(
            f"{item.label} is a description, so only --scenes and --split select in it"
        )
    return descriptions.renamed(summary, item.name) if prefixed else summary
