"""A search tree over points held whole."""

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import grids, neighbours
from lidartools.kernels.arrays import records

_DEPTH = 14


class PointTree:
    """The points must be finite, and there must be at least one."""

    def __init__(self, xyz: Array) -> None:
        axes = np.array(xyz.T, np.float64, order="C")
        low = axes.min(axis=1, keepdims=True)
        span = float((axes.max(axis=1, keepdims=True) - low).max()) or 1.0
        # Deeper for larger clouds, and with room below the code for the index, to sort as one.
        index_bits = len(xyz).bit_length()
        depth = min(_DEPTH + (index_bits > 18), (63 - index_bits) // 3)
        cells = np.empty((len(xyz), 3), np.int64)
        np.multiply(axes - low, (2**depth - 1) / span, out=cells.T, casting="unsafe")
        codes = np.empty(len(xyz), np.int64)
        grids.curve_codes(cells, depth, True, codes)
        keys = np.sort(codes << index_bits | np.arange(len(xyz))) & (1 << index_bits) - 1
        #: The points' indices, in an order that keeps neighbours together.
        self.order = keys.astype(np.int32)
        self._axes = axes.take(keys, axis=1)
        leaves = 1 << ((len(xyz) - 1) // neighbours.LEAF).bit_length()
        self._boxes = np.empty((2 * leaves, 6))
        neighbours.fit_boxes(self._axes, self._boxes)

    def nearest(self, queries: Array, k: int = 1) -> tuple[Array, Array]:
        """The indices [Q, k] of each query's nearest points, and their squared distances."""
        shape = len(queries), min(k, len(self.order))
        found, squared = np.empty(shape, np.int32), np.empty(shape)
        neighbours.find_nearest(
            records(queries), self._axes, self.order, self._boxes, found, squared
        )
        return found, squared

    def farthest(self, count: int, first: int) -> Array:
        """Farthest-point sampling, from the point with index `first`."""
        chosen = np.empty(min(count, len(self.order)), np.int32)
        position = int(np.flatnonzero(self.order == first)[0])
        neighbours.farthest_points(self._axes, self.order, self._boxes, position, chosen)
        return chosen
