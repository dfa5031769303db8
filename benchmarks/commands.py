"""Whole commands on a sequence as long as SemanticKITTI's validation split, start-up included."""

import json
import shlex
from pathlib import Path

from benchmarks.data import Inputs
from benchmarks.measure import agree, beside, duration, heading, row, shell

FRAMES = 4071
CAT = "cat sequences/08/velodyne/* sequences/08/labels/*"
BARE_SCRIPT = """\
import h5py, numba, numpy

@numba.njit(cache=True)
def first(values):
    return values[0]

first(numpy.ones(1))
"""


def run(inputs: Inputs) -> None:
    heading(f"work, on {FRAMES:,} frames", "ours", "beside", "theirs", "ratio")
    _evaluate(inputs)
    _describe(inputs)
    _start_up(inputs)
    _first_runs(inputs)


def _evaluate(inputs: Inputs) -> None:
    root = inputs.linked(inputs.predicted, ["08"], FRAMES)
    for option, script in (
        ("", "evaluate_semantics.py"),
        (" --by range", "evaluate_semantics_by_distance.py"),
    ):
        ours = shell(f"lidartools evaluate . .{option} --format json", root, 3)
        data = shlex.quote(str(root))
        if inputs.devkit:
            theirs = shell(f"python {script} -d {data} -p {data} -s valid -b numpy", inputs.devkit)
        else:
            line = f"python -m benchmarks.peers {data} {option and '--by-range'}"
            theirs, script = shell(line, Path(__file__).parent.parent), "its method in NumPy"
        scores = json.loads(ours.output)
        for part in scores["by_range"][:5] if option else [scores]:
            agree(f"{part['miou']:.3f}" in theirs.output, "mIoU")
        beside(f"`evaluate{option}`", ours.seconds, script, theirs.seconds)


def _describe(inputs: Inputs) -> None:
    root = inputs.linked(inputs.scans, ["08"], FRAMES)
    every, two, one = (
        shell(f"lidartools describe . {option}", root, 3) for option in ("", "-j 2", "-j 1")
    )
    agree(every.output == two.output == one.output, "descriptions on different threads")
    beside(
        "`describe`",
        every.seconds,
        "`cat`",
        shell(f"{CAT} > /dev/null", root, 3).seconds,
        floor=True,
    )
    beside("`describe -j 2`", two.seconds, "`-j 1`", one.seconds)


def _start_up(inputs: Inputs) -> None:
    root = inputs.linked(inputs.predicted, ["08"], 1)
    (root / "bare.py").write_text(BARE_SCRIPT)
    bare = shell("python bare.py", root, 8).seconds
    lines = (
        "describe .",
        "evaluate . --by range",
        "distance .",
        "voxelize . -o out.h5",
        "project-range . -o out.h5",
        "info .",
    )
    seconds, line = max((shell(f"lidartools {line}", root, 8).seconds, line) for line in lines)
    work = f"one frame, the slowest of six commands (`{line.split()[0]}`)"
    beside(work, seconds, "h5py and one cached Numba function", bare, floor=True)


def _first_runs(inputs: Inputs) -> None:
    root = inputs.linked(inputs.predicted, ["08"], 1)
    cold = shell("LIDARTOOLS_CACHE=cold lidartools describe .", root)
    compiling = shell("LIDARTOOLS_CACHE=warm lidartools compile", root)
    warm = shell("LIDARTOOLS_CACHE=warm lidartools describe .", root)
    row("`compile`, once", duration(compiling.seconds), "", "", "")
    beside("the first `describe` after it", warm.seconds, "without `compile`", cold.seconds)
