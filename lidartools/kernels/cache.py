"""Keeping the machine code of kernels between runs.

Numba's own cache shares an index file between processes and trusts what it loads. Ours keeps one
checksummed file per kernel and signature, renamed into place, so that concurrent first runs and
damaged files cost a compilation and nothing else.

Every use of Numba's internals is in this module, and `compiler.py` goes on without it if it fails.
"""

import errno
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
    dispatcher._cache = _Cache(_short_name(dispatcher.py_func), signature, before_compiling)
    dispatcher.compile(signature)
    dispatcher.disable_compile()


def holds(function: Callable[..., Any], signature: str) -> bool:
    return _read(_file_name(_short_name(function), signature)) is not None


def share(function: Callable[..., Any], signature: str) -> None:
    """Put a kernel that the cache holds where every user of this installation finds it."""
    name = _file_name(_short_name(function), signature)
    payload = _read(name)
    assert payload is not None
    folder = shared_folder()
    # Whatever the umask, others may read the folders and only we may write them.
    for level in (*reversed(folder.parents), folder):
        if not level.exists():
            level.mkdir()
            level.chmod(0o755)
    _write(folder / name, payload, mode=0o644)


def shared_folder() -> Path:
    """In the environment, so whoever can change it could change our source too."""
    return Path(sys.prefix, "share", "lidartools", _target())


class _Cache(NullCache):
    def __init__(self, name: str, signature: str, before_compiling: Callable[[], None]) -> None:
        self._name = _file_name(name, signature)
        self._before_compiling = before_compiling

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if payload := _read(self._name):
                # Finished code needs the runtime, but not the slow import of every overload.
                nrt.rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(payload))
        self._before_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            payload = numba.core.serialize.dumps(result._reduce())
            _write(own_folder() / self._name, payload, mode=0o600)


def _short_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


def _file_name(name: str, signature: str) -> str:
    return f"{name}-{xxhash.xxh32_hexdigest(signature.encode())}"


def _read(name: str) -> bytes | None:
    for folder in (shared_folder, own_folder):
        with suppress(OSError):
            stored = (folder() / name).read_bytes()
            if stored[:8] == xxhash.xxh3_64_digest(stored[8:]):
                return stored[8:]
    return None


def _write(path: Path, payload: bytes, mode: int) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        try:
            file.write(xxhash.xxh3_64_digest(payload) + payload)
            file.flush()
            os.fchmod(file.fileno(), mode)
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


@functools.cache
def _target() -> str:
    """A name for this version of the kernels on the CPU that Numba compiles for."""
    cpu = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    digest = xxhash.xxh3_64(
        f"{sys.version} {numba.__version__} {binding.get_process_triple()} {features} "
        f"{numba.config.BOUNDSCHECK}".encode()
    )
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return f"{VERSION}-{cpu}-{digest.hexdigest()}"


@functools.cache
def own_folder() -> Path:
    """This user's cache."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lidartools"
    root = Path(os.environ.get("LIDARTOOLS_CACHE") or home)
    folder = root / f"{_target()}-{os.getuid()}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The cache holds code that we run, so it must be ours alone.
    status = folder.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(errno.EACCES, "another user could change it", str(folder))
    return folder
