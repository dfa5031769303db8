"""Clocks, memory and table rows."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Run(NamedTuple):
    seconds: float
    #: The peak resident memory of its largest process.
    megabytes: float
    output: str


def race(*entries: tuple[Callable[[Any], object], Sequence[Any]], rounds: int = 9) -> list[float]:
    """Each entry's seconds for one item, in its best round over all its items.

    The entries take turns, so that a spell of a busy machine slows them alike.
    """
    best = [float("inf")] * len(entries)
    for _ in range(rounds):
        for number, (work, items) in enumerate(entries):
            work(items[0])
            start = time.perf_counter()
            for item in items:
                work(item)
            best[number] = min(best[number], (time.perf_counter() - start) / len(items))
    return best


_WITH_PEAK = (
    "import resource as r, subprocess as s, sys, time; start = time.perf_counter(); "
    "s.run(['bash', '-o', 'pipefail', '-c', sys.argv[1]], check=True); "
    "print(); print(time.perf_counter() - start, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def shell(line: str, folder: Path, rounds: int = 1) -> Run:
    """The fastest run of a line of bash. A small process starts it, to lend it no memory."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"} | {"PATH": path}
    runs = []
    for _ in range(rounds):
        arguments = [sys.executable, "-c", _WITH_PEAK, line]
        done = subprocess.run(
            arguments, cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"{line} failed:\n{done.stderr}")
        output, _, figures = done.stdout.rstrip().rpartition("\n")
        seconds, kilobytes = map(float, figures.split())
        runs.append(Run(seconds, kilobytes / 1024, output))
    return min(runs)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.3 else f"{seconds * 1e3:.3g} ms"


def heading(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: str) -> None:
    print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |", flush=True)


def beside(work: str, ours: float, peer: str, theirs: float, floor: bool = False) -> None:
    """`floor` marks a peer that does only what we cannot avoid, so that nearer is better."""
    ratio = f"within {ours / theirs:.2f}x" if floor else f"{theirs / ours:.1f}x"
    row(work, duration(ours), peer, duration(theirs), ratio)


def agree(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"the results differ: {what}")
