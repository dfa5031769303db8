"""Arrays that were worked out for some rows of a frame, kept on disk for the next round.

An entry is named by a hash of all that went into it: the points themselves, the settings and our
code. So a stale one is never found, and a lost or damaged one costs only the time to make it again.
"""

import functools
import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

import lidartools
from lidartools.core.content import Array, Block

#: `trim` leaves this many bytes of the entries that were used last.
MOST_BYTES = 512 * 2**20
_DAMAGE = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile)


def remembered(inputs: str, rows: Array, work: Callable[[], Block]) -> Block:
    """What `work` gives for these sorted rows, or their part of what it once gave for more."""
    path = _folder() / f"{xxhash.xxh3_128_hexdigest((_code() + inputs).encode())}.npz"
    with suppress(*_DAMAGE), np.load(path) as entry:
        _, _, found = np.intersect1d(rows, entry["rows"], assume_unique=True, return_indices=True)
        if len(found) == len(rows):
            arrays = {name: entry[name][found] for name in entry.files if name != "rows"}
            path.touch()
            return arrays
    arrays = work()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".npz") as file:
            np.savez(file, **{"rows": rows, **arrays})  # type: ignore[arg-type]
            file.flush()
            Path(file.name).replace(path)
    return arrays


def trim() -> None:
    # Another process may be trimming too.
    with suppress(OSError):
        entries = [(path.stat(), path) for path in _folder().glob("*.npz")]
        kept = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            kept += status.st_size
            if kept > MOST_BYTES:
                path.unlink()


def _folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lidartools"
    return Path(os.environ.get("LIDARTOOLS_CACHE") or home) / f"features-{os.getuid()}"


@functools.cache
def _code() -> str:
    digest = xxhash.xxh3_64(np.__version__.encode())
    for path in sorted(Path(lidartools.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
