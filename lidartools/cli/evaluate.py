from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.rules import RULES


@options.command("evaluate")
@click.argument("truth", default="-")
@click.argument("predictions", required=False)
@click.option(
    "--by",
    multiple=True,
    metavar="WHAT",
    help="Also score by range, scene, frame or instance-size. Repeatable.",
)
@click.option(
    "--range-edges",
    type=options.Numbers(),
    metavar="M,...",
    help="Where range bins start. [default: {ops.evaluate.tally:Scoring.range_edges}]",
)
@click.option(
    "--size-edges",
    type=options.Numbers(),
    metavar="N,...",
    help="Where bins of instance size start. [default: {ops.evaluate.tally:Scoring.size_edges}]",
)
@click.option(
    "--rule",
    type=click.Choice(list(RULES)),
    metavar="NAME",
    help=f"{', '.join(RULES)}. [default: the label set's]",
)
@click.option("--voxels", type=float, metavar="SIZE", help="Score voxels of this edge, not points.")
@click.option("--border", is_flag=True, help="Add RangeNet++'s border IoU.")
@click.option("--panoptic", is_flag=True, help="Add PQ, SQ and RQ.")
@click.option("--ci", is_flag=True, help="Add 95% bootstrap intervals over blocks of frames.")
@click.option(
    "--block-frames",
    type=int,
    metavar="N",
    help="Frames in such a block. [default: {ops.evaluate.tally:Scoring.block_frames}]",
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="For the bootstrap. [default: {ops.evaluate.tally:Scoring.seed}]",
)
@click.option(
    "--against", metavar="OTHER", help="Another model's predictions, for the paired difference."
)
@click.option("--partial", is_flag=True, help="Score the frames that both sides have.")
@options.match
@click.option(
    "--tag",
    multiple=True,
    metavar="KEY=VALUE",
    help="Recorded in the result, for `compare`. Repeatable.",
)
@options.reads_frames
@options.writes_result
def command(truth: str, predictions: str | None, by: tuple[str, ...], **settings: Any) -> None:
    """Score predictions as the benchmarks do.

    Without PREDICTIONS, it scores those that the frames carry.

    \b
    Example:
      lidartools evaluate semantickitti/ predictions/ --split valid --by range
    """
    breakdowns = tuple(word for words in by for word in words.split(","))
    deliver.result(lidartools.evaluate, truth, predictions, by=breakdowns, **settings)
