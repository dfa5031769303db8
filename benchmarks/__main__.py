"""python -m benchmarks [--scans DIR] [--predictions DIR] [--devkit DIR] [PART...]"""

import os

# Before any library starts its threads: kernels and their peers get one core each.
os.environ["OMP_NUM_THREADS"] = "1"

import importlib
import platform
import tempfile
from pathlib import Path

import click

from benchmarks.data import Inputs
from lidartools.run.cpus import usable_cpus

PARTS = (
    "kernels", "commands", "pipes", "size", "growth", "forms", "bags", "motion", "sensors",
    "scorer", "coverage", "forecast", "tiles", "matching", "propagation", "auditing", "choosing",
    "augmenting", "pasting", "cores", "laz",
)  # fmt: skip
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--scans", type=FOLDER, help="A SemanticKITTI folder. [default: simulated scans]")
@click.option("--predictions", type=FOLDER, help="Predictions for its validation split.")
@click.option("--devkit", type=FOLDER, help="A checkout of PRBonn/semantic-kitti-api.")
def main(
    parts: tuple[str, ...], scans: Path | None, predictions: Path | None, devkit: Path | None
) -> None:
    """Print each part's table as Markdown. `size` and `matching` need 20 GB in TMPDIR."""
    cpuinfo = (
        Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    )
    cpu = next(
        (line.split(": ")[1] for line in cpuinfo if "model name" in line), platform.machine()
    )
    print(f"{cpu}, {usable_cpus()} CPUs; {'real' if scans else 'simulated'} scans; "
          f"{'the devkit itself' if devkit else 'the method of the devkit in NumPy'}")  # fmt: skip
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs.prepare(Path(scratch), scans, predictions, devkit)
        for part in parts or PARTS:
            print(f"\n## {part}\n")
            importlib.import_module(f"benchmarks.{part}").run(inputs)


main()
