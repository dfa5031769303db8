from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("audit")
@options.sources
@click.option(
    "--evidence",
    metavar="KIND,...",
    help="The evidence to use: any of neighbours, model, objects and frames. "
    "[default: all that the data allows]",
)
@click.option(
    "--predictions",
    metavar="PATH",
    help="Probabilities from a model that never saw these frames, in place of the forest's.",
)
@click.option(
    "--partial", is_flag=True, help="Go on though some frames of a scene lack --predictions."
)
@options.match
@click.option("--count", type=int, metavar="N", help="How many suspects to list.")
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="The seed of the forest that is trained as evidence. [default: {api.audit:SEED}]",
)
@options.reads_frames
@options.writes_result
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Find labels that are probably wrong.

    It lists regions, the likeliest and largest first, and frames that are wrong as a whole. It
    changes nothing: accept or reject each suspect on the page, and give what the page saves to
    `annotate --corrections`.

    \b
    Examples:
      lidartools audit labelled.h5 -o suspects.html
      lidartools audit semantickitti/ --split train --evidence neighbours,frames
    """
    deliver.result(lidartools.audit, *sources, **settings)
