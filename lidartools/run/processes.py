"""Starting worker processes, handing them runs of frames, and ending them."""

import math
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Self

from lidartools.core.errors import LidarError, log
from lidartools.run.worker import Report

_MAIN = "from lidartools.run.worker import main; main()"
#: For each worker, how many runs may be handed out while an earlier one is still unfinished.
_RUNS_AHEAD = 4


class Workers:
    """Leaving the block kills them. They also end by themselves if this process dies."""

    def __init__(self) -> None:
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}
        self._starting: list[Connection] = []
        self._idle: list[Connection] = []
        self._fingerprint = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        for process in self._processes.values():
            process.kill()
        for line, process in self._processes.items():
            line.close()
            process.communicate()

    def start(self, count: int, threads: int, recipe: bytes, fingerprint: str) -> None:
        """They share `threads`. One whose job does not have this fingerprint is given no work."""
        self._fingerprint = fingerprint
        try:
            for number in range(count):
                self._start_one((threads + number) // count)
        except OSError as error:
            log.warning("started %d of %d workers: %s", len(self._starting), count, error.strerror)
        for line in self._starting:
            self._send(line, recipe)

    def _start_one(self, threads: int) -> None:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(_import_path()),
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": str(threads),
            "RAYON_NUM_THREADS": str(threads),
        }
        line, its_end = Pipe()
        with its_end:
            self._processes[line] = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, str(its_end.fileno()), str(threads)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[its_end.fileno()],
                env=environment,
                # Ctrl-C then reaches this process alone, which decides what follows.
                start_new_session=True,
            )
        self._starting.append(line)

    def any_ready(self, seconds: float | None) -> bool:
        """Whether one can take a run, after waiting at most so long for a word from any."""
        for line in _readable(self._starting, seconds) if self._starting else ():
            self._greet(line)
        return bool(self._idle)

    def _greet(self, line: Connection) -> None:
        self._starting.remove(line)
        try:
            fingerprint, reason = line.recv()
        except (EOFError, OSError):
            if self._processes[line].wait() < 0:
                raise self._lost(line) from None
            fingerprint, reason = "", "Python ended at once"
        if fingerprint == self._fingerprint:
            self._idle.append(line)
            return
        with self._processes.pop(line) as process, line:
            process.kill()
        if not self._processes:
            log.warning("threads do all the work, as no worker process could start: %s", reason)

    def reports(self, frames: range, longest: int) -> Iterator[tuple[range, Report | None]]:
        """In order. Runs shorten towards the end, so that all workers finish together."""
        working: dict[Connection, range] = {}
        finished: dict[int, tuple[range, Report | None]] = {}
        due = frames.start
        while frames or working:
            count = len(self._processes)
            while frames and self._idle and len(finished) < _RUNS_AHEAD * count:
                size, line = min(longest, math.ceil(len(frames) / (2 * count))), self._idle.pop()
                working[line], frames = frames[:size], frames[size:]
                self._send(line, pickle.dumps(working[line]))
            for line in _readable([*working, *self._starting], None):
                if line not in working:
                    self._greet(line)
                    continue
                run = working.pop(line)
                finished[run.start] = run, self._receive(line)
                self._idle.append(line)
            while due in finished:
                run, report = finished.pop(due)
                due = run.stop
                yield run, report

    def _send(self, line: Connection, pickled: bytes) -> None:
        # A worker that is gone is noticed when its answer is read.
        with suppress(ConnectionError):
            line.send_bytes(pickled)

    def _receive(self, line: Connection) -> Report | None:
        try:
            return line.recv()
        except (EOFError, OSError):
            raise self._lost(line) from None

    def _lost(self, line: Connection) -> LidarError:
        status = self._processes[line].wait()
        if status == -signal.SIGKILL:
            return LidarError(
                "a worker process was killed, as happens when memory runs out. "
                "Run it again with a smaller -j; below 4, no workers are started."
            )
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return LidarError(
            f"a worker process ended early ({how}). Run it again; with -j 3, none are started."
        )


def _import_path() -> list[str]:
    """This process's, without the working folder, whose files could stand in for any module."""
    ours = Path(__file__).parents[2]
    named = [folder for folder in map(Path, sys.path) if folder.is_absolute()]
    folders = [folder for folder in named if folder != Path.cwd()]
    return list(map(str, folders if ours in folders else [ours, *folders]))


def _readable(lines: list[Connection], seconds: float | None) -> list[Connection]:
    ready = wait(lines, seconds)
    return [line for line in lines if line in ready]
