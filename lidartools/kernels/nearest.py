"""A k-d tree that is just arrays, so that it can wait in a file, and exact searches in it.

Node 0 is the root. A node has a row of `boxes` (its lowest x, y, z and then its highest) and one of
`spans` (its first point, the end of its points, and its first child, or 0 for a leaf). Each is cut
through the middle of its longest side, so equal points always share a leaf. A leaf is small, unless
all its points are equal, and then its first stands for them all.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, I32, F64x2, I32x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel


@helper
def _fit(xyz: Any, start: Any, stop: Any, boxes: Any, node: Any) -> None:
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    for i in range(start, stop):
        x, y, z = xyz[unsigned(i), 0], xyz[unsigned(i), 1], xyz[unsigned(i), 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    boxes[node, 0], boxes[node, 1], boxes[node, 2] = x0, y0, z0
    boxes[node, 3], boxes[node, 4], boxes[node, 5] = x1, y1, z1


@helper
def _cut(boxes: Any, node: Any) -> tuple[int, float]:
    """The axis and place of a node's cut. Points at that very place are in the first child."""
    axis, longest = 0, boxes[node, 3] - boxes[node, 0]
    for other in (1, 2):
        if boxes[node, other + 3] - boxes[node, other] > longest:
            axis, longest = other, boxes[node, other + 3] - boxes[node, other]
    low, high = boxes[node, axis], boxes[node, axis + 3]
    middle = low / 2 + high / 2
    return axis, middle if low <= middle < high else low


@helper
def _is_point(boxes: Any, node: Any) -> Any:
    n = unsigned(node)
    return boxes[n, 0] >= boxes[n, 3] and boxes[n, 1] >= boxes[n, 4] and boxes[n, 2] >= boxes[n, 5]


@helper
def _gaps(boxes: Any, node: Any, x: float, y: float, z: float) -> tuple[float, float, float]:
    n = unsigned(node)
    return (
        max(max(boxes[n, 0] - x, x - boxes[n, 3]), 0.0),
        max(max(boxes[n, 1] - y, y - boxes[n, 4]), 0.0),
        max(max(boxes[n, 2] - z, z - boxes[n, 5]), 0.0),
    )


@helper
def squared_gap(boxes: Any, node: Any, x: float, y: float, z: float) -> float:
    """Rounding is monotonic, so it is never above the squared distance of a point in the box."""
    a, b, c = _gaps(boxes, node, x, y, z)
    return a * a + b * b + c * c


@helper
def _root(parent: Any, member: Any) -> int:
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member


@kernel
def build_tree(xyz: F64x2, rows: I32, leaf: int, boxes: F64x2, spans: I32x2) -> int:
    """Reorders `xyz`, which must be finite, and `rows` with it. Returns the number of nodes."""
    spans[0, 0], spans[0, 1] = 0, len(xyz)
    stack = np.empty(len(spans), np.int32)
    stack[0], waiting, nodes = 0, 1, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        start, stop = np.int64(spans[node, 0]), np.int64(spans[node, 1])
        _fit(xyz, start, stop, boxes, node)
        spans[node, 2] = 0
        if stop - start <= leaf or _is_point(boxes, node):
            continue
        axis, cut = _cut(boxes, node)
        middle = start
        for position in range(start, stop):
            # Always swapping is quicker than a branch that cannot be foreseen.
            i, j = unsigned(position), unsigned(middle)
            middle += xyz[i, unsigned(axis)] <= cut
            for k in range(3):
                xyz[i, k], xyz[j, k] = xyz[j, k], xyz[i, k]
            rows[i], rows[j] = rows[j], rows[i]
        spans[node, 2] = nodes
        spans[nodes, 0], spans[nodes, 1] = start, middle
        spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, stop
        stack[waiting], stack[waiting + 1] = nodes + 1, nodes
        waiting, nodes = waiting + 2, nodes + 2
    return nodes


@kernel
def find_twins(xyz: F64x2, spans: I32x2, twin: I32) -> None:
    """For each point of a tree, the first that is equal to it."""
    for node in range(len(spans)):
        if spans[node, 2]:
            continue
        start = spans[node, 0]
        for i in range(start, spans[node, 1]):
            j = start
            while xyz[j, 0] != xyz[i, 0] or xyz[j, 1] != xyz[i, 1] or xyz[j, 2] != xyz[i, 2]:
                j += 1
            twin[i] = j


