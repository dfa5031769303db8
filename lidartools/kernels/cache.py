"""Keeping the machine code of kernels between runs.

Numba's own cache shares an index file between processes and trusts what it loads. Ours keeps one
checksummed file per kernel and signature, renamed into place, so that concurrent first runs and
damaged files cost a compilation and nothing else.

Every use of Numba's internals is in this module, and `compiler.py` goes on without it if it fails.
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

from lidartools.core.version import VERSION


def compile_or_load(dispatcher: Any, signature: str, before_compiling: Callable[[], None]) -> None:
    function = dispatcher.py_func
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    dispatcher._cache = _Cache(name, signature, before_compiling)
    dispatcher.compile(signature)
    dispatcher.disable_compile()


class _Cache(NullCache):
    def __init__(self, name: str, signature: str, before_compiling: Callable[[], None]) -> None:
        self._name = f"{name}-{xxhash.xxh32_hexdigest(signature.encode())}"
        self._before_compiling = before_compiling

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            stored = (_folder() / self._name).read_bytes()
            if stored[:8] == xxhash.xxh3_64_digest(stored[8:]):
                # Finished code needs the runtime, but not the slow import of every overload.
                nrt.rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(stored[8:]))
        self._before_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            payload = numba.core.serialize.dumps(result._reduce())
            with tempfile.NamedTemporaryFile(dir=_folder(), prefix=".") as file:
                file.write(xxhash.xxh3_64_digest(payload) + payload)
                file.flush()
                Path(file.name).replace(_folder() / self._name)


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
