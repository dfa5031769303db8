"""Memory that is written once, which a pipe can therefore carry without a copy.

A pipe that is given pages by `vmsplice` only refers to them, and its reader may pass them on
unread. Nothing tells when they are free, so no byte here is ever used again: each array gets new
ones, and a slab goes back to the system with its last array.
"""

import math
import mmap
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from lidartools.core.content import Array

_SLAB_BYTES = 2**24
_HUGE_PAGE = 2**21
_CACHE_LINE = 64
#: Set while this process hands pages to a pipe. What it reads is then likely to go the same way.
passing_on = threading.Event()


class _Slab(mmap.mmap):
    """The type by which an array is known to lie in such memory."""


class Pages:
    """Hands out new arrays, to any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unused = np.empty(0, np.uint8)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """An array to be filled once, and from then on only read."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        with self._lock:
            if size > len(self._unused):
                self._unused = _new_slab(max(size, _SLAB_BYTES))
            taken, self._unused = self._unused[:size], self._unused[size + -size % _CACHE_LINE :]
        return np.ndarray(shape, dtype, taken)


def is_written_once(values: Array) -> bool:
    """Whether an array came from `Pages`, or is cut from one that did."""
    owner: Any = values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, _Slab)


def _new_slab(size: int) -> Array:
    """At least `size` bytes that start on a huge page, since faults on small ones cost more than
    the copy that they save.
    """
    slab = _Slab(-1, size + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        slab.madvise(mmap.MADV_HUGEPAGE)
    memory = np.ndarray(len(slab), np.uint8, slab)
    start = -memory.ctypes.data % _HUGE_PAGE
    return memory[start : start + size]
