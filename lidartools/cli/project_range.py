from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("project-range")
@options.sources
@click.option("--height", type=int, metavar="N", help="Rows. [default: the sensor's]")
@click.option("--width", type=int, metavar="N", help="Columns. [default: the sensor's]")
@click.option("--fov-up", type=float, metavar="DEG", help="Elevation of the top edge.")
@click.option(
    "--fov-down", type=float, metavar="DEG", help="Elevation of the bottom edge, as in -25."
)
@click.option(
    "--fov-horizontal",
    type=float,
    metavar="DEG",
    help="Width of the view about straight ahead. "
    "[default: {ops.project_range:View.fov_horizontal}]",
)
@click.option(
    "--rows",
    type=click.Choice(["uniform", "beams", "ring"]),
    help="Even steps, the nearest beam, or each point's own ring. "
    "[default: {ops.project_range:View.rows}, or beams for a measured sensor]",
)
@click.option(
    "--residuals", type=int, metavar="N", help="Add residual images against the N frames before."
)
@options.reads_frames
@options.writes_layers
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add spherical range images.

    \b
    Example:
      lidartools project-range semantickitti/ --width 1024 -o images.h5
    """
    deliver.say_totals(
        deliver.frames(lidartools.project_range, *sources, **settings),
        "range_totals",
        ("filled", "pixels", "filled pixels"),
        ("hidden", "points", "hidden points"),
        ("outside", "points", "points outside the view"),
        ("invalid", "points", "invalid"),
    )
