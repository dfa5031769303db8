"""Results, and how a tally becomes one."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.core.errors import UsageError
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header, Source
from lidartools.core.tally import Summary, Tally
from lidartools.ops.operation import TallyOp
from lidartools.render import output
from lidartools.run.threads import run_tally
from lidartools.sources.request import Request
from lidartools.store import atomic

#: The module that summarises each kind of tally.
_SUMMARISERS = {
    "description": "describe.summary",
    "scores": "evaluate.summary",
    "info": "info",
    "check": "check",
}


class Result(Mapping[str, Any]):
    """A mapping with the keys of the command's JSON. Printing it gives the command's tables."""

    def __init__(
        self,
        summary: Summary,
        header: Header | None = None,
        tally: Tally | None = None,
        inputs: Sequence[Path | str] = (),
    ) -> None:
        self.summary, self.tally, self.inputs = summary, tally, list(inputs)
        self.header = header or Header(NO_LABELS)

    @classmethod
    def of(cls, tally: Tally, inputs: Sequence[Path | str] = ()) -> Result:
        summary = importlib.import_module(f"lidartools.ops.{_SUMMARISERS[tally.kind]}").summarise(
            tally
        )
        if shard := tally.header.shard:
            summary["shard"] = f"{shard.index}/{shard.count}"
        return cls(summary, tally.header, tally, inputs)

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    def __str__(self) -> str:
        return self.text()

    def text(self, format: str = "table") -> str:
        """As a table, json, csv, md, tex or html."""
        return output.as_text(self.summary, format)

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Save by ending: .h5 (everything), .json, .csv, .md, .tex, .png, .svg, .pdf or .html."""
        check_outputs(list(map(Path, paths)), self.inputs)
        for path in map(Path, paths):
            with atomic.replacing(path) as temporary:
                if path.suffix.lower() in (".h5", ".hdf5"):
                    from lidartools.store.results import write_result

                    write_result(temporary, self.summary, self.header, self.tally)
                else:
                    temporary.write_bytes(output.as_bytes(self.summary, path.suffix.lower()[1:]))


def check_outputs(paths: list[Path], inputs: Sequence[Path | str]) -> None:
    kinds = ("h5", "hdf5", *output.FILE_FORMATS)
    for path in paths:
        if path.suffix.lower()[1:] not in kinds:
            raise UsageError(f"{path}: a result is saved by its ending, one of .{' .'.join(kinds)}")
        atomic.check_target(path, inputs)


@dataclass(frozen=True)
class Job:
    """Frames, what to tally, and names that the result should mention."""

    source: Source
    op: TallyOp
    remarks: dict[str, set[str]] = field(default_factory=dict)


def run(request: Request, plan: Callable[[Request], Job], reads: Sequence[Any] = ()) -> Result:
    """Tally on this machine's threads, or as shards on a cluster."""
    inputs = request.paths() + (Request(tuple(reads)).paths() if reads else [])
    if request.scheduler is None:
        job = plan(request)
        tally = _tally(job, request)
    else:
        from lidartools.run import cluster, merge

        cluster.check_request(request, reads)
        job = plan(request)
        tallies = cluster.run_shards(request, len(job.source.frames), partial(_tally_shard, plan))
        tally = merge.merge_tallies([("a worker's", tally) for tally in tallies])
    return Result.of(tally, [*inputs, *job.source.header.inputs])


def _tally(job: Job, request: Request) -> Tally:
    tally = run_tally(job.source, job.op, request.threads)
    tally.remarks = job.remarks
    return tally


def _tally_shard(plan: Callable[[Request], Job], request: Request) -> Tally:
    return _tally(plan(request), request)
