from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import log


@options.command("simulate")
@click.option("--kinds", metavar="KIND,...", help="Scenes take these in turn.")
@click.option(
    "--scenes", type=int, metavar="N", help="How many scenes. [default: one of each kind]"
)
@click.option("--frames", type=int, metavar="N", help="How many frames in each.")
@click.option("--interval", type=float, metavar="SECONDS", help="The time between frames.")
@click.option("--sensor", metavar="NAME|FILE", help="The sensor to cast rays from.")
@click.option("--seed", type=int, metavar="N", help="Chooses the streets and the noise.")
@options.threads
@options.scale_out
@options.writes_frames
def command(**settings: Any) -> None:
    """Make synthetic, labelled drives through procedural streets.

    \b
    Example:
      lidartools simulate --kinds urban,rural --sensor vlp16 -o drives.h5
    """
    deliver.frames(lidartools.simulate, **settings)
    log.info("this data is synthetic")
