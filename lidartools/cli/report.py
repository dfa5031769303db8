from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("report")
@click.argument("results", nargs=-1, metavar="[RESULT]...")
@click.option("--title", help="The page's heading.")
@click.option("-o", "--output", required=True, metavar="FILE", help="The page, ending in .html.")
def command(results: tuple[str, ...], **settings: Any) -> None:
    """Make one self-contained page from saved results.

    \b
    Example:
      lidartools report description.h5 distances.h5 scores.h5 -o report.html
    """
    lidartools.report(*results, **deliver.stated(settings))
