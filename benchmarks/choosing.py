"""How the time of `select` grows with the frames, and what its shortlist costs in quality."""

import time
from pathlib import Path
from unittest import mock

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import duration, heading, row, shell
from lidartools.core.content import Array
from lidartools.ops.select import shortlist
from lidartools.ops.select.cover import cover
from lidartools.ops.select.space import Space

COUNT = 100
POINTS = 256
SIZES = (12_500, 25_000, 50_000, 100_000)
#: Weighing every frame against every other takes too long beyond this.
MOST_EXACT = 12_500
FRAMES_IN_A_SCENE = 2_500


def run(inputs: Inputs) -> None:
    """The whole command reads scans of 256 points, so that reading hides nothing else."""
    small = inputs.scratch / "small"
    write_thinned(inputs.scans, small)
    scans = np.array([np.bincount(f["label"], minlength=20)[1:] for f in lidartools.open(small)])
    heading("frames", "`select`", "for each thousand", "choosing alone", "without the shortlist")
    for size in SIZES:
        scenes = [f"{number:02d}" for number in range(size // FRAMES_IN_A_SCENE)]
        root = inputs.linked(small, scenes, FRAMES_IN_A_SCENE)
        whole = shell(f"lidartools select . --count {COUNT}", root)
        space = Space.of(blended_shares(scans, size))
        seconds, left = choose(space)
        exact = "not run"
        if size <= MOST_EXACT:
            with mock.patch.object(shortlist, "_LENGTH", size):
                exact_seconds, exact_left = choose(space)
            exact = f"{duration(exact_seconds)}, and {1 - exact_left / left:.1%} nearer"
        row(
            f"{size:,}",
            f"{duration(whole.seconds)}, {whole.megabytes:,.0f} MB",
            duration(1000 * whole.seconds / size),
            duration(seconds),
            exact,
        )


def write_thinned(scans: Path, target: Path) -> None:
    for pattern, record in (("*.bin", "V16"), ("*.label", "V4")):
        for path in scans.rglob(pattern):
            copy, points = target / path.relative_to(scans), np.fromfile(path, record)
            copy.parent.mkdir(parents=True, exist_ok=True)
            points[:: len(points) // POINTS].tofile(copy)


def blended_shares(scans: Array, size: int) -> Array:
    """Linked scans repeat, so these are distinct frames: blends of two scans, with noise."""
    random = np.random.default_rng(0)
    first, second = scans[random.integers(len(scans), size=(2, size))]
    blend = random.random((size, 1))
    counts = (blend * first + (1 - blend) * second) * random.lognormal(0, 0.3, first.shape)
    return counts / counts.sum(axis=1, keepdims=True)


def choose(space: Space) -> tuple[float, float]:
    """The time, and the frames' summed distance to their nearest chosen one."""
    start = time.perf_counter()
    rows = [choice.row for choice in cover(space, COUNT, [])]
    seconds = time.perf_counter() - start
    return seconds, space.nearest(np.array(space.places(rows)))[1].sum()
