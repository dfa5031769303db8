"""`compile`: every kernel, ahead of its first use."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lidartools.api.options import public
from lidartools.core.errors import DataError, UsageError, log, plural
from lidartools.kernels.catalogue import all_kernels
from lidartools.run.cpus import usable_cpus

#: Each process spends seconds on loading the compiler, so it is given at least this many kernels.
_FEWEST_EACH = 8


@public
def compile(*, shared: bool = False, threads: int | None = None) -> Path:
    """Compile every kernel that is not yet kept, and return the folder that keeps them.

    With `shared`, that folder is in the Python environment, where all its users find it.
    """
    from lidartools.kernels import cache

    if threads is not None and threads < 1:
        raise UsageError("-j takes at least 1")
    if shared and not os.access(sys.prefix, os.W_OK):
        raise DataError(f"--shared writes into {sys.prefix}, which is read-only. Leave it out.")
    own = _writable_cache()
    kernels = all_kernels()
    missing = [number for number, kernel in enumerate(kernels) if not cache.holds(*kernel)]
    if missing:
        log.info("compiling %s of %s", len(missing), plural(len(kernels), "kernel"))
        _compile_in_processes(missing, threads or usable_cpus())
    if not all(cache.holds(*kernel) for kernel in kernels):
        raise DataError(f"not every kernel could be kept in {own}. Is its disk full?")
    if not shared:
        return own
    for kernel in kernels:
        cache.share(*kernel)
    return cache.shared_folder()


def _writable_cache() -> Path:
    from lidartools.kernels import cache

    try:
        return cache.own_folder()
    except OSError as error:
        raise DataError(
            f"kernels cannot be kept in {error.filename}: {error.strerror}. "
            "Set LIDARTOOLS_CACHE to a folder of your own."
        ) from None


def _compile_in_processes(numbers: list[int], cpus: int) -> None:
    """Numba compiles one function at a time in a process."""
    count = max(min(cpus, len(numbers) // _FEWEST_EACH), 1)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(_compile_in_a_process, (numbers[first::count] for first in range(count))))


def _compile_in_a_process(numbers: list[int]) -> None:
    # It imports from where we do, and nothing from the working folder.
    program = [sys.executable, "-P", "-m", "lidartools.kernels.catalogue", *map(str, numbers)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(program, env=environment, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise DataError(f"compiling failed: {cause}")
