from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("predict")
@options.sources
@click.option("--model", required=True, metavar="FILE", help="A file that `train` wrote.")
@click.option("--device", metavar="NAME", help="For a network: such as cpu or cuda.")
@click.option(
    "--probabilities", is_flag=True, help="Also add each point's probability of each class."
)
@options.reads_frames
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add a model's prediction for each point.

    Labels are mapped into the model's classes, or with --labels, both into those.

    \b
    Example:
      lidartools predict semantickitti/ --split valid --model forest.h5 | lidartools evaluate
    """
    deliver.frames(lidartools.predict, *sources, **settings)
