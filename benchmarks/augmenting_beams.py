"""What training the forest with `--beams` does on scans of 32 beams. See docs/augmenting.md.

python -m benchmarks.augmenting_beams DATASET
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lidartools
from benchmarks.measure import heading, row

SEEDS = (0, 1, 2)
TREES, SAMPLES = 50, 50_000


def main(dataset: str) -> None:
    full = lidartools.open(dataset, split="train", frames="::3")
    thinned = lidartools.augment(full, beams=32)
    trainings = {
        "64 beams": [full],
        "32 beams": [thinned],
        "both": [("full", full), ("thinned", thinned)],
    }
    valid = lidartools.open(dataset, split="valid")
    tests = {"32 beams": lidartools.augment(valid, beams=32), "64 beams": valid}
    heading("trained on", *(f"mIoU on {name}" for name in tests))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "forest.h5"
        for name, sources in trainings.items():
            scores = []
            for seed in SEEDS:
                lidartools.train(*sources, output=model, seed=seed, trees=TREES, samples=SAMPLES)
                predicted = (lidartools.predict(test, model=model) for test in tests.values())
                scores.append([100 * lidartools.evaluate(own)["miou"] for own in predicted])
            row(name, *(in_words(own) for own in np.transpose(scores)))


def in_words(scores: np.ndarray) -> str:
    return f"{scores.mean():.1f} ({', '.join(f'{score:.1f}' for score in scores)})"


if __name__ == "__main__":
    main(*sys.argv[1:])
