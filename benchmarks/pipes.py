"""Pipelines of three commands, beside the same work in one Python process."""

import json
import resource
import shlex
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import Inputs
from benchmarks.measure import Run, agree, duration, heading, row, shell

FRAMES = 2000
ROUNDS = 3
#: Each pipeline's stages, and the expression that does their work.
PIPELINES = {
    ("convert .", "voxelize", "describe"): "describe(voxelize('.'))",
    ("project-range .", "unproject --truth", "evaluate"): (
        "evaluate(unproject(project_range('.'), truth=True))"
    ),
}


class Timing(NamedTuple):
    run: Run
    #: User and system time, of all its processes together.
    cpu_seconds: float


def run(inputs: Inputs) -> None:
    root = inputs.linked(inputs.scans, ["08"], FRAMES)
    heading(
        f"work, on {FRAMES:,} scans", "through pipes", "in one Python process", "ratio",
        "ratio of CPU time",
    )  # fmt: skip
    for stages, expression in PIPELINES.items():
        line = " | ".join(f"lidartools {stage}" for stage in stages) + " --format json"
        program = (
            "from lidartools import describe, evaluate, project_range, unproject, voxelize; "
            f"print({expression}.text('json'))"
        )
        # They take turns, so that a spell of a busy machine slows them alike.
        rounds = [
            (_timed(line, root), _timed(f"python -c {shlex.quote(program)}", root))
            for _ in range(ROUNDS)
        ]
        piped, alone = (min(timings) for timings in zip(*rounds, strict=True))
        name = " | ".join(stage.removesuffix(" .") for stage in stages)
        agree(json.loads(piped.run.output) == json.loads(alone.run.output), name)
        row(
            f"`{name}`",
            duration(piped.run.seconds),
            duration(alone.run.seconds),
            f"within {piped.run.seconds / alone.run.seconds:.2f}x",
            f"{piped.cpu_seconds / alone.cpu_seconds:.2f}x",
        )


def _timed(line: str, folder: Path) -> Timing:
    before = _cpu_of_children()
    return Timing(shell(line, folder), _cpu_of_children() - before)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
