from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("describe")
@options.sources
@click.option(
    "--size",
    type=float,
    metavar="M",
    help="The voxels' edge. [default: the voxel layer's, or {ops.grids:DEFAULT_SIZE}]",
)
@click.option(
    "--range-edges",
    type=options.Numbers(),
    metavar="M,...",
    help="Where range bins start. [default: {ops.describe.tally:DEFAULT_EDGES}]",
)
@click.option(
    "--pixels",
    is_flag=True,
    help="Also give channel statistics over a range image's filled pixels.",
)
@options.reads_frames
@options.writes_result
def command(sources: tuple[str, ...], shown: str | None, **settings: Any) -> None:
    """Say what a dataset holds, and what it is short of.

    Into a pipe it writes JSON, which `distance` reads; --format table overrides that.
    It measures the sensor of scans, which -o FILE.yaml saves for --sensor. Of maps it gives the
    area, density, voids, returns and CRS, and names the odd tiles.

    \b
    Examples:
      lidartools describe semantickitti/ --split train -o train.h5 -o train.png
      lidartools describe tiles/ -o density.png --figure density
    """
    shown = shown or ("json" if deliver.into_pipe() and not settings["whole"] else None)
    deliver.result(lidartools.describe, *sources, shown=shown, **settings)
