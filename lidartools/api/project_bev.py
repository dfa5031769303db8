"""`project-bev`: bird's-eye views."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, as_tuple, public
from lidartools.core.source import Source
from lidartools.ops.operation import add_layers
from lidartools.ops.project_bev import Plan, Polar, ProjectBev, make_plan
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request


@public
def project_bev(
    *sources: Input,
    grid: str = "cartesian",
    size: float | None = None,
    cells: Sequence[int] | None = None,
    bounds: Sequence[float] | None = None,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add the `bev` layer: by default 512 x 512 cells of 0.2 m about the sensor."""
    return Frames(
        Request.of(sources, options),
        partial(_project_bev, make_plan(grid, size, as_tuple(cells), as_tuple(bounds))),
        layer="bev",
    )


def _project_bev(plan: Plan | Polar, request: Request) -> Source:
    return add_layers(open_source(request), ProjectBev(plan))
