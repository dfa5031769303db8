"""A tally to make, and the recipe from which another process can set up the same one."""

import io
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from lidartools.core.source import Source
from lidartools.core.version import VERSION
from lidartools.ops.operation import TallyOp
from lidartools.sources.request import FrameSupplier, Request
from lidartools.store.atomic import is_special
from lidartools.store.superblock import SUPERBLOCK_BYTES, declared_size

#: Names that lead to something else in each process.
_OF_ONE_PROCESS = ("/dev/stdin", "/dev/fd/", "/proc/")


@dataclass(frozen=True)
class Job:
    """Frames, what to tally, and names that the result should mention."""

    source: Source
    op: TallyOp
    #: The operation may add to these as it goes, and must keep nothing else of what it sees.
    remarks: dict[str, set[str]] = field(default_factory=dict)
    #: Whether each worker process may set it up again: that trains, indexes and spools nothing.
    repeatable: bool = False


Plan = Callable[[Request], Job]


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    request: Request
    #: Everything that the user named.
    inputs: list[Path]

    def packed(self) -> bytes | None:
        """None if it holds what only this process has, such as a pipe or arrays."""
        for path in self.inputs:
            if is_special(path) or str(path.absolute()).startswith(_OF_ONE_PROCESS):
                return None
            if _is_saved_pipe(path):
                return None
        packed = io.BytesIO()
        try:
            _PathsOnly(packed).dump(self)
        except (pickle.PicklingError, TypeError, AttributeError):
            return None
        return packed.getvalue()

    def stamps(self) -> list[tuple[int, ...]]:
        """They differ once one of the named files is changed or replaced."""
        statuses = [path.stat() for path in self.inputs if path.is_file()]
        return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses]


def _is_saved_pipe(path: Path) -> bool:
    """Each worker would have to copy all of it into TMPDIR."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        size = declared_size(file.read(SUPERBLOCK_BYTES))
    return size is not None and size < path.stat().st_size


class _PathsOnly(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_frames = isinstance(value, Source | FrameSupplier) and not isinstance(value, type)
        if is_frames and not getattr(value, "repeatable", False):
            raise pickle.PicklingError("these frames cannot be opened again from paths")
        return NotImplemented


def fingerprint(job: Job, stamps: list[tuple[int, ...]]) -> str:
    """Equal in two processes if they would tally the same frames in the same way."""
    keys = [frame.key for frame in job.source.frames]
    facts = json.dumps([VERSION, job.op.settings, stamps, keys], sort_keys=True)
    return xxhash.xxh3_64_hexdigest(facts.encode())
