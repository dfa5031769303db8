"""The points of a frame, which arrive in bounded blocks, and its layers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
#: Consecutive points of a frame, column by column.
Block = dict[str, Array]
#: Named arrays that an operation adds to a frame, such as a range image's channels.
Layer = dict[str, Array]
#: Every block but a frame's last has this many points, so that float sums never depend on a reader.
BLOCK_POINTS = 2**20


class Content:
    """What a frame holds. Making one is cheap; reading happens in `blocks` and `layer`."""

    #: More than one block, or not known to be less. Such frames are never held whole.
    long = False

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        """At least one block, with just the named columns, which must all be the frame's."""
        raise NotImplementedError

    def layer(self, name: str) -> Layer:
        raise KeyError(name)

    def brief_blocks(self, columns: Collection[str]) -> Iterator[Block]:
        """The blocks, whose whole numbers may be in smaller types (`core/narrowing.py`).

        This and `brief_layer` let a stage pass on what came from a pipe without restoring it.
        Only content that knows what it leaves unchanged overrides them.
        """
        return self.blocks(columns)

    def brief_layer(self, name: str) -> Layer:
        """The layer, which may lack channels that only repeat the points (`core/repeats.py`)."""
        return self.layer(name)

    def hold(self) -> None:
        """Prepare for more than one pass over the blocks. Only a pipe has anything to do."""

    def whole(self, columns: Collection[str]) -> Block:
        """All the points at once."""
        self.hold()
        return concatenate(list(self.blocks(columns)))


class Wrapped(Content):
    """Content that differs from another in whatever a subclass overrides."""

    def __init__(self, inner: Content) -> None:
        self.inner = inner
        self.long = inner.long

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return self.inner.blocks(columns)

    def layer(self, name: str) -> Layer:
        return self.inner.layer(name)

    def hold(self) -> None:
        self.inner.hold()


class InMemory(Content):
    def __init__(self, points: Block, layers: dict[str, Layer] | None = None) -> None:
        self.points = points
        self.layers = layers or {}
        self.long = length(points) > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        chosen = {name: self.points[name] for name in columns}
        return in_blocks([chosen]) if self.long else iter([chosen])

    def layer(self, name: str) -> Layer:
        return self.layers[name]


def length(block: Block) -> int:
    return len(next(iter(block.values()), ()))


def concatenate(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def in_blocks(pieces: Iterable[Block], size: int = BLOCK_POINTS) -> Iterator[Block]:
    """Regroup pieces of any length into blocks of `size`, and a last one with the rest."""
    waiting: list[Block] = []
    count, given = 0, False
    for piece in pieces:
        waiting.append(piece)
        count += length(piece)
        if count >= size:
            joined = concatenate(waiting)
            full = count - count % size
            for start in range(0, full, size):
                yield {name: values[start : start + size] for name, values in joined.items()}
            count, given = count - full, True
            waiting = [{name: values[full:] for name, values in joined.items()}] if count else []
    if waiting and (count or not given):
        yield concatenate(waiting)
