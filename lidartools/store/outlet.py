"""Writing to a pipe: by handing it pages on Linux, and by `write` anywhere else."""

import ctypes
import errno
import os
import stat
from typing import Any, Self

import numpy as np

from lidartools.core.content import Array
from lidartools.store import layout, pipe
from lidartools.store.pages import Pages, is_written_once, passing_on

_vmsplice = getattr(ctypes.CDLL(None, use_errno=True), "vmsplice", None)
#: Linux takes no more buffers in one call.
_MOST_BUFFERS = 1024


class Outlet:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._splices = _vmsplice is not None and stat.S_ISFIFO(os.fstat(descriptor).st_mode)
        self._pages = Pages()
        pipe.widen(descriptor)

    def __enter__(self) -> Self:
        if self._splices:
            passing_on.set()
        return self

    def __exit__(self, *failure: object) -> None:
        passing_on.clear()

    def ready(self, values: Array, dtype: Any = None) -> Array:
        """The values, contiguous and where `send` need not copy them. Any thread may call this."""
        dtype = values.dtype if dtype is None else dtype
        in_place = is_written_once(values) or not self._splices
        if in_place and values.flags.c_contiguous and values.dtype == dtype:
            return values
        empty = self._pages.empty if self._splices else np.empty
        return layout.copy_into(empty(values.shape, dtype), values)

    def write(self, data: Any) -> None:
        view = memoryview(data)
        while view:
            view = view[os.write(self._descriptor, view) :]

    def send(self, buffers: list[Array]) -> None:
        """Write arrays of bytes, in order."""
        waiting = [self.ready(buffer) for buffer in buffers if len(buffer)]
        spans = np.array([(buffer.ctypes.data, len(buffer)) for buffer in waiting], np.uintp)
        done = 0
        while done < len(waiting) and self._splices:
            done += _advance(spans[done:], self._splice(spans[done:][:_MOST_BUFFERS]))
        for buffer, (_, left) in zip(waiting[done:], spans[done:].tolist(), strict=True):
            self.write(buffer[-left:])

    def _splice(self, spans: Array) -> int:
        """Hand over as many bytes as the pipe has room for, and return that number.

        Each row of `spans` is an address and a length.
        """
        assert _vmsplice is not None
        count = _vmsplice(self._descriptor, spans.ctypes, ctypes.c_size_t(len(spans)), 0)
        if count < 0 and ctypes.get_errno() != errno.EINTR:
            # Some containers forbid the call. Any other fault will be met, and named, by `write`.
            self._splices = False
        return max(count, 0)


def _advance(spans: Array, count: int) -> int:
    """Take `count` bytes from the front of the spans. Returns how many that finishes."""
    for number, (address, size) in enumerate(spans.tolist()):
        if count < size:
            spans[number] = address + count, size - count
            return number
        count -= size
    return len(spans)
