"""Cutting a cloud of any size into regions that fit in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import nearest
from lidartools.ops.kd_tree import Tree

T = TypeVar("T")

#: A region has at most about this many points, so that its tree stays in the processor's cache.
REGION_POINTS = 2**17
#: Regions are planned from a sample that has about this many points in each.
_SAMPLED = 256
_MOST_THREADS = 4


def sample_for_regions(xyz: Array) -> Array:
    """At random, since a scanner's own period could match a stride."""
    count = -(-len(xyz) * _SAMPLED // REGION_POINTS)
    return xyz[np.random.default_rng(0).integers(max(len(xyz), 1), size=count)]


class Regions:
    """Boxes that fill all space. Those with close numbers tend to lie close together."""

    def __init__(self, sample: Array) -> None:
        self._tree = Tree.of(sample, _SAMPLED)[0]
        first_points, _, children = self._tree.spans.T
        leaves = np.flatnonzero(children == 0)
        self._numbers = np.zeros(len(children), np.int32)
        self._numbers[leaves[np.argsort(first_points[leaves])]] = np.arange(len(leaves))

    def locate(self, xyz: Array) -> tuple[Array, Array]:
        """Each point's region, and how far it is from that region's border."""
        leaves, margins = np.empty(len(xyz), np.int32), np.empty(len(xyz))
        nearest.descend(xyz, self._tree.boxes, self._tree.spans, leaves, margins)
        return self._numbers[leaves], margins


def map_regions(work: Callable[[int], T], numbers: Iterable[int], threads: int | None) -> list[T]:
    with ThreadPoolExecutor(min(threads or os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, numbers))
