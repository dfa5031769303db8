"""`info`: what a source or a result holds."""

from dataclasses import replace
from typing import Any, Unpack

from lidartools.api.arguments import refuse_frame_options, sort_arguments
from lidartools.api.options import Options, public
from lidartools.api.result import Result, run
from lidartools.core.errors import UsageError
from lidartools.ops.info.shape import AboutFrames, AboutResult
from lidartools.ops.info.summary import about_result
from lidartools.ops.info.tally import Info
from lidartools.run.job import Job
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request


@public
def info(
    *sources: Input | Result[Any], **options: Unpack[Options]
) -> Result[AboutFrames | AboutResult]:
    """What a source or a result holds."""
    request = Request.of(sources, options)
    given = sort_arguments(request)
    results = [result for item in given for result in item.results]
    if not results:
        return run(replace(request, sources=tuple(item.frames for item in given)), _info)
    if len(results) > 1 or len(given) > 1:
        raise UsageError("info shows one result at a time")
    refuse_frame_options(request, given[0].label)
    return Result.made_from(results, about_result(results[0].summary, results[0].header), request)


def _info(request: Request) -> Job:
    source = selected_frames(open_whole(request, infer=False), request)
    op = Info(source.header.layers)
    return Job(source, op, {"columns": op.columns}, repeatable=True)
