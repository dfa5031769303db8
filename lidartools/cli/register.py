from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("register")
@options.sources
@click.option("--replace", is_flag=True, help="Estimate poses for scenes that have them, too.")
@click.option(
    "--max-range",
    type=float,
    metavar="M",
    help="Use the points within this many metres. Indoors, try 30.",
)
@click.option(
    "--voxel-size",
    type=float,
    metavar="M",
    help="The voxels' edge in the map that scans are fitted to. "
    "[default: a hundredth of --max-range]",
)
@click.option(
    "--max-gap", type=float, metavar="SECONDS", help="Refuse frames further apart than this."
)
@click.option(
    "--time-field",
    metavar="NAME",
    help="The field of each point's time, or none. [default: by its usual names]",
)
@click.option(
    "--deskew-points", is_flag=True, help="Also move the points, to undo the motion in each sweep."
)
@options.reads_in_one_process
@options.shard
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Estimate the poses of scans, with KISS-ICP.

    \b
    Examples:
      lidartools register drive.mcap -o drive.h5
      lidartools register drive.mcap | lidartools voxelize --accumulate --as-points -o map.ply
    """
    deliver.frames(lidartools.register, *sources, **settings)
