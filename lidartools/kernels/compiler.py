"""Compiling kernels, and keeping the machine code between runs.

Numba's own cache shares an index file between processes and trusts what it loads. Ours keeps one
checksummed file per kernel and signature, renamed into place, so that concurrent first runs and
damaged files cost a compilation and nothing else.
"""

import functools
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import xxhash
from llvmlite import binding
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import nrt

from lidartools.core.errors import log
from lidartools.core.version import VERSION


def build(
    function: Callable[..., Any], signature: str, helpers: list[Callable[..., Any]]
) -> Callable[..., Any]:
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _Cache(f"{function.__module__}.{function.__name__}", signature, helpers)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher


class _Cache(NullCache):
    def __init__(self, name: str, signature: str, helpers: list[Callable[..., Any]]) -> None:
        self._name = f"{name.split('.', 2)[-1]}-{xxhash.xxh32_hexdigest(signature.encode())}"
        self._helpers = helpers

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            stored = (_folder() / self._name).read_bytes()
            if stored[:8] == xxhash.xxh3_64_digest(stored[8:]):
                # Finished code needs the runtime, but not the slow import of every overload.
                nrt.rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(stored[8:]))
        _announce()
        from numba.extending import register_jitable

        while self._helpers:
            register_jitable(forceinline=True, error_model="numpy")(self._helpers.pop())
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            payload = numba.core.serialize.dumps(result._reduce())
            with tempfile.NamedTemporaryFile(dir=_folder(), prefix=".") as file:
                file.write(xxhash.xxh3_64_digest(payload) + payload)
                file.flush()
                Path(file.name).replace(_folder() / self._name)


@functools.cache
def _announce() -> None:
    log.info("compiling kernels for this machine; later runs load them from the cache")


@functools.cache
def _folder() -> Path:
    """This user's cache for this version of the kernels and this CPU."""
    digest = xxhash.xxh3_64(
        f"{sys.version} {numba.__version__} {numba.config.CPU_NAME} {numba.config.CPU_FEATURES} "
        f"{numba.config.BOUNDSCHECK} {binding.get_host_cpu_features().flatten()}".encode()
    )
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lidartools"
    root = Path(os.environ.get("LIDARTOOLS_CACHE") or home)
    folder = root / f"{VERSION}-{binding.get_host_cpu_name()}-{digest.hexdigest()}-{os.getuid()}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The cache holds code that we run, so it must be ours alone.
    status = folder.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder
