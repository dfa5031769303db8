"""`augment --paste`: its time for a scan, and what it does for rare classes. See docs/pasting.md.

python -m benchmarks --scans DATASET pasting
python -m benchmarks.pasting DATASET
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, duration, heading, race, row
from lidartools.api.frames import Frames
from lidartools.run.threads import keep_freed_memory

#: The drives to train on, and those to score. 08 has few rare objects, so others are held out too.
FOLDS = (("00,01,02,03,04,05,06,07,09,10", "08"), ("00,01,02,03,07,09,10", "04,05,06"))
FRAMES, SEEDS = "0:10:3", (0, 1, 2)


def run(inputs: Inputs) -> None:
    keep_freed_memory()
    recorded = lidartools.open(inputs.scans)
    scans = range(len(recorded))
    heading("--paste", "objects in a scan", "a scan, with reading", "reading", "filling the bank")
    for classes in ("person", "thin", "thin,car,pole"):
        frames = lidartools.augment(recorded, paste=classes, threads=1)
        first = lidartools.augment(recorded, paste=classes, threads=2)[0]
        start = time.perf_counter()
        len(frames)
        filling = time.perf_counter() - start
        agree(np.array_equal(frames[0]["xyz"], first["xyz"]), "one thread and two")
        pairs = zip(recorded, frames, strict=True)
        objects = np.mean([new["instance"].max() - old["instance"].max() for old, new in pairs])
        ours, reading = race((frames.read, scans), (recorded.read, scans), rounds=3)
        row(classes, f"{objects:.1f}", duration(ours), duration(reading), duration(filling))


def scores(training: Frames, test: Frames, seed: int, model: Path) -> Any:
    lidartools.train(training, trees=50, samples=50_000, seed=seed, output=model)
    return lidartools.evaluate(lidartools.predict(test, model=model))


def main(dataset: str) -> None:
    """The forest, trained on the same scans with and without `--paste thin`."""
    for train_on, score_on in FOLDS:
        training = lidartools.open(dataset, scenes=train_on, frames=FRAMES)
        test = lidartools.open(dataset, scenes=score_on, frames=FRAMES)
        coverage = lidartools.describe(training)["coverage"]
        support = lidartools.describe(test)["total"]["class_points"]
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch) / "model.h5"
            plain = [scores(training, test, seed, model) for seed in SEEDS]
            pasted = [
                scores(lidartools.augment(training, paste="thin", seed=seed), test, seed, model)
                for seed in SEEDS
            ]
        print(f"\nScored on {score_on}, with seeds {SEEDS}\n")
        heading("IoU", "points", "as recorded", "pasted")
        for name, found in coverage.items():
            if found["thin"] and support[name]:
                cells = (in_percent([s["iou"][name] for s in arm]) for arm in (plain, pasted))
                row(name, f"{support[name]:,}", *cells)
        present = [name for name in coverage if support[name]]
        others = [name for name in present if not coverage[name]["thin"]]
        for words, names in (("mean of the others", others), ("mean of all present", present)):
            means = (
                [np.mean([s["iou"][n] for n in names]) for s in arm] for arm in (plain, pasted)
            )
            row(words, "", *map(in_percent, means))


def in_percent(values: list[Any]) -> str:
    return ", ".join(f"{100 * value:.1f}" for value in values)


if __name__ == "__main__":
    main(sys.argv[1])
