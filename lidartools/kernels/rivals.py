"""Searching a tree of `kernels.nearest` for points of another class."""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, U16, Bool, F64x2, I32x2
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.nearest import squared_gap


@helper
def _class_bounds(spans: Any, classes: Any) -> tuple[Any, Any]:
    """Each node's lowest and highest class, besides 0. Children come after their parent."""
    lowest, highest = np.full(len(spans), 0xFFFF, np.uint16), np.zeros(len(spans), np.uint16)
    for node in range(len(spans) - 1, -1, -1):
        child = spans[node, 2]
        if child:
            lowest[node] = min(lowest[child], lowest[child + 1])
            highest[node] = max(highest[child], highest[child + 1])
        else:
            for i in range(spans[node, 0], spans[node, 1]):
                if classes[i]:
                    lowest[node] = min(lowest[node], classes[i])
                    highest[node] = max(highest[node], classes[i])
    return lowest, highest


@helper
def _leaf_has_rival(xyz: Any, classes: Any, span: Any, query: Any, own: Any, most: Any) -> bool:
    for i in range(span[0], span[1]):
        a, b, c = xyz[i, 0] - query[0], xyz[i, 1] - query[1], xyz[i, 2] - query[2]
        if classes[i] != 0 and classes[i] != own and a * a + b * b + c * c <= most:
            return True
    return False


@kernel
def find_rivals(
    queries: F64x2,
    xyz: F64x2,
    boxes: F64x2,
    spans: I32x2,
    classes: U16,
    own: U16,
    radii: F64,
    contested: Bool,
) -> None:
    """Mark each query that has a point within its radius whose class is neither `own` nor 0."""
    lowest, highest = _class_bounds(spans, classes)
    stack = np.empty(len(spans) + 1, np.int32)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        most, mine = radii[query] * radii[query], own[query]
        stack[0], waiting, contested[query] = 0, 1, False
        while waiting:
            waiting -= 1
            node = np.int64(stack[waiting])
            is_mixed = lowest[node] < mine or highest[node] > mine
            if is_mixed and squared_gap(boxes, node, x, y, z) <= most:
                child = spans[node, 2]
                if child:
                    stack[waiting], stack[waiting + 1] = child, child + 1
                    waiting += 2
                elif _leaf_has_rival(xyz, classes, spans[node], (x, y, z), mine, most):
                    contested[query], waiting = True, 0
