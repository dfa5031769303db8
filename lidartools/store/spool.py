"""Blocks that wait in a temporary file without a name, which no kill can leave behind."""

import math
import os
import tempfile
import threading
import weakref
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import LidarError


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


#: Where each column of a block lies in a spool.
Spooled = dict[str, _Place]


class Spool:
    """Any thread may write or read. The file is made when first needed, and goes with the spool."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, block: Block) -> Spooled:
        places = {}
        try:
            with self._lock:
                for name, values in block.items():
                    places[name] = _Place(self._file.tell(), values.dtype, values.shape)
                    rest = _bytes_of(np.ascontiguousarray(values))
                    while rest:
                        rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise LidarError(
                f"cannot hold the points in a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from None
        return places

    def read(self, places: Spooled) -> Block:
        block = {}
        for name, (offset, dtype, shape) in places.items():
            block[name] = np.empty(shape, dtype)
            rest = _bytes_of(block[name])
            while rest:
                count = os.preadv(self._file.fileno(), [rest], offset)
                assert count, "a spool holds all that was written to it"
                rest, offset = rest[count:], offset + count
        return block


def some_rows(places: Spooled, start: int, count: int) -> Spooled:
    """Where a stretch of a block lies."""
    return {
        name: _Place(
            offset + start * dtype.itemsize * math.prod(shape[1:]), dtype, (count, *shape[1:])
        )
        for name, (offset, dtype, shape) in places.items()
    }


def _bytes_of(values: Array) -> memoryview:
    return values.reshape(-1).view(np.uint8).data
