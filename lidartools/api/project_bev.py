"""`project-bev`: bird's-eye views."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, as_tuple, public
from lidartools.core.errors import DataError, UsageError, log
from lidartools.core.frame import Place
from lidartools.core.source import Source
from lidartools.formats.gis import geotiff
from lidartools.ops import mosaic
from lidartools.ops.ground import check_one_ground
from lidartools.ops.margins import without_margins
from lidartools.ops.operation import add_layers
from lidartools.ops.project_bev import Plan, Polar, ProjectBev, make_plan
from lidartools.run.output import Totals
from lidartools.run.threads import run_tally
from lidartools.sources.columns import keep_and_drop
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic


@public
def project_bev(
    *sources: Input,
    grid: str = "cartesian",
    size: float | None = None,
    cells: Sequence[int] | None = None,
    bounds: Sequence[float] | None = None,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add the `bev` layer: by default 512 x 512 cells of 0.2 m about the sensor, or a whole map.

    Saved as .tif, all the frames make one north-up GeoTIFF.
    """
    plan = make_plan(grid, size, as_tuple(cells), as_tuple(bounds))
    return _Views(Request.of(sources, options), _Projection(plan, size))


@dataclass(frozen=True)
class _Projection:
    plan: Plan | Polar
    stated_size: float | None

    def __call__(self, request: Request) -> Source:
        source, plan = open_source(request), self.plan
        if self.lacks_bounds(source) and not source.header.shard:
            source = with_random_access(source)
            if len(source.frames) == 1:
                plan = self.over_own_bounds(source, request)
        return add_layers(source, ProjectBev(plan))

    def lacks_bounds(self, source: Source) -> bool:
        unseen = any(scene.viewpoint is None for scene in source.scenes.values())
        return isinstance(self.plan, Plan) and self.plan.around_sensor and unseen

    def over_own_bounds(self, source: Source, request: Request) -> Plan:
        extents = run_tally(source, mosaic.Extents(), request.threads)
        return mosaic.plan_over(extents, self.stated_size)


class _Views(Frames):
    def __init__(self, request: Request, projection: _Projection) -> None:
        super().__init__(request, projection, layer="bev")
        self._projection = projection

    def save(self, path: str | os.PathLike[str] | None, **options: Any) -> Totals:
        if path is None or Path(path).suffix.lower() not in geotiff.ENDINGS:
            return super().save(path, **options)
        if given := [name for name, value in options.items() if value and name != "drop_points"]:
            raise UsageError(f"--{given[0]} does nothing for a GeoTIFF")
        atomic.check_target(Path(path), self.paths())
        return _save_geotiff(self._projection, self._request, Path(path))


def _save_geotiff(projection: _Projection, request: Request, path: Path) -> Totals:
    if isinstance(projection.plan, Polar):
        raise UsageError("a GeoTIFF has square cells. Leave out --grid polar, or write .h5.")
    if request.shard or request.scheduler:
        raise UsageError("one GeoTIFF is made in one process. For parts, use --scenes or --bounds.")
    geotiff.library()
    source = open_source(request).each(without_margins)
    source = with_random_access(keep_and_drop(source, request.keep, request.drop))
    atomic.check_target(path, source.header.inputs)
    if not source.frames:
        raise DataError("there is no frame to draw")
    crs = check_one_ground(source.scenes.values(), "a GeoTIFF")
    source, plan = _placed(source, projection, projection.plan, request)

    whole = add_layers(replace(source, frames=[mosaic.joined(source)]), ProjectBev(plan))
    content = whole.frames[0].open()
    raster = mosaic.as_raster(content.layer("bev"), plan, source, crs)
    with atomic.replacing(path) as temporary:
        temporary.write_bytes(geotiff.as_geotiff(raster))
    rows, columns = raster.shape
    log.info("%d x %d cells of %g m, with %s", columns, rows, plan.size, ", ".join(raster.bands))
    return Counter({("bev_totals", k): int(n) for k, n in content.layer("bev_totals").items()})


def _placed(
    source: Source, projection: _Projection, plan: Plan, request: Request
) -> tuple[Source, Plan]:
    """One scan stays about its sensor. Several are joined through their poses."""
    first = source.frames[0]
    if first.scene.scan and len(source.frames) == 1:
        unmoved = replace(first, place=lambda: Place(np.eye(4)))
        return replace(source, frames=[unmoved]), replace(plan, around_sensor=False)
    if not plan.around_sensor:
        return source, plan
    if first.scene.origin is not None:
        raise UsageError("a GeoTIFF is in the map's own coordinates. Give --bounds for --origin.")
    return source, projection.over_own_bounds(source, request)
