from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("project-bev")
@options.sources
@click.option("--grid", type=click.Choice(["cartesian", "polar"]), help="The shape of the cells.")
@click.option(
    "--size",
    type=float,
    metavar="M",
    help="A Cartesian cell's edge. "
    "[default: {ops.project_bev:DEFAULT_SIZE}, or to suit a map's density]",
)
@click.option(
    "--cells",
    type=options.Numbers(int),
    metavar="R,A",
    help="Polar cells in radius and angle. [default: {ops.project_bev:POLAR_CELLS}]",
)
@click.option(
    "--bounds",
    type=options.Numbers(),
    metavar="M,...",
    help="XMIN,XMAX,YMIN,YMAX, or for polar NEAR,FAR. "
    "[default: {ops.project_bev:DEFAULT_REACH} m about the sensor, "
    "a map's own, or {ops.project_bev:POLAR_BOUNDS}]",
)
@options.reads_frames
@options.writes_layers
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add bird's-eye views.

    With -o FILE.tif, all the frames make one north-up GeoTIFF.

    \b
    Example:
      lidartools project-bev semantickitti/ --grid polar -o bev.h5
      lidartools project-bev tiles/ -o surface.tif
    """
    deliver.say_totals(
        deliver.frames(lidartools.project_bev, *sources, **settings),
        "bev_totals",
        ("filled", "cells", "filled cells"),
        ("outside", "points", "points outside the view"),
        ("clamped", "points", "points beyond the grid were clamped into it"),
    )
