from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("check")
@options.sources
@options.reads_frames
@options.writes_result
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Read everything, and list every fault at once.

    The exit status is 1 if there is a fault. Tiles in different CRSs are a fault. Tiles that
    overlap are only noted.

    \b
    Example:
      lidartools check semantickitti/
    """
    if deliver.result(lidartools.check, *sources, **settings)["faults"]:
        raise click.exceptions.Exit(1)
