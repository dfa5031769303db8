"""Points that wait to be worked on: in memory up to a block's worth, and then in a spool."""

import itertools
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, concatenate, in_blocks, length
from lidartools.store.spool import Spool, Spooled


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


class Shelf:
    """Whole blocks by number. Any thread may put or read."""

    def __init__(self) -> None:
        self._spool, self._lock = Spool(), threading.Lock()
        self._room = BLOCK_POINTS
        self._in_memory: dict[int, Block] = {}
        self._in_file: dict[int, Spooled] = {}

    def put(self, number: int, block: Block) -> None:
        with self._lock:
            if length(block) <= self._room:
                self._room -= length(block)
                self._in_memory[number] = block
                return
        self._in_file[number] = self._spool.write(block)

    def read(self, number: int) -> Block:
        if number in self._in_memory:
            return dict(self._in_memory[number])
        return self._spool.read(self._in_file[number])

    def stretch(self, number: int, name: str, start: int, count: int) -> Array:
        """Some rows of one column."""
        if number in self._in_memory:
            return self._in_memory[number][name][start : start + count]
        place = self._in_file[number][name]
        offset = place.offset + start * place.dtype.itemsize * math.prod(place.shape[1:])
        part = place._replace(offset=offset, shape=(count, *place.shape[1:]))
        return self._spool.read({name: part})[name]

    def __contains__(self, number: int) -> bool:
        return number in self._in_memory or number in self._in_file

    def __iter__(self) -> Iterator[Block]:
        return map(self.read, sorted([*self._in_memory, *self._in_file]))


class Piles:
    """Rows dealt into numbered piles. Any thread may deal, and every block has the same columns.

    A row's columns are packed together, so that what one block gave to one pile is one read.
    """

    def __init__(self) -> None:
        self._shelf, self._lock = Shelf(), threading.Lock()
        self._record: Any = None
        self._blocks = itertools.count()
        #: For each pile: a block on the shelf, the first of its rows, and how many they are.
        self._stretches: dict[int, list[tuple[int, int, int]]] = {}

    def deal(self, numbers: Array, block: Block) -> None:
        with self._lock:
            if self._record is None:
                self._record = np.dtype([(n, v.dtype, v.shape[1:]) for n, v in block.items()])
            own_number = next(self._blocks)
        records = np.empty(len(numbers), self._record)
        for name, values in block.items():
            records[name] = values
        order, runs = rows_by_number(numbers)
        rows = records.view(np.uint8).reshape(-1, records.itemsize)
        self._shelf.put(own_number, {"rows": rows.take(order, axis=0)})
        with self._lock:
            for number, start, count in runs:
                self._stretches.setdefault(number, []).append((own_number, start, count))

    @property
    def numbers(self) -> list[int]:
        return sorted(self._stretches)

    def count(self, number: int) -> int:
        return sum(count for _, _, count in self._stretches.get(number, ()))

    def blocks(self, number: int) -> Iterator[Block]:
        """A pile's rows, in the order in which they were dealt."""
        stretches = self._stretches.get(number, ())
        pieces = ({"rows": self._shelf.stretch(at, "rows", *rows)} for at, *rows in stretches)
        for block in in_blocks(pieces):
            records = block["rows"].reshape(-1).view(self._record)
            yield {name: records[name].copy() for name in records.dtype.names or ()}

    def read(self, number: int) -> Block:
        """A whole pile. One without rows has no columns."""
        return concatenate(list(self.blocks(number)) or [{}])
