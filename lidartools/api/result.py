"""Results, and how a tally becomes one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from lidartools.api import replacing
from lidartools.core.errors import DataError, UsageError
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.core.tally import Tally
from lidartools.formats.corrections import may_hold_decisions
from lidartools.render import gis, output
from lidartools.render.kinds import find_kind
from lidartools.run.job import Plan, Recipe
from lidartools.run.tallying import make_tally
from lidartools.sources.request import Request
from lidartools.store import atomic
from lidartools.store.shard_files import replacing_with_shard

#: The TypedDict of a kind of result.
S = TypeVar("S", bound=Mapping[str, Any], covariant=True)
T = TypeVar("T", bound=Mapping[str, Any])


class Result(Mapping[str, Any], Generic[S]):
    """A mapping with the keys of the command's JSON. Printing it gives the command's tables.

    `summary` is the same values as a TypedDict, whose keys editors and type checkers know.
    """

    def __init__(
        self,
        summary: S,
        header: Header | None = None,
        tally: Tally | None = None,
        inputs: Sequence[Path | str] = (),
        loaded_names: Sequence[str] | None = None,
    ) -> None:
        """`loaded_names` are the scenes and sources of loaded results, whose inputs are unknown."""
        self.summary, self.tally, self.inputs = summary, tally, list(inputs)
        self.header = header or Header(NO_LABELS)
        self.loaded_names = loaded_names

    @staticmethod
    def of(tally: Tally, inputs: Sequence[Path | str] = ()) -> Result[Any]:
        kind = find_kind(tally.kind)
        if kind is None or kind.summarise is None:
            raise DataError(f"this release cannot add up a result of kind {tally.kind}")
        kind.tidy(tally)
        if kind.empty and not tally.scenes:
            summary = {"kind": kind.name, **kind.empty}
        else:
            summary = dict(kind.summarise(tally))
        if shard := tally.header.shard:
            summary["shard"] = f"{shard.index}/{shard.count}"
        return Result(summary, tally.header, tally, [*inputs, *tally.header.inputs])

    @staticmethod
    def made_from(results: Sequence[Result[Any]], summary: T, *requests: Request) -> Result[T]:
        """A result of other results, which must not replace what any of them was made from."""
        inputs: list[Path | str] = [path for request in requests for path in request.paths()]
        inputs += [path for result in results for path in result.inputs]
        loaded = [result.loaded_names for result in results if result.loaded_names is not None]
        names = [name for own in loaded for name in own] if loaded else None
        return Result(summary, inputs=inputs, loaded_names=names)

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    def __str__(self) -> str:
        return self.text()

    def text(self, format: str = "table", *, all: bool = False) -> str:
        """As a table, json, csv, md, tex or html. `all` adds the tables that --all does."""
        return output.as_text(dict(self.summary), self.tally, format, all)

    @property
    def figures(self) -> list[str]:
        """The names that `save` takes as `figure`."""
        from lidartools.render.figures.sheet import panels_of

        return [panel.name for panel in panels_of(dict(self.summary))]

    def save(
        self, *paths: str | os.PathLike[str], figure: str | None = None, all: bool = False
    ) -> None:
        """Save by ending: .h5 (everything), .json, .csv, .md, .tex, .png, .svg, .pdf or .html.

        Results about places on a map also go to .geojson, .gpkg or .tif, for a GIS.
        A picture holds every figure, or the one that `figure` names at a paper's column width.
        `all` keeps the other tables in a .tex that would hold the paper's table alone.
        """
        if any(not isinstance(path, str | os.PathLike) for path in paths):
            raise UsageError('save takes paths, each as its own argument: save("a.h5", "a.csv")')
        targets, summary = list(map(Path, paths)), dict(self.summary)
        check_outputs(targets, self.inputs, figure)
        for path in targets:
            if self.loaded_names is not None:
                replacing.check_not_its_data(path, self.loaded_names, partial(self.text, "csv"))
        # A misspelt figure or a refused map must not lose a long run's numbers.
        for path in sorted(targets, key=lambda p: _is_picture(p) or _ending(p) in gis.FORMATS):
            with replacing_with_shard(path, self.header.shard) as temporary:
                if path.suffix.lower() in replacing.HDF5:
                    from lidartools.store.results import write_result

                    write_result(temporary, summary, self.header, self.tally)
                else:
                    content = output.as_bytes(summary, self.tally, _ending(path), all, figure)
                    temporary.write_bytes(content)


def check_outputs(
    paths: list[Path], inputs: Sequence[Path | str], figure: str | None = None
) -> None:
    kinds = ("h5", "hdf5", *output.FILE_FORMATS)
    for path in paths:
        if _ending(path) not in kinds:
            raise UsageError(f"{path}: a result is saved by its ending, one of .{' .'.join(kinds)}")
        gis.check_installed(_ending(path))
        atomic.check_target(path, inputs)
        if _ending(path) == "csv" and may_hold_decisions(path):
            raise UsageError(
                f"{path} holds a person's decisions on suspects, which this result would replace. "
                "Choose another name, or delete it first."
            )
    if figure is not None and not any(map(_is_picture, paths)):
        raise UsageError("--figure needs a picture to save it in. Add -o FILE.pdf, .svg or .png.")


def _ending(path: Path) -> str:
    return path.suffix.lower()[1:]


def _is_picture(path: Path) -> bool:
    return _ending(path) in output.PICTURES


def run(request: Request, plan: Plan, reads: Sequence[Any] = ()) -> Result[Any]:
    """Tally on this machine, or as shards on a cluster."""
    inputs = request.paths() + (Request(tuple(reads)).paths() if reads else [])
    if request.scheduler is None:
        return Result.of(make_tally(Recipe(plan, request, inputs)), inputs)
    from lidartools.run import cluster, merge

    cluster.check_request(request, reads)
    job = plan(request)
    tallies = cluster.run_shards(request, len(job.source.frames), partial(_tally_shard, plan))
    tally = merge.merge_tallies([("a worker's", tally) for tally in tallies])
    return Result.of(tally, [*inputs, *job.source.header.inputs])


def _tally_shard(plan: Plan, request: Request) -> Tally:
    return make_tally(Recipe(plan, request, []))
