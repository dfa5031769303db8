from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("unproject")
@click.argument("source", default="-", metavar="[FRAMES]")
@click.argument("predictions", required=False)
@click.option(
    "--truth", is_flag=True, help="Send the true labels round, to see what the form loses."
)
@click.option(
    "--layer",
    type=click.Choice(["range_image", "bev", "voxels", "sample"]),
    help="Needed if the frames have several.",
)
@click.option(
    "--method",
    type=click.Choice(["pixel", "nearest", "knn"]),
    help="For range images. [default: {ops.unproject:Voting.method}]",
)
@click.option(
    "--k", type=int, metavar="N", help="Neighbours that vote. [default: {ops.unproject:Voting.k}]"
)
@click.option(
    "--window",
    type=int,
    metavar="N",
    help="The side of the window searched. [default: {ops.unproject:Voting.window}]",
)
@click.option(
    "--sigma",
    type=float,
    metavar="PIXELS",
    help="Of the window's Gaussian. [default: {ops.unproject:Voting.sigma}]",
)
@click.option(
    "--cutoff",
    type=float,
    metavar="M",
    help="Further neighbours do not vote; 0 for none. [default: {ops.unproject:Voting.cutoff}]",
)
@options.reads_frames
@options.writes_frames
def command(source: str, predictions: str | None, **settings: Any) -> None:
    """Bring a layer's classes back to the points.

    The classes are per pixel, cell, voxel or sample.
    PREDICTIONS is a folder of scene/frame.npy, or HDF5 with a dataset called prediction. They
    hold classes, from 1, unless --prediction-ids says otherwise.

    \b
    Example:
      lidartools project-range semantickitti/ --split valid --width 1024 |
        lidartools unproject --truth --method knn | lidartools evaluate
    """
    deliver.frames(lidartools.unproject, source, predictions, **settings)
