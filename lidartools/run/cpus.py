"""How many CPUs this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The least of the affinity mask, any cgroup quota and what Slurm granted."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    bounds = [affinity or 1, *_quotas(root)]
    if granted.isdecimal():
        bounds.append(int(granted))
    return max(min(bounds), 1)


def _quotas(root: Path) -> Iterator[int]:
    """Quotas of this process's cgroup and of those above it, in versions 1 and 2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            own = Path(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controllers / up for up in (own, *own.parents)):
                with suppress(OSError, ValueError):
                    quota, period = map(
                        int, " ".join((folder / n).read_text() for n in names).split()
                    )
                    if quota > 0:
                        yield math.ceil(quota / period)
