"""A large frame as overlapping tiles, which wait in a temporary file.

A first pass samples the points, and halves the ground plan until each part is small enough. A
second sorts the points into those parts. Memory is a block, a tile and the sample.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.scene import Scene
from lidartools.learn.clouds import Inputs, as_cloud
from lidartools.learn.model import Cloud
from lidartools.store.pipe import spool_error

#: The most points that a tile answers for. Its margin adds about half as many at most.
TILE_POINTS = 2**20
#: How far, in metres, a tile sees beyond the points that it answers for.
MARGIN = 10.0

_STRIDE = 256
_RECORD = np.dtype([("xyz", "3f8"), ("intensity", "f4"), ("label", "u2"), ("index", "i4")])


class Run(NamedTuple):
    """Some points of one block, as they lie in the spool."""

    block: int
    offset: int
    points: int


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its tiles)
        self._end = 0

    def append(self, block: int, values: Array) -> Run:
        try:
            self._file.write(values.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            raise spool_error("a large frame's tiles", error) from None
        self._end += values.nbytes
        return Run(block, self._end - values.nbytes, len(values))

    def read(self, run: Run, dtype: np.dtype = _RECORD) -> Array:
        size = run.points * dtype.itemsize
        return np.frombuffer(os.pread(self._file.fileno(), size, run.offset), dtype)


@dataclass(frozen=True)
class Tile:
    scene: Scene
    spool: Spool
    own: list[Run]
    margin: list[Run]

    def cloud(self) -> Cloud:
        """Its own points in the order of their runs, then the margin's, which are unlabelled."""
        records = np.concatenate([self.spool.read(run) for run in self.own + self.margin])
        records["label"][sum(run.points for run in self.own) :] = 0
        return as_cloud(self.scene, {name: records[name] for name in _RECORD.names or ()})


class _Part:
    """A rectangle of the ground plan: either two halves, or a place where points collect."""

    def __init__(self, sample: Array, near: Array) -> None:
        self.halves: tuple[_Part, _Part] | None = None
        self.own: list[Run] = []
        self.margin: list[Run] = []
        self.margin_step = 2 * len(near) * _STRIDE // TILE_POINTS + 1
        # The sample only estimates the count, so leave room.
        if len(sample) * _STRIDE <= 0.9 * TILE_POINTS or not np.ptp(sample, axis=0).any():
            return
        self.axis = int(np.ptp(sample, axis=0).argmax())
        values = sample[:, self.axis]
        self.cut = max(np.median(values), values[values > values.min()].min())
        lower, upper = (
            _Part(*side) for side in self._sides(sample, near, values, near[:, self.axis])
        )
        self.halves = lower, upper

    def _sides(
        self, own: Array, near: Array, own_at: Array, near_at: Array
    ) -> Iterator[tuple[Array, Array]]:
        for side, reach in (
            (own_at < self.cut, lambda at: at < self.cut + MARGIN),
            (own_at >= self.cut, lambda at: at >= self.cut - MARGIN),
        ):
            yield own[side], np.concatenate([near[reach(near_at)], own[~side & reach(own_at)]])

    def route(self, xyz: Array, own: Array, near: Array) -> Iterator[tuple["_Part", Array, Array]]:
        """Each undivided part, with the indices of its own points and of its margin's."""
        if self.halves is None:
            yield self, own, near[:: self.margin_step]
        elif len(own) or len(near):
            sides = self._sides(own, near, xyz[own, self.axis], xyz[near, self.axis])
            for half, side in zip(self.halves, sides, strict=True):
                yield from half.route(xyz, *side)

    def leaves(self) -> list["_Part"]:
        return [leaf for half in self.halves for leaf in half.leaves()] if self.halves else [self]


def cut_into_tiles(scene: Scene, content: Content, inputs: Inputs, spool: Spool) -> list[Tile]:
    """Every valid point is the own point of exactly one tile. The content must be held."""
    samples = []
    for block in content.blocks({"xyz"}):
        # At random, since a scanner's own period could match a stride.
        xyz = block["xyz"]
        drawn = xyz[np.random.default_rng(0).permutation(len(xyz))[::_STRIDE]]
        samples.append(scene.in_metres(drawn[scene.valid(drawn)])[:, :2].astype(np.float64))
    plan = _Part(np.concatenate(samples), np.zeros((0, 2)))
    for number, block in enumerate(content.blocks(inputs.columns)):
        records = _as_records(inputs.points(scene, block))
        everything = np.arange(len(records))
        for part, own, near in plan.route(records["xyz"], everything, everything[:0]):
            for runs, chosen in ((part.own, own), (part.margin, near)):
                if len(chosen):
                    runs.append(spool.append(number, records[chosen]))
    return [
        Tile(scene, spool, own, part.margin) for part in plan.leaves() for own in _bounded(part.own)
    ]


def _as_records(points: Block) -> Array:
    records = np.empty(len(points["xyz"]), _RECORD)
    for name, values in points.items():
        records[name] = values
    return records


def _bounded(runs: list[Run]) -> list[list[Run]]:
    """One group, unless too many points stand on one spot for any cut to part them."""
    groups: list[list[Run]] = []
    room = 0
    for run in runs:
        if run.points > room:
            groups.append([])
            room = TILE_POINTS
        groups[-1].append(run)
        room -= run.points
    return groups
