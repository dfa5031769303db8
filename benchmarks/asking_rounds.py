"""The time and memory of a round of `ask`, with an empty cache and with 3,600 answers.

    python -m benchmarks.asking_rounds semantickitti/

It asks about --split train, and then about one long drive that repeats those scans along a line.
That takes 1 GB in TMPDIR.
"""

import argparse
import os
import shlex
import shutil
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

import lidartools
from benchmarks.measure import duration, heading, row, shell
from lidartools.learn.asking.pool import spread_frames

METRES_A_FRAME = 0.8


def long_drive(source: Path, root: Path, count: int) -> Path:
    folder = root / "sequences" / "00"
    for kind in ("velodyne", "labels"):
        (folder / kind).mkdir(parents=True)
    keys = lidartools.open(source, split="train").keys
    for number, key in zip(range(count), cycle(keys), strict=False):
        scene, name = key.split("/")
        for kind, suffix in (("velodyne", "bin"), ("labels", "label")):
            original = source / "sequences" / scene / kind / f"{name}.{suffix}"
            (folder / kind / f"{number:06d}.{suffix}").symlink_to(original)
    (folder / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
    poses = [f"1 0 0 {METRES_A_FRAME * number} 0 1 0 0 0 0 1 0\n" for number in range(count)]
    (folder / "poses.txt").write_text("".join(poses))

    # The cache would know a repeated scan, so each one that is read is made to differ.
    for number in spread_frames(lidartools.open(root).source().frames):
        path = folder / "velodyne" / f"{number:06d}.bin"
        scan = np.fromfile(path, "<f4").reshape(-1, 4)
        scan[:, 0] += 1e-4 * number
        path.unlink()
        scan.tofile(path)
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=lambda path: Path(path).resolve())
    parser.add_argument("--frames", type=int, default=5000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["LIDARTOOLS_CACHE"] = str(scratch / "cache")
        drive = long_drive(given.source, scratch / "drive", given.frames)
        # This compiles the kernels.
        warm = "lidartools ask drive --frames 0 --count 200 --truth"
        shell(f"{warm} -o warm.csv && {warm} --answers warm.csv", scratch)
        heading("frames", "first round", "tenth round")
        for source in (given.source, drive):
            for folder in (*scratch.glob("cache/features-*"), *scratch.glob("answers")):
                shutil.rmtree(folder)
            (scratch / "answers").mkdir()
            ask = (
                f"lidartools ask {shlex.quote(str(source))} --split train --answers answers --truth"
            )
            first, _, tenth = (
                shell(f"{ask} --count {count} --answers answers -o answers/{n}.csv", scratch)
                for n, count in enumerate((400, 3200, 400))
            )
            cells = [f"{duration(run.seconds)}, {run.megabytes:.0f} MB" for run in (first, tenth)]
            row(f"{len(lidartools.open(source, split='train')):,}", *cells)


if __name__ == "__main__":
    main()
