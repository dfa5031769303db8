from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("unproject")
@click.argument("source", default="-", metavar="[FRAMES]")
@click.argument("predictions", required=False)
@click.option(
    "--truth", is_flag=True, help="Bring back the true labels, to see what the layer loses."
)
@click.option(
    "--layer",
    type=click.Choice(["range_image", "bev", "voxels", "sample"]),
    help="Which layer, if the frames have several.",
)
@click.option(
    "--method",
    type=click.Choice(["pixel", "nearest", "knn"]),
    help="For range images: how points get their classes. [default: {ops.unproject:Voting.method}]",
)
@click.option(
    "--k",
    type=int,
    metavar="N",
    help="For knn: how many neighbours vote. [default: {ops.unproject:Voting.k}]",
)
@click.option(
    "--window",
    type=int,
    metavar="N",
    help="The side of the window searched, in pixels. [default: {ops.unproject:Voting.window}]",
)
@click.option(
    "--sigma",
    type=float,
    metavar="PIXELS",
    help="For knn: the deviation of the window's Gaussian. [default: {ops.unproject:Voting.sigma}]",
)
@click.option(
    "--cutoff",
    type=float,
    metavar="M",
    help="For knn: neighbours further than this do not vote; 0 for no limit. "
    "[default: {ops.unproject:Voting.cutoff}]",
)
@options.reads_frames
@options.writes_frames
def command(source: str, predictions: str | None, **settings: Any) -> None:
    """Bring a layer's classes back to the points.

    PREDICTIONS has a class for each pixel, cell, voxel or sample. It is a folder of
    scene/frame.npy, or HDF5 with a dataset called prediction. Classes count from 1, unless
    --prediction-ids says otherwise.

    \b
    Example:
      lidartools project-range semantickitti/ --split valid --width 1024 |
        lidartools unproject --truth --method knn | lidartools evaluate
    """
    deliver.frames(lidartools.unproject, source, predictions, **settings)
