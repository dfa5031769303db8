"""A frame as tiles with exact halos, which wait in a temporary file.

A first pass samples the points, and halves the ground plan until each rectangle is small enough. A
second sorts the points into the rectangles. Memory is a block, the sample and the tiles at work.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from lidartools.core.content import Array, Block, Content, concatenate, length
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.ops.context import InTiles, Tile, TileBlock, Tiles
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.cpus import usable_cpus
from lidartools.store.spool import Spool, Spooled

T = TypeVar("T")

#: The sample has about this many points for each tile.
_SAMPLED = 4096
#: In metres. A wider rectangle is halved however few its points, so that float32 can span a tile.
_WIDEST = 50_000.0
#: Work on a tile may take a few hundred megabytes.
_TILES_AT_ONCE = 4


def with_tiles(
    source: Source, tiles: Tiles, threads: int | None, spool: Spool | None = None
) -> Source:
    """The same frames, which an operation may cut into tiles. One that is not cut costs nothing.

    Each frame's tiles have a file that goes with them. To keep those of many, give one `spool`.
    """
    at_once = min(threads or usable_cpus(), _TILES_AT_ONCE)

    def open_frame(frame: Frame) -> Content:
        content = frame.open()
        return InTiles(content, partial(_Tiling, frame, content, tiles, at_once, spool))

    def change(part: Source) -> Source:
        return replace(part, frames=[replace(f, open=partial(open_frame, f)) for f in part.frames])

    return source.each(change)


class _Share(NamedTuple):
    """The points that one block of the frame gives to one tile."""

    block: int
    own_count: int
    points: Spooled
    #: Their `own` flags, and their `rows` in the frame.
    places: Spooled


class _SpooledTile:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self.shares: list[_Share] = []

    def blocks(self) -> Iterator[TileBlock]:
        for share in self.shares:
            yield TileBlock(self._spool.read(share.points), **self._spool.read(share.places))

    def whole(self) -> TileBlock:
        points, own, rows = zip(*self.blocks(), strict=True)
        return TileBlock(concatenate(list(points)), np.concatenate(own), np.concatenate(rows))


class _Tiling:
    """See `ops.context.Tiling`."""

    def __init__(
        self, frame: Frame, content: Content, tiles: Tiles, threads: int, spool: Spool | None
    ) -> None:
        self._threads, self._spool = threads, spool or Spool()
        #: Where each of the frame's blocks starts, and then where the last ends.
        self._starts = [0]
        content = hiding_withheld(frame, content)
        content.hold()
        stride = max(tiles.points // _SAMPLED, 1)
        sample = _sample(frame.scene, content, stride)
        # The sample only estimates the counts, so leave room.
        plan = _Rectangle(sample, 0.9 * tiles.points / stride, tiles.halo)
        found: dict[_Rectangle, _SpooledTile] = defaultdict(partial(_SpooledTile, self._spool))
        for block in content.blocks(frame.columns & tiles.columns | {"xyz"}):
            for rectangle, share in self._share_out(frame.scene, block, plan):
                found[rectangle].shares.append(share)
            self._starts.append(self._starts[-1] + length(block))
        self._tiles = [tile for tile in found.values() if any(s.own_count for s in tile.shares)]

    def _share_out(
        self, scene: Scene, block: Block, plan: _Rectangle
    ) -> Iterator[tuple[_Rectangle, _Share]]:
        valid = np.flatnonzero(scene.valid(block["xyz"]))
        axes = np.ascontiguousarray(scene.in_metres(block["xyz"])[:, :2].T, np.float64)
        for rectangle, members, own in plan.route(axes, valid, np.ones(len(valid), bool)):
            points = self._spool.write({n: v.take(members, axis=0) for n, v in block.items()})
            places = self._spool.write({"own": own, "rows": members + self._starts[-1]})
            yield rectangle, _Share(len(self._starts) - 1, int(own.sum()), points, places)

    @property
    def tiles(self) -> list[Tile]:
        return list(self._tiles)

    def map(self, work: Callable[[Tile], T]) -> Iterator[T]:
        running: deque[Future[T]] = deque()
        with ThreadPoolExecutor(self._threads) as pool:
            for tile in self._tiles:
                running.append(pool.submit(work, tile))
                if len(running) > self._threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def columns(
        self, work: Callable[[Tile], Iterable[Block]], blank: Callable[[int], Block]
    ) -> Iterator[Block]:
        def answer(tile: Tile) -> list[tuple[_Share, Spooled]]:
            assert isinstance(tile, _SpooledTile)
            shares = [share for share in tile.shares if share.own_count]
            pieces = _regrouped(work(tile), [share.own_count for share in shares])
            return list(zip(shares, map(self._spool.write, pieces), strict=True))

        by_block: dict[int, list[tuple[_Share, Spooled]]] = defaultdict(list)
        for answers in self.map(answer):
            for share, spooled in answers:
                by_block[share.block].append((share, spooled))
        for number, count in enumerate(np.diff(self._starts).tolist()):
            block = blank(count)
            for share, spooled in by_block[number]:
                places = self._spool.read(share.places)
                rows = places["rows"][places["own"]] - self._starts[number]
                for name, values in self._spool.read(spooled).items():
                    block[name][rows] = values
            yield block


def _regrouped(pieces: Iterable[Block], counts: list[int]) -> Iterator[Block]:
    """The same rows, in pieces of the given lengths."""
    coming = iter(pieces)
    waiting: list[Block] = []
    for count in counts:
        while sum(map(length, waiting)) < count:
            waiting.append(next(coming))
        joined = concatenate(waiting)
        yield {name: values[:count] for name, values in joined.items()}
        rest = {name: values[count:] for name, values in joined.items()}
        waiting = [rest] if length(rest) else []


def _sample(scene: Scene, content: Content, stride: int) -> Array:
    """The x and y of one valid point in every `stride`, in metres."""
    random, samples = np.random.default_rng(0), []
    for block in content.blocks({"xyz"}):
        # At random, since a scanner's own period could match a stride.
        count = length(block)
        drawn = block["xyz"][random.choice(count, -(-count // stride), replace=False)]
        samples.append(scene.in_metres(drawn[scene.valid(drawn)])[:, :2].astype(np.float64))
    return np.concatenate(samples)


class _Rectangle:
    """A part of the ground plan, which is either a tile or two halves."""

    def __init__(self, sample: Array, most: float, halo: float) -> None:
        self._halo = halo
        self._halves: tuple[_Rectangle, _Rectangle] | None = None
        extent = np.ptp(sample, axis=0) if len(sample) else np.zeros(2)
        small = len(sample) <= most and extent.max() <= _WIDEST
        # The halves of one that is two halos wide would each see nearly all that it does.
        if small or extent.max() <= 2 * halo:
            return
        self._axis = int(extent.argmax())
        values = sample[:, self._axis]
        if extent.max() > _WIDEST:
            self._cut = (values.min() + values.max()) / 2
        else:
            median = max(np.median(values), values[values > values.min()].min())
            self._cut = np.clip(median, values.min() + halo, values.max() - halo)
        below = values < self._cut
        self._halves = _Rectangle(sample[below], most, halo), _Rectangle(sample[~below], most, halo)

    def route(
        self, axes: Array, members: Array, own: Array
    ) -> Iterator[tuple[_Rectangle, Array, Array]]:
        """Each tile that these points reach, with its members in order and which are its own."""
        if not len(members):
            return
        if self._halves is None:
            yield self, members, own
            return
        position = axes[self._axis, members]
        below = position < self._cut
        sides = (
            (below, position < self._cut + self._halo),
            (~below, position >= self._cut - self._halo),
        )
        for half, (inside, reached) in zip(self._halves, sides, strict=True):
            yield from half.route(axes, members[reached], (own & inside)[reached])
