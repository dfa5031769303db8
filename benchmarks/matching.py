"""Matching by position and by the nearest point, on a map of up to a hundred million points.

The predictions come in the worst order: each is far from the one before. To try another size, run
`python -m benchmarks.matching POINTS`.
"""

import json
import math
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import laspy
import numpy as np

from benchmarks.data import Inputs
from benchmarks.measure import Run, agree, duration, heading, row, shell

POINTS = 100_000_000
TOLERANCE = 0.255
#: Metres between points, which gives 25 in a square metre.
_SPACING = 0.2
_CORNER = np.array([770_000, 6_277_000, 0])
_CHUNK = 2**20
#: A prime, whose multiples visit every index once.
_STRIDE = 982_451_653
_PEER = """
import laspy, numpy, scipy.spatial
truth, model = laspy.read('truth.laz'), laspy.read('{name}')
tree = scipy.spatial.cKDTree(model.xyz, balanced_tree=False, compact_nodes=False)
distance, row = tree.query(truth.xyz, distance_upper_bound={tolerance}, workers=-1)
found = numpy.append(model.classification, 0)[row]
print(numpy.isinf(distance).sum(), (found == numpy.array(truth.classification)).mean())
"""


def run(inputs: Inputs) -> None:
    measure(inputs.scratch, POINTS)


def measure(folder: Path, most: int) -> None:
    heading("true points", "predictions", "`evaluate`", "for each million", "`cKDTree`, in memory")
    for count in (most // 4, most):
        write_maps(folder, count)
        for name, what, options in (
            ("shuffled.laz", "all, shuffled", ""),
            ("thinned.laz", "half, shuffled", f"--match nearest --tolerance {TOLERANCE}"),
        ):
            ours = shell(f"lidartools evaluate truth.laz {name} {options} --format json", folder)
            scores = json.loads(ours.output)
            agree(scores["labelled_points"] == count, "the number of points")
            if not options:
                agree(scores["accuracy"] == (count - math.ceil(count / 10)) / count, "the accuracy")
            # At the larger size it would need over 10 GB.
            peer = _cost(_checked_peer(folder, name, scores)) if count < most else "not run"
            row(f"{count:,}", what, _cost(ours), duration(ours.seconds / count * 1e6), peer)
    for path in folder.glob("*.laz"):
        path.unlink()


def _checked_peer(folder: Path, name: str, scores: dict) -> Run:
    peer = shell(f'python -c "{_PEER.format(name=name, tolerance=TOLERANCE)}"', folder)
    unmatched, accuracy = peer.output.split()
    agree(int(unmatched) == scores["unmatched"], "the unmatched points")
    # It chooses at will among points that are equally near.
    agree(abs(float(accuracy) - scores["accuracy"]) < 1e-3, "the accuracy beside cKDTree's")
    return peer


def _cost(run: Run) -> str:
    return f"{duration(run.seconds)}, {run.megabytes:,.0f} MB"


def write_maps(folder: Path, count: int) -> None:
    def chunks() -> Iterator[np.ndarray]:
        return (np.arange(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK))

    def shuffled() -> Iterator[np.ndarray]:
        return (indices * _STRIDE % count for indices in chunks())

    _write(folder / "truth.laz", chunks(), count, predicted=False)
    _write(folder / "shuffled.laz", shuffled(), count, predicted=True)
    halves = (indices[_noise(indices, 3) < 0.5] for indices in shuffled())
    _write(folder / "thinned.laz", halves, count, predicted=True)


def _write(path: Path, chunks: Iterable[np.ndarray], count: int, predicted: bool) -> None:
    """Rolling ground with woods on it, as a function of each point's index."""
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.full(3, 0.01), _CORNER
    with laspy.open(path, "w", header=header) as writer:
        for indices in chunks:
            line, place = np.divmod(indices, math.isqrt(count))
            x, y = (place + _noise(indices, 0)) * _SPACING, (line + _noise(indices, 1)) * _SPACING
            wooded = np.sin(x / 17) * np.sin(y / 23) > 0.5
            z = 100 + 5 * np.sin(x / 60) * np.cos(y / 45) + wooded * 12 * _noise(indices, 2)
            points = laspy.ScaleAwarePointRecord.zeros(len(indices), header=header)
            points.x, points.y, points.z = (np.column_stack([x, y, z]) + _CORNER).T
            wrong = predicted & (indices % 10 == 0)
            points.classification = np.where(wrong, 6, np.where(wooded, 5, 2))
            points.gps_time = indices * 1e-6
            writer.write_points(points)


def _noise(indices: np.ndarray, stream: int) -> np.ndarray:
    """From 0 to 1, and the same for an index wherever it stands."""
    bits = indices.astype(np.uint64) * np.uint64(4) + np.uint64(stream)
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return (bits >> np.uint64(11)) / 2**53


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), int(sys.argv[1]))