@kernel
def descend(queries: F64x2, boxes: F64x2, spans: I32x2, leaves: I32, margins: F64) -> None:
    """The leaf on whose side of every cut each query lies, and how near it comes to those cuts."""
    axes, cuts = np.empty(len(spans), np.uint8), np.empty(len(spans))
    for node in range(len(spans)):
        axes[node], cuts[node] = _cut(boxes, node)
    for query in range(len(queries)):
        at, margin = unsigned(0), np.inf
        while spans[at, 2]:
            beyond = queries[query, axes[at]] - cuts[at]
            margin = min(margin, abs(beyond))
            at = unsigned(spans[at, 2] + (beyond > 0))
        leaves[query], margins[query] = at, margin


@kernel
def find_nearest(
    queries: F64x2, xyz: F64x2, boxes: F64x2, spans: I32x2, best: F64x2, found: I32
) -> None:
    """Improve each query's `best`: a squared distance, and the x, y, z of the point at it.

    Of points equally far, the lowest x wins, then y, then z. `found` is -1 where none was better.
    """
    stack, gaps = np.empty(len(spans) + 1, np.int32), np.empty(len(spans) + 1)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        least, winner = best[query, 0], -1
        place = best[query, 1], best[query, 2], best[query, 3]
        stack[0], gaps[0], waiting = 0, squared_gap(boxes, 0, x, y, z), 1
        while waiting:
            waiting -= 1
            node, gap = np.int64(stack[unsigned(waiting)]), gaps[unsigned(waiting)]
            while gap <= least and spans[unsigned(node), 2]:
                child = np.int64(spans[unsigned(node), 2])
                first = squared_gap(boxes, child, x, y, z)
                second = squared_gap(boxes, child + 1, x, y, z)
                node, gap = child + (second < first), min(first, second)
                stack[unsigned(waiting)] = 2 * child + 1 - node
                gaps[unsigned(waiting)] = max(first, second)
                waiting += max(first, second) <= least
            if gap > least:
                continue
            start = spans[unsigned(node), 0]
            for i in range(start, start + 1 if _is_point(boxes, node) else spans[node, 1]):
                other = xyz[unsigned(i), 0], xyz[unsigned(i), 1], xyz[unsigned(i), 2]
                a, b, c = other[0] - x, other[1] - y, other[2] - z
                squared = a * a + b * b + c * c
                if squared <= least and (squared < least or other < place):
                    least, place, winner = squared, other, i
        best[query, 0], found[query] = least, winner
        best[query, 1], best[query, 2], best[query, 3] = place


@kernel
def link_close(
    queries: F64x2, xyz: F64x2, boxes: F64x2, spans: I32x2, group: I32, query_group: I32
) -> None:
    """Join the points that are under 1 from one query on every axis, and so on through chains.

    `group` comes as `find_twins` left it, and ends as one member of each point's group. Each
    query gets the group that it touches, or -1.
    """
    stack = np.empty(len(spans) + 1, np.int32)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        stack[0], waiting, own = 0, 1, -1
        while waiting:
            waiting -= 1
            node = np.int64(stack[unsigned(waiting)])
            child = np.int64(spans[unsigned(node), 2])
            if child:
                for side in (child, child + 1):
                    a, b, c = _gaps(boxes, side, x, y, z)
                    stack[unsigned(waiting)] = side
                    waiting += max(a, b, c) < 1
                continue
            start = spans[unsigned(node), 0]
            for position in range(start, start + 1 if _is_point(boxes, node) else spans[node, 1]):
                i = unsigned(position)
                if max(abs(xyz[i, 0] - x), abs(xyz[i, 1] - y), abs(xyz[i, 2] - z)) < 1:
                    root = _root(group, np.int64(position))
                    own = root if own < 0 else own
                    group[root] = own
        query_group[query] = own
    for member in range(len(group)):
        group[member] = _root(group, member)
    for query in range(len(queries)):
        if query_group[query] >= 0:
            query_group[query] = group[query_group[query]]
