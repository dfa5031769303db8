"""`project-range`: range images."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, public
from lidartools.core.errors import DataError
from lidartools.core.source import Source
from lidartools.ops.operation import add_layers
from lidartools.ops.project_range import ProjectRange, View, choose_view
from lidartools.ops.residuals import ProjectWithResiduals, residual_window
from lidartools.run.windows import with_windows
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access

_EDGES = ("height", "width", "fov_up", "fov_down")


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
    """Add the `range_image` layer.

    What is not given comes from `sensor`, or else from the source's own.
    """
    view = {"height": height, "width": width, "fov_up": fov_up, "fov_down": fov_down}
    stated = {**view, "fov_horizontal": fov_horizontal, "rows": rows}
    return Frames(
        Request.of(sources, options),
        partial(_project_range, stated, residuals),
        layer="range_image",
        repeatable=True,
    )


def _project_range(stated: dict[str, Any], residuals: int, request: Request) -> Source:
    window = residual_window(residuals) if residuals else None
    whole_view = None not in map(stated.get, _EDGES) and stated["rows"] != "beams"
    whole = open_whole(replace(request, needs_sensor=not whole_view))
    if window:
        whole = with_windows(with_random_access(whole) if request.shard else whole, window)
    source, view = _with_one_view(selected_frames(whole, request), stated, request)
    return add_layers(source, ProjectWithResiduals(view, window) if window else ProjectRange(view))


def _with_one_view(source: Source, stated: dict[str, Any], request: Request) -> tuple[Source, View]:
    """The view of the first frames, and the source, which refuses later ones that need another."""
    named = request.named_sensor()
    # A selection may leave the first parts of a pipe empty, with no sensor to tell.
    while not source.sensors and source.later and (part := next(source.later, None)):
        source = replace(part, later=source.later)
    view = choose_view(source.sensors, named, **stated)

    def checked(part: Source) -> Source:
        if part.frames and choose_view(part.sensors, named, **stated) != view:
            raise DataError(
                f"{part.frames[0].key} is from another sensor than the frames before it in the "
                "pipe. Name one for them all with --sensor, or project them apart."
            )
        return part

    return source.each(checked), view
