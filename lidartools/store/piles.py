"""Points sorted into numbered piles, which wait in a temporary file if they are many."""

import math
import threading
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, concatenate, length
from lidartools.store.spool import Spool, Spooled

#: Gives `count` rows of a block from `start`.
_Reader = Callable[[int, int], Block]


def take_rows(block: Block, rows: Array) -> Block:
    return {name: values.take(rows, axis=0) for name, values in block.items()}


def rows_by_number(numbers: Array) -> tuple[Array, list[tuple[int, int, int]]]:
    """An order that brings equal numbers together, and each number with its start and count."""
    counts = np.bincount(numbers)
    # NumPy sorts numbers of up to 16 bits by radix, in linear time.
    order = np.argsort(numbers.astype(np.min_scalar_type(len(counts))), kind="stable")
    present = np.flatnonzero(counts)
    starts = np.cumsum(counts) - counts
    runs = zip(present.tolist(), starts[present].tolist(), counts[present].tolist(), strict=True)
    return order, list(runs)


class Piles:
    """Any thread may add or read. Only what exceeds one block's worth goes to the file."""

    def __init__(self) -> None:
        self._spool, self._lock = Spool(), threading.Lock()
        self._in_memory = 0
        self._stretches: dict[int, list[tuple[_Reader, int, int]]] = {}

    def put(self, number: int, block: Block) -> None:
        """Add a whole block to one pile."""
        self._note(block, [(number, 0, length(block))])

    def deal(self, numbers: Array, block: Block) -> None:
        """Add each row to the pile of its number."""
        order, runs = rows_by_number(numbers)
        self._note(take_rows(block, order), runs)

    def _note(self, block: Block, runs: list[tuple[int, int, int]]) -> None:
        with self._lock:
            fits = self._in_memory + length(block) <= BLOCK_POINTS
            self._in_memory += length(block) if fits else 0
        if fits:
            reader = partial(_slice, block)
        else:
            reader = partial(_read_back, self._spool, self._spool.write(block))
        with self._lock:
            for number, start, count in runs:
                self._stretches.setdefault(number, []).append((reader, start, count))

    @property
    def numbers(self) -> list[int]:
        return sorted(self._stretches)

    def count(self, number: int) -> int:
        return sum(count for _, _, count in self._stretches.get(number, ()))

    def pieces(self, number: int) -> Iterator[Block]:
        return (read(start, count) for read, start, count in self._stretches.get(number, ()))

    def read(self, number: int) -> Block:
        """A pile that exists, in the order in which it was added to."""
        return concatenate(list(self.pieces(number)))

    def __iter__(self) -> Iterator[Block]:
        return map(self.read, self.numbers)


def _slice(block: Block, start: int, count: int) -> Block:
    return {name: values[start : start + count] for name, values in block.items()}


def _read_back(spool: Spool, places: Spooled, start: int, count: int) -> Block:
    stretch = {}
    for name, place in places.items():
        row_shape = place.shape[1:]
        offset = place.offset + start * place.dtype.itemsize * math.prod(row_shape)
        stretch[name] = place._replace(offset=offset, shape=(count, *row_shape))
    return spool.read(stretch)
