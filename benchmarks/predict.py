"""How long the forest takes to predict a frame."""

import time
from pathlib import Path

import lidartools
from lidartools.core.content import Content
from lidartools.core.frame import Frame
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames

_ROUNDS = 3


def times_per_frame(scans: Path, scratch: Path) -> list[float]:
    """Seconds to read a frame and predict it with the default forest, on one thread and on two.

    Two threads each take a frame. The time follows the number of trees and classes, so a few
    training frames will do.
    """
    model = scratch / "forest.h5"
    lidartools.train(scans, frames="0", labels="common", output=model)
    frames = lidartools.predict(scans, model=model).source().frames

    def predict(frame: Frame, content: Content) -> None:
        content.whole({"prediction"})

    def one_round(threads: int) -> float:
        start = time.perf_counter()
        with Progress(len(frames), shown=False) as progress:
            list(map_frames(frames, predict, threads, progress))
        return (time.perf_counter() - start) / len(frames)

    return [min(one_round(threads) for _ in range(_ROUNDS)) for threads in (1, 2)]
