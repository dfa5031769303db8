"""Searches among points held whole. They must be finite, and there must be at least one."""

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import grids, neighbours

_DEPTH = 14
#: Queries go in groups with about this many neighbours in all, which bounds the memory of ties.
_NEIGHBOURS_AT_ONCE = 2**21
#: SciPy's rounding may order distances that differ by less than this share otherwise than ours.
_ROUNDING = 1e-12


class PointTree:
    def __init__(self, xyz: Array) -> None:
        from scipy.spatial import cKDTree

        self._xyz = np.ascontiguousarray(xyz, np.float64)
        self._tree = cKDTree(self._xyz)

    def nearest(self, queries: Array, k: int = 1) -> tuple[Array, Array]:
        """The indices [Q, k] of each query's nearest points, and their squared distances.

        They come nearest first, and a tie goes to the lowest index.
        """
        queries, k = np.ascontiguousarray(queries, np.float64), min(k, len(self._xyz))
        found, squared = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
        # SciPy breaks ties as it likes, so ask for more until one lies beyond the last place.
        waiting, count = np.arange(len(queries)), k + 1
        while len(waiting):
            count, tied = min(count, len(self._xyz)), []
            for rows in np.array_split(waiting, len(waiting) * count // _NEIGHBOURS_AT_ONCE + 1):
                indices, lengths = self._candidates(queries[rows], count)
                found[rows], squared[rows] = indices[:, :k], lengths[:, :k]
                tied.append(rows[lengths[:, -1] <= lengths[:, k - 1] * (1 + _ROUNDING)])
            if count == len(self._xyz):
                break
            waiting, count = np.concatenate(tied), 4 * count
        return found, squared

    def squared_distance(self, queries: Array, k: int = 1) -> Array:
        """From each query to its kth nearest point, which no tie can change."""
        kth = self._tree.query(queries, [min(k, len(self._xyz))])[1][:, 0]
        x, y, z = (self._xyz[kth] - queries).T
        return x * x + y * y + z * z

    def _candidates(self, queries: Array, count: int) -> tuple[Array, Array]:
        found = self._tree.query(queries, count)[1].astype(np.int32).reshape(len(queries), count)
        squared = np.empty(found.shape)
        neighbours.rank_candidates(queries, self._xyz, found, squared)
        return found, squared


def farthest_points(xyz: Array, count: int, first: int) -> Array:
    """Farthest-point sampling, from the point with index `first`."""
    axes = np.array(xyz.T, np.float64, order="C")
    order = _along_curve(axes)
    axes = axes.take(order, axis=1)
    leaves = 1 << ((len(xyz) - 1) // neighbours.LEAF).bit_length()
    boxes = np.empty((2 * leaves, 6))
    neighbours.fit_boxes(axes, boxes)
    chosen = np.empty(min(count, len(xyz)), np.int32)
    position = int(np.flatnonzero(order == first)[0])
    neighbours.farthest_points(axes, order.astype(np.int32), boxes, position, chosen)
    return chosen


def _along_curve(axes: Array) -> Array:
    """The points' indices along a Hilbert curve, which keeps neighbours together."""
    count, low = axes.shape[1], axes.min(axis=1, keepdims=True)
    span = float((axes.max(axis=1, keepdims=True) - low).max()) or 1.0
    # Each point's index goes in the bits below its code, since a sort is faster than an argsort.
    index_bits = count.bit_length()
    depth = min(_DEPTH + 1 if index_bits > 18 else _DEPTH, (63 - index_bits) // 3)
    cells = np.empty((count, 3), np.int64)
    np.multiply(axes - low, (2**depth - 1) / span, out=cells.T, casting="unsafe")
    codes = np.empty(count, np.int64)
    grids.curve_codes(cells, depth, True, codes)
    return np.sort((codes << index_bits) | np.arange(count)) & (2**index_bits - 1)
