from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("sample")
@options.sources
@click.option(
    "--method",
    type=click.Choice(["random", "farthest", "inverse-density"]),
    help="How points are chosen.",
)
@click.option("--points", type=int, metavar="N", help="How many from each frame.")
@click.option(
    "--seed", type=int, metavar="N", help="The seed, which is combined with each frame's name."
)
@options.reads_frames
@options.writes_layers
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add a sample of each frame's points.

    \b
    Example:
      lidartools sample semantickitti/ --method farthest --points 4096 -o samples.h5
    """
    totals = deliver.frames(lidartools.sample, *sources, **settings)
    deliver.say_totals(totals, "sample_totals", ("sampled", "points", "points sampled"))
