from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("project-bev")
@options.sources
@click.option("--grid", type=click.Choice(["cartesian", "polar"]), help="[default: cartesian]")
@click.option("--size", type=float, metavar="M", help="A Cartesian cell's edge. [default: 0.2]")
@click.option(
    "--cells",
    type=options.Numbers(int),
    metavar="R,A",
    help="Polar cells in radius and angle. [default: 480,360]",
)
@click.option(
    "--bounds",
    type=options.Numbers(),
    metavar="M,...",
    help="XMIN,XMAX,YMIN,YMAX, or for polar NEAR,FAR. [default: 51.2 m about the sensor, or 3,50]",
)
@options.reads_frames
@options.writes_layers
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add bird's-eye views.

    \b
    Example:
      lidartools project-bev semantickitti/ --grid polar -o bev.h5
    """
    deliver.report(
        deliver.frames(lidartools.project_bev, *sources, **settings),
        "bev_totals",
        ("filled", "cells", "filled cells"),
        ("outside", "points", "points outside the view"),
        ("clamped", "points", "points beyond the grid were clamped into it"),
    )
