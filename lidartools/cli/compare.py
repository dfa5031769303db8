from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("compare")
@click.argument("scores", nargs=-1)
@click.option(
    "--metric",
    metavar="NAME",
    help="miou, miou_present, accuracy, mean_accuracy or fwiou.",
)
@options.writes_result
def command(scores: tuple[str, ...], **settings: Any) -> None:
    """Set scores side by side: would more data help?

    Each is a file from `evaluate`, with any of the tags model, train, test, size and seed.

    \b
    Example:
      lidartools compare scores/*.json -o comparison.html
    """
    deliver.result(lidartools.compare, *scores, **settings)
