"""Having worker processes take over jobs far too small to need them."""

import os
import time
from itertools import count
from pathlib import Path

from lidartools.api.info import _info
from lidartools.run import pace, sharing


def hand_over(patch, workers, after=0):
    """Threads do the first `after` frames. Returns the runs that workers did, as they arrive."""
    looks, runs, merge = count(), [], sharing.Sharing._merge
    slow = pace.Speed(seconds_per_frame=300, cores=1, other_cores=0)
    patch(sharing, "_LOOK_EVERY", 0)
    patch(pace.Stopwatch, "speed", lambda self, done: slow if next(looks) >= after else None)
    patch(pace, "workers_worth_starting", lambda *facts: workers)

    def noting(self, run, *more):
        runs.append(run)
        merge(self, run, *more)

    patch(sharing.Sharing, "_merge", noting)
    return runs


def stalling_info(request):
    """Each worker leaves its process id in a file's name, and never finishes its run."""
    job = _info(request)
    first, tally = job.source.frames[0].key, job.op.tally

    def stall(frame, content):
        if frame.key != first:
            Path(f"worker-{os.getpid()}").touch()
            time.sleep(600)
        return tally(frame, content)

    job.op.tally = stall
    return job
