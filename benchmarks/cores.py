"""How a job gains from cores: what each -j takes here, and what would cap it on a large node.

CORES_FRAMES in the environment sets the number of frames. On 64 cores, give 40,000 or more.
"""

import gc
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, duration, heading, row, shell
from lidartools.core.tally import Tally
from lidartools.run.cpus import usable_cpus
from lidartools.run.job import Recipe, fingerprint
from lidartools.run.processes import Workers
from lidartools.run.tallying import make_tally

FRAMES = int(os.environ.get("CORES_FRAMES", "4071"))
#: The parts of a job are timed on this many frames, and listing, which is quick, on more.
TIMED_FRAMES, LISTED_FRAMES = min(FRAMES, 2000), 20_000
#: The node and the job of the estimate.
NODE_CORES, NODE_FRAMES = 64, 40_000
COMMANDS: dict[str, Callable[[Path], object]] = {
    "describe .": lambda root: lidartools.describe(root, threads=1),
    "evaluate . .": lambda root: lidartools.evaluate(root, root, threads=1),
    "evaluate . . --by range": lambda root: lidartools.evaluate(root, root, by="range", threads=1),
}
_THREADS_ALONE = (
    "python -c 'from lidartools.cli.main import main; from lidartools.run import pace; "
    "pace.FEWEST_THREADS = 10**6; main()'"
)


class Costs(NamedTuple):
    """In seconds: a worker's start without its listing, and the others for one frame."""

    start: float
    listing: float
    work: float
    locked: float
    merging: float


def run(inputs: Inputs) -> None:
    _scaling(inputs)
    print()
    _estimates(inputs)
    print()
    _writers(inputs)


def _scaling(inputs: Inputs) -> None:
    root = inputs.linked(inputs.predicted, ["08"], FRAMES)
    cpus = usable_cpus()
    counts = sorted({1, cpus, NODE_CORES, *(n for n in (4, 16) if n < cpus)})
    names = [f"`-j {count}`" for count in counts]
    heading(f"{FRAMES:,} frames, on {cpus} CPUs", *names, f"{names[-1]}, threads alone")
    for line in COMMANDS:
        shell(f"lidartools {line} --frames :1", root)
        lines = [f"lidartools {line} -j {count}" for count in counts]
        lines.append(f"{_THREADS_ALONE} {line} -j {counts[-1]}")
        runs = [shell(f"{each} --format json", root) for each in lines]
        agree(len({done.output for done in runs}) == 1, f"{line} with each -j")
        row(
            _name(line),
            *(f"{duration(r.seconds)}, {runs[0].seconds / r.seconds:.1f}x" for r in runs),
        )


def _estimates(inputs: Inputs) -> None:
    _write_tiny(inputs)
    root = inputs.linked(inputs.scratch / "tiny", ["08"], TIMED_FRAMES)
    # Each dataset below takes the place of the one before, so the recipes serve for all.
    recipes = {line: _recipe_of(call, root) for line, call in COMMANDS.items()}
    locked = {line: _work(recipe) for line, recipe in recipes.items()}
    inputs.linked(inputs.predicted, ["08"], LISTED_FRAMES)
    listings = {line: _planning(recipe) / LISTED_FRAMES for line, recipe in recipes.items()}
    inputs.linked(inputs.predicted, ["08"], TIMED_FRAMES)
    estimate = f"estimate for {NODE_FRAMES:,} frames on {NODE_CORES} cores"
    heading(
        "on one thread", "starting a worker", "listing a frame", "its work", "under the lock",
        "merging it", f"{estimate}: threads alone", "with workers",
    )  # fmt: skip
    for line, recipe in recipes.items():
        listing, work = listings[line], _work(recipe)
        start, merging = _start_and_merging(recipe)
        costs = Costs(start - listing * TIMED_FRAMES, listing, work, locked[line], merging)
        row(
            _name(line),
            *map(duration, (costs.start, listing, work)),
            f"{costs.locked / work:.0%}",
            duration(merging),
            *(f"{gain:.0f}x" for gain in _estimated_gains(costs)),
        )


def _write_tiny(inputs: Inputs) -> None:
    """A frame of a few points costs all the Python and none of the kernels."""
    scan = lidartools.open(inputs.predicted)[0]
    few = {name: scan[name][::8000] for name in ("xyz", "instance")}
    ids = scan["raw_label"][::8000]
    tiny = lidartools.from_arrays(
        **few, label=ids, prediction=ids, sensor="hdl64e", label_set="semantickitti"
    )
    tiny.save(inputs.scratch / "tiny", to="semantickitti")


def _recipe_of(call: Callable[[Path], object], root: Path) -> Recipe:
    with mock.patch("lidartools.api.result.make_tally", wraps=make_tally) as watched:
        call(root)
    return watched.call_args.args[0]


def _planning(recipe: Recipe) -> float:
    return _cpu_seconds(lambda: recipe.plan(recipe.request))


def _work(recipe: Recipe) -> float:
    return (_cpu_seconds(lambda: make_tally(recipe)) - _planning(recipe)) / TIMED_FRAMES


def _start_and_merging(recipe: Recipe) -> tuple[float, float]:
    """The time until a worker is ready, and this process's CPU for each frame that it reports."""
    job, packed = recipe.plan(recipe.request), recipe.packed()
    assert packed
    tally = Tally(job.op.kind, job.source.header, job.op.settings)
    with Workers() as workers:
        began = time.perf_counter()
        workers.start(1, 1, packed, fingerprint(job, recipe.stamps()))
        agree(workers.any_ready(None), "a worker's frames")
        start = time.perf_counter() - began
        reports = workers.reports(range(TIMED_FRAMES), longest=300)
        merging = _cpu_seconds(lambda: [tally.merge(report.tally) for _, report in reports])
    return start, merging / TIMED_FRAMES


def _estimated_gains(costs: Costs) -> tuple[float, float]:
    """Over one thread, if neither storage nor memory sets the pace."""
    before = costs.start + NODE_FRAMES * costs.listing
    one = before + NODE_FRAMES * costs.work
    threads = before + NODE_FRAMES * max(costs.locked, costs.work / NODE_CORES)
    # A worker takes as long to start as the job did, and threads go on meanwhile.
    left = NODE_FRAMES - before / costs.locked
    workers = 2 * before + left * max(costs.work / NODE_CORES, costs.merging)
    return one / threads, one / (workers if left > 0 else threads)


def _writers(inputs: Inputs) -> None:
    """One thread writes, so its share of the CPU caps a command that makes frames."""
    root, out = inputs.linked(inputs.predicted, ["08"], 200), inputs.scratch / "out.h5"
    heading("to an HDF5 file", "a frame", "of which the writer", "so cores gain up to")
    for name, function in (
        ("convert", lidartools.open),
        ("voxelize", lidartools.voxelize),
        ("project-range", lidartools.project_range),
    ):
        function(root, frames=":1").save(out)
        own, whole = time.thread_time(), time.process_time()
        function(root, threads=2).save(out)
        own, whole = time.thread_time() - own, time.process_time() - whole
        row(f"`{name}`", duration(whole / 200), f"{own / whole:.0%}", f"{whole / own:.1f}x")
    out.unlink()


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The command line all but turns the garbage collector off, and so does this."""
    gc.disable()
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    gc.enable()
    return seconds


def _name(line: str) -> str:
    return f"`{line.replace(' .', '')}`"
