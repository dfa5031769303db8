"""Choosing and joining points with all their columns."""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records


def take(points: Block, rows: Array) -> Block:
    """The points at these positions, in this order. Each must be from 0 to the last."""
    return joined((points, rows))


def keep(points: Block, chosen: Array) -> Block:
    """The points where a mask is true."""
    return take(points, np.flatnonzero(chosen))


def joined(*parts: tuple[Block, Array]) -> Block:
    """New arrays, with the points at some positions of each of several blocks in turn."""
    total, result = sum(len(rows) for _, rows in parts), {}
    for name, like in parts[0][0].items():
        dtype = np.result_type(*(points[name] for points, _ in parts))
        result[name], start = np.empty((total, *like.shape[1:]), dtype), 0
        for points, rows in parts:
            out = result[name][start : start + len(rows)]
            _take(name, points[name].astype(dtype, copy=False), rows, out)
            start += len(rows)
    return result


def _take(name: str, values: Array, rows: Array, out: Array) -> None:
    rows = np.ascontiguousarray(rows, np.int64)
    # These two are often cut from a scan's records, which NumPy would first copy whole.
    if name == "xyz":
        kernels.take_xyz(records(values), rows, out)
    elif name == "intensity" and values.dtype == np.float32:
        kernels.take_floats(values, rows, out)
    else:
        # In this mode NumPy writes straight into `out`.
        values.take(rows, axis=0, out=out, mode="clip")


def rows_of_classes(label: Array, wanted: Array) -> Array:
    """The positions of the points of some classes. `wanted` has a flag for classes 0 to K."""
    rows = np.empty(len(label), np.int64)
    return rows[: kernels.rows_of_classes(np.ascontiguousarray(label), wanted, rows)]
