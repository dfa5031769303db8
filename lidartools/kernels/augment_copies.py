"""Copying the chosen points of a column."""

from typing import Any

from lidartools.kernels.arrays import U8, U16, U32
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.vectors import count, load, prefetch, store

#: Beams and sectors are long stretches, so most groups of this many are all in or all out.
_GROUP = 64
#: The bytes of a cache line, and how many groups ahead lines are asked for.
_LINE, _AHEAD = 64, 4


@helper
def _copy_row(values: Any, row: int, width: int, out: Any, place: int) -> None:
    if width == 4:
        store(out, 4 * place, load(values, 4 * row, 4))
    else:
        for i in range(width):
            out[unsigned(place * width + i)] = values[unsigned(row * width + i)]


@helper
def _compress(values: Any, width: int, chosen: Any, out: Any) -> None:
    kept, room = 0, len(out) // width
    for start in range(0, len(chosen), _GROUP):
        end = min(start + _GROUP, len(chosen))
        is_whole = end - start == _GROUP
        taken = count(load(chosen, start, _GROUP) != 0) if is_whole else -1
        if not taken:
            continue
        for i in range(0, _GROUP * width, _LINE // values.itemsize):
            prefetch(values, (start + _AHEAD * _GROUP) * width + i)
        if taken == _GROUP:
            for i in range(0, _GROUP * width, _GROUP):
                store(out, kept * width + i, load(values, start * width + i, _GROUP))
            kept += _GROUP
        elif is_whole and kept + _GROUP <= room:
            # Each point is written, and the next replaces one that is not chosen: a branch on the
            # flag would often be mispredicted.
            for i in range(_GROUP):
                _copy_row(values, start + i, width, out, kept)
                kept += chosen[unsigned(start + i)]
        else:
            for row in range(start, end):
                if chosen[row]:
                    _copy_row(values, row, width, out, kept)
                    kept += 1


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
