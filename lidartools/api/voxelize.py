"""`voxelize`: voxels, and thinned or accumulated clouds."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, as_tuple, public
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.ops import reshape
from lidartools.ops.grids import Grid, make_grid
from lidartools.ops.operation import add_layers
from lidartools.ops.voxelize import Voxelize
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access


@public
def voxelize(
    *sources: Input,
    size: float | Sequence[float] | None = None,
    grid: str | None = None,
    preset: str | None = None,
    cells: Sequence[int] | None = None,
    bounds: Sequence[float] | None = None,
    order: str | None = None,
    accumulate: bool = False,
    as_points: bool = False,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add the `voxels` layer, by default of 0.5 m cubes."""
    chosen = make_grid(grid, size, preset, as_tuple(cells), as_tuple(bounds))
    if accumulate and chosen.settings["grid"] != "cartesian":
        raise UsageError("--accumulate makes a map, which has no centre for a cylindrical grid")
    return Frames(
        Request.of(sources, options),
        partial(_voxelize, chosen, order, accumulate, as_points),
        layer="" if as_points else "voxels",
        repeatable=not accumulate,
    )


def _voxelize(
    grid: Grid, order: str | None, accumulate: bool, as_points: bool, request: Request
) -> Source:
    op = Voxelize(grid, order)
    whole = open_whole(request)
    if accumulate:
        # A map keeps no layer of its scans, so none needs to wait in the temporary file.
        scans = with_random_access(whole.each(lambda part: part.with_header(layers={})))
        source = selected_frames(scans, request, reshape.accumulate)
    else:
        source = selected_frames(whole, request)
    return reshape.thin(source, grid, order) if as_points else add_layers(source, op)
