"""`describe`: what a dataset holds."""

from functools import partial
from typing import Unpack

from lidartools.api.options import (
    Options,
    public,
)
from lidartools.api.result import Job, Result, run
from lidartools.ops.describe.tally import DEFAULT_EDGES, Describe
from lidartools.sources.opening import (
    open_source,
)
from lidartools.sources.request import Input, Request


@public
def describe(
    *sources: Input,
    size: float | None = None,
    range_edges: tuple[float, ...] = DEFAULT_EDGES,
    pixels: bool = False,
    **options: Unpack[Options],
) -> Result:
    """What a dataset holds, per scene and in total. `size` is the voxels', by default 0.5 m."""
    return run(
        Request.of(sources, options), partial(plan_description, size, tuple(range_edges), pixels)
    )


def plan_description(
    size: float | None, edges: tuple[float, ...], pixels: bool, request: Request
) -> Job:
    source = open_source(request)
    return Job(source, Describe(source.header, size, edges, pixels))
