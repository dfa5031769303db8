from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("view")
@options.sources
@click.option(
    "--color",
    type=click.Choice(["label", "prediction", "error", "range", "intensity", "height"]),
    help="[default: prediction with --predictions; else label, or height if there is none]",
)
@click.option(
    "--predictions", metavar="PATH", help="Predictions to colour by, if the frames carry none."
)
@options.match
@click.option(
    "--reach", type=float, metavar="M", help="How far about the sensor to draw. [default: to fit]"
)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .png, .svg or .pdf.")
@options.reading
@options.selection
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Draw the first selected frame, and each of its layers.

    \b
    Example:
      lidartools view semantickitti/ --scenes 08 --frames 3 -o frame.png
    """
    lidartools.view(*sources, **deliver.stated(settings))
