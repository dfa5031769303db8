"""Train on a random share of SemanticKITTI's labels. See docs/learning.md.

python -m benchmarks.sparse DATASET [SHARE [MODEL]]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import lidartools

DRIVES, FRAMES = ("00", "01", "02", "03", "04", "05", "06", "07", "09", "10"), (0, 5)


def write_thinned(dataset: Path, target: Path, share: float, scans: list[tuple[str, int]]) -> int:
    """Returns the number of labels that are left."""
    random, left = np.random.default_rng(0), 0
    for drive, frame in scans:
        old, new = dataset / "sequences" / drive, target / "sequences" / drive
        for folder in ("velodyne", "labels"):
            (new / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(old / f"velodyne/{frame:06d}.bin", new / "velodyne")
        labels = np.fromfile(old / f"labels/{frame:06d}.label", "<u4")
        labels[random.random(len(labels)) >= share] = 0
        labels.tofile(new / f"labels/{frame:06d}.label")
        left += int(np.count_nonzero(labels))
    return left


def main(dataset: str, share: str = "0.001", model: str = "forest") -> None:
    """The forest is scored on sequence 08. A network, briefly trained, on its one scan."""
    with tempfile.TemporaryDirectory() as folder:
        thinned, output = Path(folder) / "thinned", Path(folder) / "model.h5"
        if model == "forest":
            scans = [(drive, frame) for drive in DRIVES for frame in FRAMES]
            labels = write_thinned(Path(dataset), thinned, float(share), scans)
            lidartools.train(thinned, output=output, threads=1)
            predicted = lidartools.predict(dataset, model=output, scenes="08", frames="0:10:3")
        else:
            labels = write_thinned(Path(dataset), thinned, float(share), [("00", 0)])
            lidartools.train(
                thinned, output=output, model=model, labels="common", epochs=25, threads=1
            )
            predicted = lidartools.predict(dataset, model=output, scenes="00", frames="0:1")
        scores = lidartools.evaluate(predicted)
    print(f"{model}, {labels:,} labels: mIoU {scores['miou']:.3f}, {scores['accuracy']:.1%} right")


if __name__ == "__main__":
    main(*sys.argv[1:])
