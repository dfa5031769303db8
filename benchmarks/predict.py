"""How long the forest takes to predict a frame."""

import time
from pathlib import Path

import lidartools

_FRAMES = 6
_ROUNDS = 3


def time_per_frame(scans: Path, scratch: Path) -> float:
    """Seconds to read a frame and predict it with the default forest, on one core, warm.

    The time follows the number of trees and classes, so a few training frames will do.
    """
    model = scratch / "forest.h5"
    lidartools.train(scans, frames="0", labels="common", output=model)
    frames = lidartools.predict(scans, model=model, threads=1)
    chosen = range(len(frames))[:: max(len(frames) // _FRAMES, 1)][:_FRAMES]

    def one_round() -> float:
        start = time.perf_counter()
        for index in chosen:
            frames.read(index, "prediction")
        return (time.perf_counter() - start) / len(chosen)

    one_round()
    return min(one_round() for _ in range(_ROUNDS))
