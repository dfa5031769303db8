from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("distance")
@options.sources
@click.option(
    "--by",
    type=click.Choice(["classes", "geometry"]),
    help="Compare the labels, or the scans themselves: beams, height, density and intensity.",
)
@click.option(
    "--size",
    type=float,
    metavar="M",
    help="The voxels' edge, for sources that are frames. [default: {ops.grids:DEFAULT_SIZE}]",
)
@click.option(
    "--group", type=click.Choice(["split", "source"]), help="Compare pooled sets of scenes."
)
@click.option(
    "--reference",
    metavar="DESCRIPTION",
    help="Take the z-scores' means and deviations from this description's scenes.",
)
@options.reads_frames
@options.writes_result
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Say how alike scenes are, from frames or descriptions.

    \b
    Examples:
      lidartools distance semantickitti/ semanticposs/ --labels common
      lidartools distance mine/ semantickitti/ --by geometry
      lidartools describe semantickitti/ | lidartools distance --group split
    """
    deliver.result(lidartools.distance, *sources, **settings)
