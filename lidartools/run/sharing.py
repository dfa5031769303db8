"""A job that starts on threads, and moves to worker processes if those would be quicker."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.core.tally import Tally
from lidartools.run import pace
from lidartools.run.job import Job, Recipe, fingerprint
from lidartools.run.processes import Workers
from lidartools.run.progress import Progress
from lidartools.run.threads import add_frames, batch_for, frames_to_tally
from lidartools.run.worker import Report

_LOOK_EVERY = 0.05
#: A run is about this long, or else has this many frames for each of its worker's threads.
_RUN_SECONDS, _RUN_FRAMES = 0.5, 8


class Sharing:
    """This process tallies frames until a worker is ready, and from then on only merges."""

    def __init__(
        self, job: Job, recipe: Recipe, stamps: list[tuple[int, ...]], start_seconds: float
    ) -> None:
        self._job, self._recipe, self._stamps = job, recipe, stamps
        self._start_seconds, self._threads = start_seconds, recipe.request.threads
        self._frames = frames_to_tally(job.source, job.op)
        self._tally = Tally(job.op.kind, job.source.header, job.op.settings)
        self._progress, self._workers = Progress(len(self._frames)), Workers()
        #: Known once workers are started.
        self._run_length = 0

    def run(self) -> Tally:
        with self._progress, self._workers, _messages_told() as told:
            self._add(self._until_workers_are_ready())
            rest = range(self._progress.done, len(self._frames))
            for run, report in self._workers.reports(rest, self._run_length):
                if report is None:
                    self._add(self._frames[run.start : run.stop])
                else:
                    self._merge(run, report, told)
        return self._tally

    def _add(self, frames: Iterable[Frame]) -> None:
        batch = batch_for(len(self._frames))
        add_frames(self._tally, frames, self._job.op, self._threads, self._progress, batch)

    def _until_workers_are_ready(self) -> Iterator[Frame]:
        stopwatch = pace.Stopwatch()
        decided, next_look = False, 0.0
        for number, frame in enumerate(self._frames):
            if time.monotonic() >= next_look:
                next_look = time.monotonic() + _LOOK_EVERY
                if speed := stopwatch.speed(self._progress.done):
                    decided = decided or self._consider_workers(speed, len(self._frames) - number)
                    # To wait for a worker as long as a frame takes is better than to begin one.
                    if self._workers.any_ready(speed.seconds_per_frame):
                        return
            yield frame

    def _consider_workers(self, speed: pace.Speed, frames_left: int) -> bool:
        """Start them if they would pay. Returns whether the question is settled."""
        threads = pace.threads_to_share(self._threads, speed)
        count = pace.workers_worth_starting(threads, speed, frames_left, self._start_seconds)
        if count and (packed := self._recipe.packed()):
            log.debug("starting %d worker processes for %d threads", count, threads)
            self._workers.start(count, threads, packed, fingerprint(self._job, self._stamps))
            of_thread = int(_RUN_SECONDS / (speed.seconds_per_frame * speed.cores))
            self._run_length = threads // count * max(of_thread, _RUN_FRAMES)
        return count > 0

    def _merge(self, run: range, report: Report, told: set[str]) -> None:
        # Every process says for itself what a job says only once.
        for level, text in [message for message in report.messages if message[1] not in told]:
            log.log(level, "%s", text)
        scenes = {frame.scene.name: frame.scene for frame in self._frames[run.start : run.stop]}
        for name, part in report.tally.scenes.items():
            part.scene = scenes[name]
        self._tally.merge(report.tally)
        for name, remarks in report.tally.remarks.items():
            self._job.remarks.setdefault(name, set()).update(remarks)
        self._progress.advance(len(run))


@contextmanager
def _messages_told() -> Iterator[set[str]]:
    told: set[str] = set()

    def note(record: logging.LogRecord) -> bool:
        told.add(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield told
    finally:
        log.removeFilter(note)
