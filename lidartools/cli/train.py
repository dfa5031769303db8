import signal
from functools import partial
from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.cli.main import die_of
from lidartools.core.errors import listed, log, plural

_forest = partial(click.option, cls=options.Option, section="The forest")
_network = partial(click.option, cls=options.Option, section="Networks")


@options.command("train")
@options.sources
@click.option(
    "--model",
    metavar="NAME",
    help="forest, pointnet2, squeezesegv2 or spg. [default: forest, or that of --init]",
)
@click.option("-o", "--output", required=True, metavar="FILE", help="The model file, ending .h5.")
@click.option("--seed", type=int, metavar="N", help="The seed of training's random choices.")
@click.option("--no-intensity", is_flag=True, help="Do not read intensity.")
@click.option(
    "--without",
    metavar="COLUMN,...",
    help="Do not read these columns: any of return_number, number_of_returns, rgb and nir.",
)
@_forest(
    "--trees", type=int, metavar="N", help="Trees for each class. [default: {learn.forest:TREES}]"
)
@_forest(
    "--samples",
    type=int,
    metavar="N",
    help="Points to learn from. [default: {learn.forest:SAMPLES}]",
)
@_network("--init", metavar="MODEL", help="Fine-tune this network, instead of starting anew.")
@_network("--epochs", type=int, metavar="N", help="How many passes to make over the frames.")
@_network("--minutes", type=float, metavar="N", help="Stop training after this many minutes.")
@_network("--device", metavar="NAME", help="Where to train, such as cpu or cuda.")
@_network("--loss", metavar="NAME+...", help="The losses to add up, as in ce+lovasz.")
@_network("--crf", is_flag=True, default=None, help="Add SqueezeSegV2's CRF.")
@_network("--resume", is_flag=True, help="Go on from the checkpoint that SIGTERM left, if any.")
@options.reads_in_one_process
def command(sources: tuple[str, ...], output: str, **settings: Any) -> None:
    """Train a segmenter on labelled frames.

    \b
    Example:
      lidartools train semantickitti/ --split train --labels common -o forest.h5
    """
    from lidartools.api.train import checkpoint_of

    trained = lidartools.train(*sources, output=output, **deliver.stated(settings))
    if not trained.finished:
        log.warning("stopped. To go on from %s, add --resume.", checkpoint_of(output))
        die_of(signal.SIGTERM)
    said = f"trained {trained.model} on {plural(len(trained.frames), 'frame')}"
    if trained.augmented:
        said += ", with augmentation"
    if "init" in trained.settings:
        said += ", counting those of --init"
    if trained.spacing or set(trained.columns) - {"xyz", "intensity"}:
        said += f". It reads {listed(trained.columns)}."
    log.info("%s", said)
