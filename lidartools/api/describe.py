"""`describe`: what a dataset holds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from lidartools.api.options import Options, as_tuple, public
from lidartools.api.result import Result, run
from lidartools.core.errors import UsageError
from lidartools.ops.describe.shape import Description
from lidartools.ops.describe.tally import DEFAULT_EDGES, Describe
from lidartools.run.job import Job
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request


@public
def describe(
    *sources: Input,
    size: float | None = None,
    range_edges: Sequence[float] | None = None,
    pixels: bool = False,
    **options: Unpack[Options],
) -> Result[Description]:
    """What a dataset holds, per scene and in total. `size` is the voxels', by default 0.5 m."""
    plan = partial(plan_description, size, as_tuple(range_edges), pixels)
    return run(Request.of(sources, options), plan)


def plan_description(
    size: float | None, edges: tuple[float, ...] | None, pixels: bool, request: Request
) -> Job:
    source = open_source(replace(request, needs_sensor=pixels))
    # One shard or one part of a pipe cannot tell whether the others hold scans.
    whole = not (source.header.shard or source.streamed)
    if edges and whole and all(scene.viewpoint is None for scene in source.scenes.values()):
        raise UsageError(
            "--range-edges needs a sensor position, and a map has none. "
            "Give one with --origin X,Y,Z."
        )
    op = Describe(source.header, size, edges or DEFAULT_EDGES, pixels)
    return Job(source.each(op.choose_scans), op, repeatable=True)
