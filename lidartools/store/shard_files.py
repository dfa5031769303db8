"""Keeping one shard's file from being replaced by another shard of the same run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lidartools.core.errors import DataError, UsageError
from lidartools.core.source import Shard
from lidartools.store import atomic
from lidartools.store.sniff import SIGNATURE


@contextmanager
def replacing_with_shard(target: Path, shard: Shard | None) -> Iterator[Path]:
    """As `atomic.replacing`, for a file that may be a shard. Jobs may run at once."""
    if shard is None or atomic.is_special(target):
        with atomic.replacing(target) as path:
            yield path
        return
    real = target.resolve()
    _check(target, shard)
    with atomic.preparing(target) as path:
        yield path
        with atomic.locked(real):
            _check(target, shard)
            atomic.put_in_place(path, real)
            if not _is_hdf5(real):
                _note(real).write_text(json.dumps([_state(real), shard.index, _run(shard)]))


def _check(target: Path, shard: Shard) -> None:
    index, run = _shard_in(target.resolve())
    if run == _run(shard) and index != shard.index:
        raise UsageError(
            f"{target} holds shard {index} of {shard.count}, which shard {shard.index} would "
            f"replace. Give each a name of its own, as in -o {target.stem}-{shard.index}"
            f"{target.suffix}."
        )


def _shard_in(path: Path) -> tuple[int | None, str | None]:
    if not path.is_file():
        return None, None
    if _is_hdf5(path):
        from lidartools.store.file import Stored

        try:
            stored = Stored.open(path, str(path))
        except DataError:
            return None, None
        with stored.file:
            record = stored.record.get("shard")
        return (record["index"], _run(Shard(**record))) if record else (None, None)
    try:
        state, index, run = json.loads(_note(path).read_bytes())
    except (FileNotFoundError, ValueError):
        return None, None
    return (index, run) if state == _state(path) else (None, None)


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _note(path: Path) -> Path:
    """Other formats have no place to say that they hold a shard, so a hidden file says it."""
    return path.with_name(f".{path.name[:200]}.lidartools-shard")


def _state(path: Path) -> list[Any]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _run(shard: Shard) -> str:
    return f"{shard.count} of {shard.digest}"
