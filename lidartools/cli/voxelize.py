from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError


@options.command("voxelize")
@options.sources
@click.option(
    "--size",
    type=options.Numbers(),
    metavar="M|X,Y,Z",
    help="A Cartesian voxel's edges, in metres. [default: {ops.grids:DEFAULT_SIZE}]",
)
@click.option(
    "--grid",
    type=click.Choice(["cartesian", "cylindrical", "polar"]),
    help="The grid's shape. cylindrical has Cylinder3D's cells by default, and polar PolarNet's.",
)
@click.option(
    "--preset",
    metavar="NAME",
    help="A published grid: cylinder3d, cylinder3d-nuscenes, polarnet, polarnet-nuscenes or "
    "polarnet-paris-lille.",
)
@click.option(
    "--cells", type=options.Numbers(int), metavar="R,A,Z", help="Cells in radius, angle and height."
)
@click.option(
    "--bounds",
    type=options.Numbers(),
    metavar="NEAR,FAR,LOW,HIGH",
    help="The grid's radii and heights, in metres. Points beyond are clamped, and counted.",
)
@click.option(
    "--order",
    type=click.Choice(["z", "hilbert"]),
    help="Number voxels along a curve, not by first appearance.",
)
@click.option("--accumulate", is_flag=True, help="Make each scene one frame, in world coordinates.")
@click.option("--as-points", is_flag=True, help="Write the centroids as a thinned cloud.")
@options.reads_frames
@options.writes_layers
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add voxels, with centroid, count and classes.

    \b
    Examples:
      lidartools voxelize semantickitti/ --size 0.1 -o voxels.h5
      lidartools voxelize semantickitti/ --scenes 08 --accumulate --as-points -o map.ply
    """
    if settings["as_points"] and settings["drop_points"]:
        raise UsageError("--as-points writes points and no layer, so --drop-points leaves nothing")
    totals = deliver.frames(lidartools.voxelize, *sources, **settings)
    if totals["voxel_totals", "clamped"]:
        deliver.say_totals(
            totals,
            "voxel_totals",
            ("clamped", "points", "points beyond the grid were clamped into it"),
        )
