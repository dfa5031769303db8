"""Copying the chosen points of a column."""

from typing import Any

from lidartools.kernels.arrays import U8, U16, U32
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.vectors import count as count_set
from lidartools.kernels.vectors import load, store

#: Beams and sectors are long stretches, so most groups of this many are all in or all out.
_GROUP = 64


@helper
def _compress(values: Any, width: int, chosen: Any, out: Any) -> None:
    size, kept = unsigned(width), unsigned(0)
    for start in range(0, len(chosen), _GROUP):
        first, count = unsigned(start), min(_GROUP, len(chosen) - start)
        taken = count_set(load(chosen, start, _GROUP) != 0) if count == _GROUP else -1
        if taken == _GROUP:
            for i in range(0, _GROUP * width, _GROUP):
                store(out, kept + unsigned(i), load(values, start * width + i, _GROUP))
            kept += unsigned(_GROUP) * size
        elif taken:
            # Each point is written, and the next replaces one that is not chosen: a branch on the
            # flag would often be mispredicted.
            for i in range(count):
                if kept == unsigned(len(out)):
                    return
                point = first + unsigned(i)
                for j in range(width):
                    out[kept + unsigned(j)] = values[point * size + unsigned(j)]
                kept += size * unsigned(chosen[point])


@kernel
def compress_words(values: U32, width: int, chosen: U8, out: U32) -> None:
    """The rows of `width` values whose flag is 1. `out` must have room for exactly those."""
    # A constant width makes a row one or two instructions.
    if width == 4:
        _compress(values, 4, chosen, out)
    elif width == 3:
        _compress(values, 3, chosen, out)
    elif width == 1:
        _compress(values, 1, chosen, out)
    else:
        _compress(values, width, chosen, out)


@kernel
def compress_halves(values: U16, chosen: U8, out: U16) -> None:
    _compress(values, 1, chosen, out)
