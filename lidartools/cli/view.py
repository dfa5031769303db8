from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("view")
@options.sources
@click.option(
    "--color",
    metavar="NAME",
    help="label, prediction, error, probability, height, range, or any column. "
    "[default: prediction with --predictions; else label, or height if there is none]",
)
@click.option(
    "--predictions", metavar="PATH", help="Predictions to colour by, if the frames carry none."
)
@options.match
@click.option("--frame", metavar="SCENE/NAME", help="Only this frame, as results name it.")
@click.option(
    "--at",
    type=options.Numbers(),
    metavar="X,Y,Z",
    help="Centre on this place, in the frame's own coordinates.",
)
@click.option(
    "--reach",
    type=float,
    metavar="M",
    help="How many metres about the sensor, or the place, to show. [default: to fit]",
)
@click.option(
    "--max-points",
    type=int,
    metavar="N",
    help="Thin a page to this many points, over all its frames. [default: {api.view:PAGE_POINTS}]",
)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .html, .png, .svg or .pdf.")
@options.reading
@options.selection
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Show frames in 3D in a browser, or draw them from above.

    A .html page holds the selected frames and works offline. A picture shows the first scan with
    each of its layers, or all the tiles of a map as one.

    \b
    Examples:
      lidartools view semantickitti/ --scenes 08 --predictions mine/ -o frames.html
      lidartools view tiles/ --color height -o map.png
    """
    lidartools.view(*sources, **deliver.stated(settings))
