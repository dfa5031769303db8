"""The two kinds of operation: one adds a layer to a frame, and the other tallies it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from lidartools.core.augmented import RECORDED
from lidartools.core.columns import OF_LAYERS, PREDICTED
from lidartools.core.content import Block, Content, Layer, Wrapped
from lidartools.core.frame import Frame
from lidartools.core.narrowing import widened
from lidartools.core.repeats import REPEATED, without_repeats
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally
from lidartools.ops.withheld import hide_withheld, hiding_withheld

_Read = Callable[[Collection[str]], Iterator[Block]]


class Pass(Protocol):
    """A layer operation at work on one frame."""

    #: The columns that `add` reads.
    needs: frozenset[str]

    def add(self, block: Block) -> Block:
        """Take the next block, and return its new columns."""

    def finish(self) -> dict[str, Layer]: ...


class LayerOp(Protocol):
    #: The layers that it adds, with the settings to record for each.
    layers: dict[str, dict[str, Any]]
    #: The columns that it adds.
    columns: frozenset[str]

    def start(self, frame: Frame, content: Content) -> Pass: ...


class TallyOp(Protocol):
    kind: str
    settings: dict[str, Any]

    def tally(self, frame: Frame, content: Content) -> FrameTally: ...


def add_layers(source: Source, op: LayerOp) -> Source:
    """The same frames, with an operation that runs as each is read.

    One that adds `prediction` replaces all that an earlier model said. Its attribute
    `predicted_in`, if it has one, gives the words by which results name its predictions.
    """
    predicts = "prediction" in op.columns
    stale = PREDICTED if predicts else frozenset()

    def change(part: Source) -> Source:
        if predicts:
            part = part.with_scenes(partial(_predicted_by, getattr(op, "predicted_in", None)))
        kept = {k: v for k, v in part.header.layers.items() if not (predicts and k == "model")}
        frames = [
            replace(f, columns=f.columns - stale | op.columns, open=partial(_Layered, f, op))
            for f in part.frames
        ]
        return replace(part, header=replace(part.header, layers=kept | op.layers), frames=frames)

    return source.each(change)


def _predicted_by(words: str | None, scene: Scene) -> Scene:
    extras = {key: value for key, value in scene.extras.items() if key != "predicted_in"}
    if "fields" in extras:
        extras["fields"] = {c: f for c, f in extras["fields"].items() if c not in PREDICTED}
    if words:
        extras["predicted_in"] = words
    return replace(scene, extras=extras)


def drop_points(source: Source) -> Source:
    def change(part: Source) -> Source:
        return replace(part, frames=[replace(f, columns=frozenset()) for f in part.frames])

    return source.each(change)


def without_layers(part: Source) -> Source:
    """For frames whose points change. Only the records of their model and origins stay true."""
    frames = [frame.with_content(frame.columns - OF_LAYERS, frame.open) for frame in part.frames]
    layers = {
        name: made for name, made in part.header.layers.items() if name in ("model", RECORDED)
    }
    return replace(part, frames=frames).with_header(layers=layers)


def as_totals(counts: dict[str, Any]) -> Layer:
    """A layer of single counts, which commands add up and report."""
    return {name: np.array(count, np.int64) for name, count in counts.items()}


def need_points(frame: Frame) -> None:
    frame.need("xyz", "Its source holds labels alone, or was written with --drop-points.")


class _Layered(Wrapped):
    """Runs the operation during a pass over the blocks, and keeps the layers that it made."""

    def __init__(self, frame: Frame, op: LayerOp) -> None:
        super().__init__(frame.open())
        self._frame, self._op = frame, op
        self._layers: dict[str, Layer] | None = None
        #: A short frame's only block, if a layer was wanted first. It spares a second pass.
        self._kept: Block = {}

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return self._blocks(self.inner.blocks, columns)

    def brief_blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return self._blocks(self.inner.brief_blocks, columns)

    def _blocks(self, read: _Read, columns: Collection[str]) -> Iterator[Block]:
        blocks: Iterable[Block]
        if self._kept and self._kept.keys() >= set(columns):
            blocks = [self._kept]
        elif self._layers is not None and self._op.columns.isdisjoint(columns):
            blocks = read(columns)
        elif self._kept:
            # A reader compares the lengths of only those columns that it reads together.
            stored = {*columns, *self._kept} - self._op.columns
            blocks = (block | self._kept for block in read(stored))
        else:
            blocks = self._run(read, columns)
        for block in blocks:
            yield {name: block[name] for name in columns}

    def _run(self, read: _Read, columns: Collection[str]) -> Iterator[Block]:
        """Each block with these columns, those that the operation needs, and its new ones."""
        work = self._op.start(self._frame, hiding_withheld(self._frame, self.inner))
        needs = work.needs | (self._frame.columns & {"withheld"})
        for block in read(needs | (set(columns) - self._op.columns)):
            needed = widened({name: block[name] for name in needs})
            yield block | work.add(hide_withheld(block | needed))
        self._layers = work.finish()

    def layer(self, name: str) -> Layer:
        if name not in self._op.layers:
            return self.inner.layer(name)
        if self._layers is None:
            for number, block in enumerate(self._run(self.inner.blocks, ())):
                self._kept = {} if number or self.long else block
        assert self._layers is not None
        return self._layers[name]

    def brief_layer(self, name: str) -> Layer:
        if name in self._op.layers:
            return without_repeats(self._frame, name, self.layer(name))
        if self._op.columns.isdisjoint(REPEATED):
            return self.inner.brief_layer(name)
        return self.layer(name)
