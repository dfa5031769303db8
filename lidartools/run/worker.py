"""A worker process: it sets a job up from its recipe, and tallies the runs that it is sent.

It is a new interpreter, which runs none of the caller's code and inherits none of its locks or
open files. It writes no output, so it can be killed at any moment.
"""

import gc
import logging
import os
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import NamedTuple

from lidartools.core.errors import log
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.core.tally import Tally
from lidartools.run.job import Recipe, fingerprint
from lidartools.run.progress import Progress
from lidartools.run.threads import add_frames, batch_for, frames_to_tally


class Report(NamedTuple):
    """Of one run of frames."""

    #: Its remarks are those that are new.
    tally: Tally
    #: The level and text of each.
    messages: list[tuple[int, str]]


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.kept: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.kept.append((record.levelno, record.getMessage()))


class _Worker:
    def __init__(self, recipe: Recipe, threads: int) -> None:
        self._threads, self._messages = threads, _Messages()
        log.addHandler(self._messages)
        log.setLevel(logging.INFO)
        self._job = job = recipe.plan(replace(recipe.request, threads=threads))
        self._frames = frames_to_tally(job.source, job.op)
        self.fingerprint = fingerprint(job, recipe.stamps())
        self._reported = {name: set(remarks) for name, remarks in job.remarks.items()}
        # Load the kernels while the parent's threads are still at work.
        if not (content := self._frames[0].open()).long:
            job.op.tally(self._frames[0], content)

    def tally(self, run: range) -> Report | None:
        """None if a frame fails. The parent then does the run itself, and meets the same error."""
        op, frames = self._job.op, self._frames[run.start : run.stop]
        tally, progress = Tally(op.kind, Header(NO_LABELS), {}), Progress(len(run), shown=False)
        self._messages.kept = []
        try:
            add_frames(tally, frames, op, self._threads, progress, batch_for(len(run)))
        except Exception:
            return None
        for part in tally.scenes.values():
            # This packs a row for each frame into one array.
            part.contents()
        for name, remarks in self._job.remarks.items():
            tally.remarks[name] = remarks - self._reported.get(name, set())
            self._reported.setdefault(name, set()).update(tally.remarks[name])
        return Report(tally, self._messages.kept)


def main() -> None:
    """The arguments are a socket's descriptor, and the number of threads."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(100_000)
    parent = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        try:
            worker = _Worker(parent.recv(), int(sys.argv[2]))
        except Exception as error:
            parent.send(("", str(error)))
        else:
            parent.send((worker.fingerprint, "the source has changed"))
            while True:
                parent.send(worker.tally(parent.recv()))
    os._exit(0)


def _end_with_parent() -> None:
    """Standard input is a pipe that carries nothing, and closes however the parent ends."""
    os.read(0, 1)
    os._exit(0)
