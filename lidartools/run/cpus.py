"""How many CPUs, and how much memory, this process may really use."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The least of the affinity mask, any cgroup quota and what Slurm granted."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    quotas = _cgroup_values(root, "cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us"), ("cpu.max",))
    bounds = [len(allowed_cpus())]
    bounds += [math.ceil(quota / period) for quota, period in quotas if quota > 0]
    if granted.isdecimal():
        bounds.append(int(granted))
    return max(min(bounds), 1)


def allowed_cpus() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def busy_seconds(root: Path = Path("/")) -> float:
    """How long the allowed CPUs have worked for any process, together. 0 where that is unknown."""
    names, ticks = {f"cpu{number}" for number in allowed_cpus()}, 0
    with suppress(OSError):
        for name, *times in map(str.split, (root / "proc/stat").read_text().splitlines()):
            # They are the ticks of users, of niced users and of the system.
            ticks += sum(map(int, times[:3])) if name in names else 0
    return ticks / os.sysconf("SC_CLK_TCK")


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes, the least of what the machine has free and of any cgroup's limit."""
    limits = _cgroup_values(root, "memory", ("memory.limit_in_bytes",), ("memory.max",))
    bounds = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    bounds += [limit for (limit,) in limits]
    with suppress(OSError):
        if free := re.search(r"MemAvailable: +(\d+) kB", (root / "proc/meminfo").read_text()):
            bounds.append(int(free[1]) * 1024)
    return min(bounds)


def _cgroup_values(
    root: Path, controller: str, in_version_1: tuple[str, ...], in_version_2: tuple[str, ...]
) -> Iterator[list[int]]:
    """The numbers in these files, for this process's cgroup and each above it that sets them."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            names = in_version_1 if controllers else in_version_2
            own = Path(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controllers / up for up in (own, *own.parents)):
                with suppress(OSError, ValueError):
                    words = " ".join((folder / name).read_text() for name in names).split()
                    if words:
                        yield list(map(int, words))
