"""One cloud of a hundred million points, as text, LAZ and binary PLY."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, beside, duration, heading, row, shell
from lidartools.core.content import Block, Content
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.export.choose import Export

POINTS = 100_000_000
TEXT_POINTS = 10_000_000
_COLUMNS = ("xyz", "intensity", "label", "raw_label", "prediction")
LINES = {
    "convert": "convert {} -o out.h5",
    "voxelize": "voxelize {} -o out.h5",
    "describe": "describe {} --format json",
    "evaluate": "evaluate {} --format json",
}


def run(inputs: Inputs) -> None:
    heading(f"{POINTS:,} points", *(f"`{name}`" for name in LINES))
    confusions = []
    for ending in ("csv", "laz", "ply"):
        path = _write(inputs, inputs.scratch / f"cloud.{ending}", POINTS)
        runs = [
            shell(
                f"lidartools {line.format(path.name)} --label-set semantickitti && rm -f out.h5",
                inputs.scratch,
            )
            for line in LINES.values()
        ]
        described, scored = (json.loads(run.output) for run in runs[2:])
        agree(described["total"]["all_points"] == POINTS, "the number of points")
        confusions.append(scored["confusion"])
        cells = (f"{duration(run.seconds)}, {run.megabytes:,.0f} MB" for run in runs)
        row(
            f"{ending}, {path.stat().st_size / 1e9:.1f} GB, "
            f"{described['total']['voxels'] / 1e6:.1f} million voxels",
            *cells,
        )
        path.unlink()
    agree(confusions[0] == confusions[1] == confusions[2], "scores from different formats")
    print()
    _text(inputs)


def _text(inputs: Inputs) -> None:
    path = _write(inputs, inputs.scratch / "cloud.csv", TEXT_POINTS)
    ours = shell("lidartools check cloud.csv --label-set semantickitti", inputs.scratch, 3).seconds
    heading(f"reading {TEXT_POINTS:,} rows of text", "ours", "beside", "theirs", "ratio")
    for name, code in (
        ("`numpy.loadtxt`", "import numpy; numpy.loadtxt('cloud.csv', delimiter=',', skiprows=1)"),
        ("pyarrow alone, whole file", "from pyarrow import csv; csv.read_csv('cloud.csv')"),
    ):
        beside("`check`", ours, name, shell(f'python -c "{code}"', inputs.scratch, 2).seconds)
    path.unlink()


def _write(inputs: Inputs, path: Path, count: int) -> Path:
    frames = lidartools.open(inputs.predicted)
    source = frames.source()
    scene = Scene(
        "cloud",
        source.frames[0].scene.source,
        extras={"las_scale": [0.001] * 3},
    )
    street = Frame(scene, "0", frozenset(_COLUMNS), partial(_Street, list(frames), count))
    export = Export(path.suffix[1:], folder=False, compress=path.suffix == ".laz")
    export.writer()(Source(source.header, [street]), path)
    return path


class _Street(Content):
    """The scans over and over, each 3 m further along a street in map coordinates."""

    long = True

    def __init__(self, scans: list[dict[str, np.ndarray]], count: int) -> None:
        self._scans, self._count = scans, count

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        number, left = 0, self._count
        while left:
            scan = self._scans[number % len(self._scans)]
            block = {name: scan[name][:left] for name in _COLUMNS}
            block["xyz"] = (block["xyz"] + np.array([500_000 + 3 * number, 5_400_000, 100])).round(
                3
            )
            block["intensity"] = np.rint(block["intensity"] * 255)
            yield block
            number, left = number + 1, left - len(block["xyz"])
