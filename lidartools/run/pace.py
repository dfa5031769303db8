"""Judging from a job's first frames whether worker processes would pay, and how many."""

import os
import resource
import sys
import time
from typing import NamedTuple

from lidartools.run import cpus

#: With fewer threads, Python's lock is seldom what holds a job back.
FEWEST_THREADS = 4
#: For Python, our modules and the kernels to load. Listing the frames comes on top.
LOADING_SECONDS = 0.7
_TRIAL_SECONDS = 0.2
#: Threads that keep this share of the cores busy are left to it.
_BUSY_ENOUGH = 0.75
#: Two threads hide each other's waits for the disk, and still seldom wait for the lock.
_THREADS_OF_WORKER = 2
#: The rest is for frames that are larger than the first ones.
_MEMORY_SHARE = 0.5


class Speed(NamedTuple):
    """Of the frames that threads have done."""

    seconds_per_frame: float
    #: How many cores this process has kept busy.
    cores: float
    #: How many of the allowed CPUs other processes have.
    other_cores: float


class _Clocks(NamedTuple):
    frames: int
    wall: float
    own: float
    machine: float

    @classmethod
    def read(cls, frames: int) -> "_Clocks":
        return cls(frames, time.monotonic(), time.process_time(), cpus.busy_seconds())


class Stopwatch:
    """It starts once a frame is done, since the first one loads or compiles the kernels."""

    def __init__(self) -> None:
        self._start: _Clocks | None = None

    def speed(self, done: int) -> Speed | None:
        """None while it is too early to tell."""
        if self._start is None and done:
            self._start = _Clocks.read(done)
        start = self._start
        if start is None or done == start.frames or time.monotonic() < start.wall + _TRIAL_SECONDS:
            return None
        now = _Clocks.read(done)
        wall, own = now.wall - start.wall, now.own - start.own
        others = max(now.machine - start.machine - own, 0)
        return Speed(wall / (done - start.frames), own / wall, others / wall)


def threads_to_share(stated: int | None, speed: Speed) -> int:
    """Without -j, cores that others are using are left to them: they may be jobs like this one."""
    if stated:
        return stated
    return min(cpus.usable_cpus(), round(len(cpus.allowed_cpus()) - speed.other_cores))


def workers_worth_starting(threads: int, speed: Speed, frames: int, start_seconds: float) -> int:
    """For `frames` that are left. 0 if threads will do as well."""
    seconds = frames * speed.seconds_per_frame
    if speed.cores >= _BUSY_ENOUGH * threads or seconds < 2 * start_seconds:
        return 0
    count = min(
        threads // _THREADS_OF_WORKER,
        os.cpu_count() or 1,
        frames,
        # Each must have more work than it takes to start it.
        int(seconds * speed.cores / start_seconds),
        int(_MEMORY_SHARE * cpus.usable_memory() / _peak_memory()),
    )
    return count if count > 1 else 0


def _peak_memory() -> int:
    """In bytes. A worker does what this process has done, and so needs at most about as much."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
