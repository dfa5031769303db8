"""`tile` beside `pdal tile`, from one LAZ file to a folder of them, at two sizes.

TILE_POINTS in the environment lowers the larger size, to try it.
"""

import math
import os
import shutil
from pathlib import Path

import laspy
import numpy as np
import pyproj

from benchmarks.data import Inputs
from benchmarks.measure import Run, agree, duration, heading, row, shell

POINTS = int(os.environ.get("TILE_POINTS", "100000000"))
#: In metres, and points in a square metre, as in a national survey.
SIZE, DENSITY = 50, 25
_CORNER = 770_000, 6_277_000
_AT_ONCE = 1_000_000
OURS = f"lidartools tile map.laz --size {SIZE} --to laz -o ours"
PDAL = f"pdal tile map.laz 'pdal/#.laz' --length {SIZE} --origin_x 0 --origin_y 0"


def run(inputs: Inputs) -> None:
    folder = inputs.scratch / "tiles"
    heading("points", "patches", "`tile` to HDF5", "`tile` to LAZ", "`pdal tile`", "ratio")
    for count in (POINTS // 10, POINTS):
        (folder / "pdal").mkdir(parents=True)
        write_survey(folder / "map.laz", count)
        stored = shell(f"lidartools tile map.laz --size {SIZE} -o out.h5 && rm out.h5", folder)
        ours, sizes = shell(OURS, folder), _sizes(folder / "ours")
        agree(sum(sizes) == count, "the number of points")
        cells = ["not on PATH", ""]
        if shutil.which("pdal"):
            # It keeps every patch's file open.
            theirs = shell(f"ulimit -n $(ulimit -Hn) && {PDAL}", folder)
            agree(sizes == _sizes(folder / "pdal"), "the points in each patch")
            cells = [_cost(theirs), f"{theirs.seconds / ours.seconds:.1f}x"]
        row(f"{count:,}", f"{len(sizes):,}", _cost(stored), _cost(ours), *cells)
        shutil.rmtree(folder)


def write_survey(path: Path, count: int) -> None:
    """A square of rolling ground with trees, scanned line by line from south to north."""
    header = laspy.LasHeader(version="1.4", point_format=8)
    header.scales, header.offsets = np.full(3, 0.01), np.array([*_CORNER, 0.0])
    header.add_crs(pyproj.CRS("EPSG:2154"))
    side = math.sqrt(count / DENSITY)
    per_line = round(side * math.sqrt(DENSITY))
    random = np.random.default_rng(0)
    with laspy.open(path, "w", header=header) as writer:
        for start in range(0, count, _AT_ONCE):
            number = np.arange(start, min(start + _AT_ONCE, count))
            x = (number % per_line + random.random(len(number))) * side / per_line
            y = (number // per_line + random.random(len(number))) * side * per_line / count
            in_tree = (np.sin(x / 9) * np.sin(y / 7) > 0.3) & (random.random(len(number)) < 0.7)
            points = laspy.ScaleAwarePointRecord.zeros(len(number), header=header)
            points.x, points.y = x + _CORNER[0], y + _CORNER[1]
            points.z = 30 + 5 * np.sin(x / 80 + y / 130) + in_tree * random.uniform(2, 15, len(x))
            points.classification = np.where(in_tree, 5, 2).astype(np.uint8)
            points.return_number = np.ones(len(number), np.uint8)
            points.number_of_returns = (1 + in_tree).astype(np.uint8)
            points.gps_time = 3e8 + number * 1e-6
            for name in ("intensity", "red", "green", "blue", "nir"):
                points[name] = (random.integers(90, 110, len(number)) - 40 * in_tree) * 256
            writer.write_points(points)


def _sizes(folder: Path) -> list[int]:
    counts = []
    for path in folder.glob("*.laz"):
        with laspy.open(path) as reader:
            counts.append(reader.header.point_count)
    return sorted(counts)


def _cost(done: Run) -> str:
    return f"{duration(done.seconds)}, {done.megabytes:,.0f} MB"
