from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError
from lidartools.core.rules import RULES


@options.command("evaluate")
@click.argument("truth", default="-")
@click.argument("predictions", required=False)
@click.option(
    "--by",
    multiple=True,
    metavar="WHAT",
    help="Also score by range, scene, frame or instance-size, or list the largest errors "
    "by region. Repeatable.",
)
@click.option(
    "--range-edges",
    type=options.Numbers(),
    metavar="M,...",
    help="Where range bins start. [default: {ops.evaluate.options:Scoring.range_edges}]",
)
@click.option(
    "--size-edges",
    type=options.Numbers(),
    metavar="N,...",
    help="Where bins of instance size start. [default: {ops.evaluate.options:Scoring.size_edges}]",
)
@click.option(
    "--regions",
    type=int,
    metavar="N",
    help="How many regions to list. [default: {ops.evaluate.options:Scoring.regions}]",
)
@click.option(
    "--region-cell",
    type=float,
    metavar="M",
    help="Errors in touching cells of this edge are one region. [default: "
    "{ops.evaluate.regions.search:SCAN_CELL} in scans, {ops.evaluate.regions.search:MAP_CELL} in "
    "maps]",
)
@click.option(
    "--rule",
    type=click.Choice(list(RULES)),
    metavar="NAME",
    help=f"The benchmark whose scoring to follow: {', '.join(RULES)}. [default: the label set's]",
)
@click.option(
    "--voxels",
    type=float,
    metavar="SIZE",
    help="Score voxels with an edge of SIZE metres, not points.",
)
@click.option(
    "--map",
    type=float,
    metavar="SIZE",
    help="Map the errors in cells of SIZE metres, for -o FILE.tif.",
)
@click.option("--border", is_flag=True, help="Add RangeNet++'s border IoU.")
@click.option("--panoptic", is_flag=True, help="Add the panoptic scores PQ, SQ and RQ.")
@click.option(
    "--calibration",
    is_flag=True,
    help="Add the calibration error (ECE) and a reliability diagram, from probabilities.",
)
@click.option(
    "--ci", is_flag=True, help="Add 95% bootstrap intervals over blocks of frames or of ground."
)
@click.option(
    "--block-frames",
    type=int,
    metavar="N",
    help="Frames in such a block. [default: {ops.evaluate.options:Scoring.block_frames}]",
)
@click.option(
    "--block-size",
    type=float,
    metavar="M",
    help="The edge of such a block on a map. [default: chosen from the errors]",
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="The seed of the bootstrap. [default: {ops.evaluate.options:Scoring.seed}]",
)
@click.option(
    "--against",
    metavar="OTHER",
    help="Another model's predictions, to score beside the first. NAME=PATH names either.",
)
@click.option(
    "--against-ids",
    metavar="IDS",
    help="--prediction-ids for OTHER alone; auto unsets it. [default: the same for both]",
)
@click.option(
    "--against-field",
    metavar="NAME",
    help="--prediction-field for OTHER alone; auto unsets it. [default: the same for both]",
)
@click.option("--partial", is_flag=True, help="Score the frames that both sides have.")
@options.match
@click.option(
    "--tag",
    multiple=True,
    metavar="KEY=VALUE",
    help="Record this in the result, for `compare`. Repeatable.",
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
    as_raster = any(path.lower().endswith((".tif", ".tiff")) for path in settings["outputs"])
    if as_raster and settings["map"] is None:
        raise UsageError("a .tif holds a map of errors. Give the edge of its cells as --map SIZE.")
    breakdowns = tuple(word for words in by for word in words.split(","))
    deliver.result(lidartools.evaluate, truth, predictions, by=breakdowns, **settings)
