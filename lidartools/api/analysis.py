"""Functions that give results about data and models."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.api.frames import Frames
from lidartools.api.result import Job, Result, run
from lidartools.api.saved import Given, look_at, results_only, well_formed
from lidartools.core.errors import DataError, UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header, Source
from lidartools.core.tally import Summary
from lidartools.ops import descriptions
from lidartools.ops.describe.tally import DEFAULT_EDGES, Describe
from lidartools.ops.distance import distances
from lidartools.ops.evaluate.tally import Evaluate, Scoring
from lidartools.run.merge import merge_frames, merge_tallies
from lidartools.sources.opening import (
    check_names,
    is_stored,
    narrow,
    open_source,
    open_whole,
    read_stored,
    settle,
)
from lidartools.sources.predictions import Pairing
from lidartools.sources.request import Input, Request


def describe(
    *sources: Input,
    size: float | None = None,
    range_edges: tuple[float, ...] = DEFAULT_EDGES,
    pixels: bool = False,
    **options: Any,
) -> Result:
    """What a dataset holds, per scene and in total. `size` is the voxels', by default 0.5 m."""
    return run(Request.of(sources, options), partial(_describe, size, tuple(range_edges), pixels))


def _describe(size: float | None, edges: tuple[float, ...], pixels: bool, request: Request) -> Job:
    source = open_source(request)
    return Job(source, Describe(source.header, size, edges, pixels))


def distance(
    *sources: Input | Result,
    size: float | None = None,
    reference: Input | Result | None = None,
    group: str | None = None,
    **options: Any,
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
    given = look_at(request)
    parts = [(item, result) for item in given for result in item.results]
    prefixed = len(given) > 1 or request.inputs()[0][0] is not None
    summaries = []
    for item, result in parts:
        with well_formed(item.label):
            summaries.append(_stored_description(item, result, request, size, prefixed))
            size = result["voxel_size"]
    results = [result for _, result in parts]
    if frames := tuple(item.frames for item in given if item.frames):
        plan = partial(_describe, size, DEFAULT_EDGES, False)
        results.append(run(replace(request, sources=frames), plan))
        summaries.append(results[-1].summary)
    with well_formed("a description"):
        joined = descriptions.join(summaries, [item.name for item in given])
        return descriptions.selected(joined, request.scenes, request.split), results


def _stored_description(
    item: Given, result: Result, request: Request, size: float | None, prefixed: bool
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


def evaluate(
    truth: Input = "-",
    predictions: Input | None = None,
    *,
    against: Input | None = None,
    partial: bool = False,
    by: str | tuple[str, ...] = (),
    **options: Any,
) -> Result:
    """Score predictions, by default the frames' own. Further options are those of `Scoring`."""
    scoring = {name: options.pop(name) for name in Scoring.__dataclass_fields__ if name in options}
    given = {name: value for name, value in scoring.items() if value is not None}
    plan = _Evaluation(
        predictions, against, partial, Scoring((by,) if isinstance(by, str) else tuple(by), **given)
    )
    others = [other for other in (predictions, against) if other is not None]
    if [truth, *others].count("-") > 1:
        raise UsageError("standard input can be given only once")
    return run(Request.of([truth], options), plan, others)


class _Evaluation:
    def __init__(
        self, predictions: Input | None, against: Input | None, partial: bool, scoring: Scoring
    ) -> None:
        self._models = [
            None if m is None else Request((m,)).inputs()[0] for m in (predictions, against)
        ]
        self._partial, self._scoring = partial, scoring

    def __call__(self, request: Request) -> Job:
        first, second = self._models
        whole = open_whole(replace(request, prediction_field=None) if first else request)
        pairing = Pairing(request, self._partial, need_labels=True)
        steps = [pairing.joining(whole, first[1]) if first else pairing.own]
        steps += [pairing.joining(whole, second[1], other=True)] if second else []
        source = narrow(whole, request, *steps)
        if not source.frames and not source.header.shard:
            raise DataError("no frame has both labels and predictions")
        return Job(source, Evaluate(source, self._scoring, second is not None), pairing.remarks)


def load(path: Input) -> Result:
    """A result that was saved as .h5 or .json."""
    return results_only(Request((path,)), with_tallies=True)[0][1]


def merge(*shards: Input | Result, **options: Any) -> Result | Frames:
    """The result, or the frames, that one run would have given."""
    request = Request.of(shards, options)
    given = look_at(request, with_tallies=True)
    if all(item.frames for item in given):
        return Frames(request, partial(_merge_frames, given))
    tallies = []
    for item in given:
        if not item.results or any(result.tally is None for result in item.results):
            raise DataError(
                f"{item.label} cannot be merged with these. Save each shard of one run as .h5."
            )
        tallies += [(item.label, result.tally) for result in item.results if result.tally]
    return Result.of(merge_tallies(tallies), request.paths())


def _merge_frames(given: list[Given], request: Request) -> Source:
    parts = []
    for item in given:
        target = item.frames[1]
        if isinstance(target, Path) and not is_stored(target):
            raise DataError(f"{item.label} is not a shard. Make each part with --shard I/N.")
        source = read_stored(target) if isinstance(target, Path) else target
        for part in (source.source() if isinstance(source, Frames) else source).run():
            parts.append(
                (item.label, settle(replace(part, following=part.following and (lambda: None))))
            )
    return merge_frames(parts)
