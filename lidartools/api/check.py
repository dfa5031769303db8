"""`check`: every fault of a source."""

from dataclasses import replace
from typing import Unpack

from lidartools.api.arguments import refuse_frame_options, sort_arguments
from lidartools.api.options import (
    Options,
    public,
)
from lidartools.api.result import Result, run
from lidartools.ops.check import Check, Faults
from lidartools.run.job import Job
from lidartools.sources.opening import open_whole
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import select, take_shard


@public
def check(*sources: Input, **options: Unpack[Options]) -> Result[Faults]:
    """Read everything. The result's `faults` lists all that is wrong."""
    request = Request.of(sources, options)
    given = sort_arguments(request, with_tallies=True)
    if frames := tuple(item.frames for item in given if item.frames):
        return run(replace(request, sources=frames), _check)
    refuse_frame_options(request, given[0].label)
    no_faults: Faults = {
        "kind": "check",
        "sources": [],
        "passed_over": [],
        "frames": 0,
        "points": 0,
        "faults": [],
        "crs_groups": [],
        "no_crs": [],
        "overlaps": [],
    }
    return Result.made_from(
        [result for item in given for result in item.results], no_faults, request
    )


def _check(request: Request) -> Job:
    source = select(open_whole(request, infer=False), request)
    source = take_shard(source, request)
    op = Check(source)
    return Job(op.guard(source), op, {"faults": op.faults}, repeatable=True)
