"""A k-d tree of points, as the arrays that `kernels.nearest` builds and searches."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import nearest, rivals

_LEAF = 24


class Tree(NamedTuple):
    xyz: Array
    boxes: Array
    spans: Array

    @staticmethod
    def of(xyz: Array, leaf: int = _LEAF) -> tuple[Tree, Array]:
        """The tree of some finite points, and the row that each of its own came from."""
        xyz, rows = np.array(xyz, np.float64, order="C"), np.arange(len(xyz), dtype=np.int32)
        most = 2 * len(xyz) + 1
        boxes, spans = np.empty((most, 6)), np.empty((most, 3), np.int32)
        nodes = nearest.build_tree(xyz, rows, leaf, boxes, spans)
        return Tree(xyz, boxes[:nodes].copy(), spans[:nodes].copy()), rows

    def twins(self) -> Array:
        """For each point, the first that is at the same position."""
        twin = np.empty(len(self.xyz), np.int32)
        nearest.find_twins(self.xyz, self.spans, twin)
        return twin

    def nearest_within(self, queries: Array, radius: float) -> Array:
        """For each query, the nearest of the tree's own points within a distance, or -1."""
        best, found = np.full((len(queries), 4), np.inf), np.empty(len(queries), np.int32)
        best[:, 0] = radius**2
        nearest.find_nearest(queries, self.xyz, self.boxes, self.spans, best, found)
        return found

    def have_rivals(self, queries: Array, own: Array, radii: Array, classes: Array) -> Array:
        """Which queries have a point within their radius whose class is neither `own` nor 0."""
        contested = np.empty(len(queries), bool)
        rivals.find_rivals(queries, *self, classes, own, radii, contested)
        return contested
