"""Frames that are read, and worked on, only when they are wanted."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lidartools.api.options import public
from lidartools.core.augmented import RECORDED
from lidartools.core.content import concatenate
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.ops import operation
from lidartools.run import output
from lidartools.run.output import Destination, Totals
from lidartools.sources.columns import keep_and_drop
from lidartools.sources.opening import read_stored
from lidartools.sources.request import Request
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic

if TYPE_CHECKING:
    from lidartools.api.epoch import Epoch

Build = Callable[[Request], Source]
#: Hands over what an operation without a layer has counted in this process.
Counted = Callable[[], Totals]


class _Opened(NamedTuple):
    process: int
    #: For frames that were spooled, the epochs whose draws they hold. Others follow any change.
    epochs: list[int] | None
    source: Source


class Frames:
    """A sequence of frames, and a source for any other function.

    It holds only paths and options, so it can be pickled. Each process opens the files for itself.
    """

    def __init__(
        self,
        request: Request,
        build: Build,
        reads: tuple[Any, ...] = (),
        layer: str = "",
        counted: Counted = Counter,
        epoch: Epoch | None = None,
        repeatable: bool = False,
    ) -> None:
        """`build` reads `reads` besides the request's sources, and adds `layer`.

        `repeatable` says that `build` is light enough for each worker process to run it again.
        """
        self._request, self._build, self._reads, self._layer = request, build, reads, layer
        self._counted, self.repeatable = counted, repeatable
        earlier = [source for _, source in request.inputs() if isinstance(source, Frames)]
        #: Of each `augment` that the frames go through.
        self._epochs: list[Epoch] = [own for frames in earlier for own in frames._epochs]
        self._epochs += [epoch] if epoch else []
        self._opened: _Opened | None = None

    def source(self) -> Source:
        return self._built(self._request)

    def _built(self, request: Request) -> Source:
        source = self._build(request).reading(self.paths())
        return keep_and_drop(source, request.keep, request.drop)

    def paths(self) -> list[Path]:
        return self._request.paths() + (Request(self._reads).paths() if self._reads else [])

    @property
    def classes(self) -> list[str]:
        """The names of classes 1 to K."""
        return self._source.header.label_set.names

    @property
    def keys(self) -> list[str]:
        """Each frame as scene/frame."""
        return [frame.key for frame in self._source.frames]

    @public
    def set_epoch(self, epoch: int) -> None:
        """Have `augment` make this epoch's draws from now on, in a DataLoader's workers too."""
        if not self._epochs:
            raise UsageError("set_epoch is for frames that went through augment, and these did not")
        if not 0 <= epoch < 2**63:
            raise UsageError("set_epoch takes a number from 0 up")
        for own in self._epochs:
            own.set(epoch)

    def __len__(self) -> int:
        return len(self._source.frames)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.read, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.read(index)

    def read(self, index: int, *names: str) -> dict[str, Any]:
        """A frame's names, `pose` and `time`, with the named columns and layers, or all."""
        frame, layers = self._source.frames[index], self._source.header.layers
        if strange := set(names) - frame.columns - set(layers):
            raise KeyError(
                f"{frame.key} has no {min(strange)}; it has {sorted({*frame.columns, *layers})}"
            )
        content = frame.open()
        columns = frame.columns & set(names or frame.columns)
        found: dict[str, Any] = {"scene": frame.scene.name, "name": frame.name}
        found |= {key: value for key, value in frame.place()._asdict().items() if value is not None}
        found |= concatenate(list(content.blocks(columns))) if columns else {}
        wanted = names or layers.keys() - {RECORDED}
        return found | {name: content.layer(name) for name in layers if name in wanted}

    @public
    def save(
        self,
        path: str | os.PathLike[str] | None,
        *,
        to: str | None = None,
        compress: bool = False,
        drop_points: bool = False,
        color: str | None = None,
    ) -> Totals:
        """Write HDF5, or the format `to`; with no path, to standard output.

        Returns what the layers counted, by (layer, name).
        """
        target = None if path is None else Path(path)
        destination = Destination(target, to, compress, color, drop_points, self._layer)
        destination.check(self.paths())
        build = partial(_without_points, self._built) if drop_points else self._built
        if self._request.scheduler is not None:
            return _save_on_cluster(self._request, build, self._counted, destination, self.paths())
        source = build(self._request)
        totals = output.write(source, destination, self._request.threads, self.paths())
        totals.update(self._counted())
        return totals

    @property
    def _source(self) -> Source:
        opened, epochs = self._opened, [own.get() for own in self._epochs]
        if opened is None or opened.process != os.getpid() or opened.epochs not in (None, epochs):
            source = self.source()
            # An augment may itself spool what an earlier one drew.
            spooled_in = epochs if source.streamed or len(epochs) > 1 else None
            opened = self._opened = _Opened(os.getpid(), spooled_in, with_random_access(source))
        return opened.source

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": None}


def _without_points(build: Build, request: Request) -> Source:
    return operation.drop_points(build(request))


def _save_on_cluster(
    request: Request, build: Build, counted: Counted, destination: Destination, inputs: list[Path]
) -> Totals:
    """Workers write shards beside the output, which they must be able to reach."""
    from lidartools.run import cluster, merge

    cluster.check_request(request)
    with atomic.scratch((destination.path or Path("frames")).resolve()) as folder:
        folder.mkdir()
        parts = cluster.run_shards(
            request, len(build(request).frames), partial(_save_shard, build, counted, folder)
        )
        merged = merge.merge_frames([(str(part), read_stored(part)) for part, _ in parts])
        totals = output.write(merged, destination, request.threads, inputs)
    for _, of_shard in parts:
        totals.update(of_shard)
    return totals


def _save_shard(
    build: Build, counted: Counted, folder: Path, request: Request
) -> tuple[Path, Totals]:
    assert request.shard
    path = folder / f"{request.shard[0]}.h5"
    output.write(build(request), Destination(path), 1, [])
    return path, counted()
