from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options

_FORMATS = ("las", "laz", "ply", "pcd", "npz", "csv", "pointcept", "semantickitti")


@options.command("tile")
@options.sources
@click.option("--size", type=float, required=True, metavar="M", help="A patch's side, in metres.")
@click.option(
    "--overlap", type=float, metavar="M", help="Also take the points this near to each side."
)
@click.option("--min-points", type=int, metavar="N", help="Leave out patches with fewer points.")
@click.option(
    "--apart/--together",
    default=None,
    help="Cut each scene on its own, or all as one map. [default: maps together, drives apart]",
)
@click.option(
    "--to",
    type=click.Choice(_FORMATS),
    metavar="FORMAT",
    help=f"Write a folder of {', '.join(_FORMATS)}. [default: HDF5]",
)
@options.reads_in_one_process
@options.shard
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Cut maps into square patches, across files.

    Each patch is a scene of one frame, named after its south-western corner.

    \b
    Examples:
      lidartools tile tiles/ --size 25 -o patches.h5
      lidartools tile tiles/ --size 50 --overlap 5 --to laz -o patches/
    """
    deliver.frames(lidartools.tile, *sources, **settings)
