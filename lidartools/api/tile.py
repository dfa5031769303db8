"""`tile`: maps as square patches."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import LocalOptions, OutputOptions, public
from lidartools.core.source import Source
from lidartools.ops.margins import without_margins
from lidartools.ops.tile.grid import Grid
from lidartools.run.cutting import Cutting, cut_into_patches
from lidartools.sources.columns import keep_and_drop
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import take_shard


class TileOptions(LocalOptions, OutputOptions, total=False):
    """Without a scheduler, whose every worker would read the whole input."""

    shard: str | tuple[int, int] | None


@public
def tile(
    *sources: Input,
    size: float,
    overlap: float = 0.0,
    min_points: int = 1,
    apart: bool | None = None,
    **options: Unpack[TileOptions],
) -> Frames:
    """Cut maps into patches of `size` metres, each with a margin of `overlap` on every side.

    `apart` is True to cut each scene on its own, and False for --together. The sources are read
    whole each time that the patches are given to a function, so save those that are used often.
    """
    cutting = Cutting(Grid(float(size), float(overlap)), apart, min_points)
    request = Request.of(sources, options)
    # Columns are chosen before the cut, so that the rest are never read.
    build = partial(_patches, cutting, request.keep, request.drop)
    return Frames(replace(request, keep=(), drop=()), build)


def _patches(
    cutting: Cutting, keep: tuple[str, ...], drop: tuple[str, ...], request: Request
) -> Source:
    maps = open_source(replace(request, shard=None))
    maps = keep_and_drop(maps.each(without_margins), keep, drop)
    return take_shard(cut_into_patches(maps, cutting, request.threads), request)
