from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options

_FORMATS = (
    "semantickitti pointcept las laz ply pcd npz csv semantickitti-submission nuscenes-submission"
)


@options.command("convert")
@options.sources
@click.option(
    "--to",
    type=click.Choice(_FORMATS.split()),
    metavar="FORMAT",
    help=f"One of {', '.join(_FORMATS.split())}. [default: by the ending of -o, or HDF5]",
)
@click.option("--predictions", metavar="PATH", help="Predictions to join to the frames.")
@click.option(
    "--partial", is_flag=True, help="Keep the frames that have predictions, if some lack them."
)
@options.match
@click.option(
    "--color",
    type=click.Choice(["source", "label", "prediction", "error"]),
    help="Colours of an exported cloud. With error, wrong points are red and right ones grey. "
    "[default: the first of these that the frames have]",
)
@options.reads_frames
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Write frames as our HDF5, or in another format.

    \b
    Examples:
      lidartools convert semantickitti/ --split valid -o valid.h5
      lidartools convert valid.h5 --frames 0 -o first.ply
    """
    deliver.frames(lidartools.open, *sources, **settings)
