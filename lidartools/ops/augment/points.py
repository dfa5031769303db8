"""Choosing and joining points with all their columns."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records
from lidartools.kernels.augment_copies import compress_halves, compress_words


def take(points: Block, rows: Array) -> Block:
    """The points at these positions, in this order. Each must be from 0 to the last."""
    return joined((points, rows))


def keep(points: Block, chosen: Array) -> Block:
    """The points where a mask is true."""
    return joined((points, chosen))


def copied(points: Block) -> Block:
    """New arrays, which may be changed."""
    return _by_column([points], lambda columns: columns[0].copy())


def joined(*parts: tuple[Block, Array]) -> Block:
    """New arrays, with some points of each of several blocks in turn: by mask, or by position."""
    blocks, choices = [block for block, _ in parts], [chosen for _, chosen in parts]
    ends = [0, *accumulate(map(count_of, choices))]

    def join(columns: list[Array]) -> Array:
        out = np.empty((ends[-1], *columns[0].shape[1:]), np.result_type(*columns))
        for values, chosen, start, end in zip(columns, choices, ends, ends[1:], strict=False):
            _copy(np.ascontiguousarray(values, out.dtype), chosen, out[start:end])
        return out

    return _by_column(blocks, join)


def _by_column(blocks: list[Block], join: Callable[[list[Array]], Array]) -> Block:
    """One block, with what `join` makes of each column of several."""
    result: Block = {}
    if "xyz" in blocks[0]:
        # Columns that are cut from a scan's records are quickest to copy as those records.
        scans = [records(block["xyz"]) for block in blocks]
        alike = len({scan.shape[1] for scan in scans}) == 1
        scan = join(scans if alike else [block["xyz"] for block in blocks])
        result["xyz"] = scan[:, :3]
        if alike and all(map(_holds_intensity, scans, blocks)):
            result["intensity"] = scan[:, 3]
    return {n: result[n] if n in result else join([b[n] for b in blocks]) for n in blocks[0]}


def count_of(chosen: Array) -> int:
    """How many points a mask or some positions choose."""
    return int(np.count_nonzero(chosen)) if chosen.dtype == bool else len(chosen)


def rows_of_classes(label: Array, wanted: Array) -> Array:
    """The positions of the points of some classes. `wanted` has a flag for classes 0 to K."""
    rows = np.empty(len(label), np.int64)
    return rows[: kernels.rows_of_classes(np.ascontiguousarray(label), wanted, rows)]


def _holds_intensity(scan: Array, block: Block) -> bool:
    if "intensity" not in block or scan.shape[1] < 4:
        return False
    own, fourth = block["intensity"], scan[:, 3]
    alike = own.dtype == fourth.dtype and own.strides == fourth.strides
    return alike and np.may_share_memory(own[:1], fourth[:1])


def _copy(values: Array, chosen: Array, out: Array) -> None:
    if chosen.dtype != bool:
        # In this mode NumPy writes straight into `out`.
        values.take(chosen, axis=0, out=out, mode="clip")
        return
    assert len(chosen) == len(values)
    size, flags = values[:1].nbytes, np.ascontiguousarray(chosen).view(np.uint8)
    values_flat, out_flat = values.reshape(-1), out.reshape(-1)
    if len(out) == len(values):
        out_flat[:] = values_flat
    elif size == 2:
        compress_halves(values_flat.view(np.uint16), flags, out_flat.view(np.uint16))
    elif size % 4 == 0:
        compress_words(values_flat.view(np.uint32), size // 4, flags, out_flat.view(np.uint32))
    else:
        values.compress(chosen, axis=0, out=out)
