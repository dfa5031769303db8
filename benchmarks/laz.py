"""`describe` of one large LAZ file, and LAZ to LAZ, beside PDAL. Both use every core.

LAZ_POINTS in the environment sets the size. A hundred million take about 25 minutes on two cores.
"""

import json
import math
import os
import shutil
from pathlib import Path

import laspy

from benchmarks.airborne import write_flight
from benchmarks.data import Inputs
from benchmarks.measure import Run, agree, duration, heading, row, shell

POINTS = int(os.environ.get("LAZ_POINTS", "15000000"))
POINT_FORMATS = (3, 8)
#: Without this, PDAL writes its own point format and scales, and so other records.
_AS_IT_WAS = "--writers.las.forward=all"


def run(inputs: Inputs) -> None:
    folder = inputs.scratch / "laz"
    folder.mkdir()
    write_flight(folder / "map.laz", 1000, 3)
    shell("lidartools describe map.laz", folder)
    heading(f"{POINTS:,} points", "ours", "beside", "theirs", "ratio")
    for number in POINT_FORMATS:
        write_flight(folder / "map.laz", POINTS, number)
        described = shell("lidartools describe map.laz --format json", folder)
        converted = shell("lidartools convert map.laz -o ours.laz", folder)
        statistics = translated = None
        if shutil.which("pdal"):
            statistics = shell("pdal info --stats map.laz", folder)
            _check_statistics(json.loads(described.output), json.loads(statistics.output))
            translated = shell(f"pdal translate map.laz theirs.laz {_AS_IT_WAS}", folder)
        _check_records(folder, "theirs.laz" if translated else "map.laz")
        _row(f"`describe`, point format {number}", described, "`pdal info --stats`", statistics)
        _row(f"LAZ to LAZ, point format {number}", converted, "`pdal translate`", translated)
    shutil.rmtree(folder)


def _check_statistics(ours: dict, theirs: dict) -> None:
    fields = {field["name"].lower(): field for field in theirs["stats"]["statistic"]}
    agree(ours["total"]["all_points"] == fields["x"]["count"] == POINTS, "the number of points")
    own = ours["channels"]["points"]
    for name, mean, deviation in zip(own["order"], own["mean"], own["deviation"], strict=True):
        if its := fields.get(name):
            agree(math.isclose(mean, its["average"], abs_tol=0.001), f"the mean of {name}")
            agree(math.isclose(deviation, its["stddev"], abs_tol=0.01), f"the deviation of {name}")


def _check_records(folder: Path, other: str) -> None:
    with laspy.open(folder / "ours.laz") as ours, laspy.open(folder / other) as theirs:
        agree(ours.header.point_count == POINTS, "the number of points written")
        for own, its in zip(ours.chunk_iterator(10**6), theirs.chunk_iterator(10**6), strict=True):
            agree(own.array.tobytes() == its.array.tobytes(), "the bytes of the records")


def _row(work: str, ours: Run, peer: str, theirs: Run | None) -> None:
    if theirs is None:
        row(work, _cost(ours), peer, "not on PATH", "")
    else:
        row(work, _cost(ours), peer, _cost(theirs), f"{theirs.seconds / ours.seconds:.1f}x")


def _cost(done: Run) -> str:
    return f"{duration(done.seconds)}, {done.megabytes:,.0f} MB"
