from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("labels")
@click.argument("name", required=False, metavar="[NAME|FILE]")
@click.option(
    "--into", metavar="NAME|FILE", help="Show what --labels with this would merge and drop."
)
@options.writes_result
def command(name: str | None, **settings: Any) -> None:
    """List the label sets, or show one and its maps.

    \b
    Example:
      lidartools labels semanticposs
    """
    deliver.result(lidartools.labels, name, **settings)
