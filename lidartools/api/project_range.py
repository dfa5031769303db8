"""`project-range`: range images."""

from functools import partial
from typing import Any, Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import (
    FrameOptions,
    public,
)
from lidartools.core.sensor import load_sensor
from lidartools.core.source import Source
from lidartools.ops.operation import add_layers
from lidartools.ops.project_range import ProjectRange, choose_view
from lidartools.ops.residuals import Residuals
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access


@public
def project_range(
    *sources: Input,
    height: int | None = None,
    width: int | None = None,
    fov_up: float | None = None,
    fov_down: float | None = None,
    fov_horizontal: float | None = None,
    rows: str | None = None,
    residuals: int = 0,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add the `range_image` layer. What is not given comes from the sensor, by default the
    source's.
    """
    view = {"height": height, "width": width, "fov_up": fov_up, "fov_down": fov_down}
    stated = {**view, "fov_horizontal": fov_horizontal, "rows": rows}
    return Frames(Request.of(sources, options), partial(_project_range, stated, residuals))


def _project_range(stated: dict[str, Any], residuals: int, request: Request) -> Source:
    named = load_sensor(request.sensor) if request.sensor else None
    whole = with_random_access(open_whole(request)) if residuals else open_whole(request)
    source = selected_frames(whole, request)
    view = choose_view(source.sensors, named, **stated)
    return add_layers(
        source, ProjectRange(view, Residuals(whole, view, residuals) if residuals else None)
    )
