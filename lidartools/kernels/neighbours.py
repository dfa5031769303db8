"""Nearest neighbours and farthest-point sampling, over a tree of boxes.

Points come sorted along a Hilbert curve, as three rows of coordinates, so that each run of `LEAF`
is compact. Node n of the tree has children 2n and 2n + 1, and the leaves are its second half.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import I32, F64x2, I32x2, Records
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.tiles import unsigned

LEAF = 32


@helper
def _gap(boxes: Any, node: int, x: float, y: float, z: float) -> Any:
    """The squared distance to a box. Rounding is monotonic, so it is never above a point's."""
    box = unsigned(node)
    a = max(max(boxes[box, 0] - x, x - boxes[box, 3]), 0.0)
    b = max(max(boxes[box, 1] - y, y - boxes[box, 4]), 0.0)
    c = max(max(boxes[box, 2] - z, z - boxes[box, 5]), 0.0)
    return a * a + b * b + c * c


@kernel
def fit_boxes(axes: F64x2, boxes: F64x2) -> None:
    leaves = len(boxes) // 2
    for leaf in range(leaves):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for value in axes[axis, leaf * LEAF : (leaf + 1) * LEAF]:
                low, high = min(low, value), max(high, value)
            boxes[leaves + leaf, axis], boxes[leaves + leaf, axis + 3] = low, high
    for node in range(leaves - 1, 0, -1):
        for axis in range(3):
            boxes[node, axis] = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
            boxes[node, axis + 3] = max(boxes[2 * node, axis + 3], boxes[2 * node + 1, axis + 3])


@kernel
def find_nearest(
    queries: Records, axes: F64x2, order: I32, boxes: F64x2, found: I32x2, squared: F64x2
) -> None:
    """Each query's k nearest points, nearest first, a tie going to the lowest index.

    `order` gives each sorted point's own index. A query that is not finite gets -1.
    """
    k, leaves = found.shape[1], len(boxes) // 2
    xs, ys, zs = axes[0], axes[1], axes[2]
    stack, gaps = np.empty(64, np.int64), np.empty(64)
    lengths, best, who = np.empty(LEAF), np.empty(k), np.empty(k, np.int32)
    for q in range(len(queries)):
        x, y, z = np.float64(queries[q, 0]), np.float64(queries[q, 1]), np.float64(queries[q, 2])
        for rank in range(k):
            best[rank], who[rank] = np.inf, -1
        stack[0], gaps[0] = 1, 0.0
        depth = 1 if abs(x + y + z) < np.inf else 0
        while depth:
            depth -= 1
            node = stack[depth]
            if gaps[depth] > best[k - 1]:
                continue
            if node < leaves:
                left, right = _gap(boxes, 2 * node, x, y, z), _gap(boxes, 2 * node + 1, x, y, z)
                stack[depth], gaps[depth] = 2 * node + (left <= right), max(left, right)
                stack[depth + 1], gaps[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue
            start = (node - leaves) * LEAF
            count = min(LEAF, len(order) - start)
            for i in range(count):
                a, b, c = (
                    xs[unsigned(start + i)] - x,
                    ys[unsigned(start + i)] - y,
                    zs[unsigned(start + i)] - z,
                )
                lengths[i] = a * a + b * b + c * c
            for i in range(count):
                length, index = lengths[i], order[unsigned(start + i)]
                j = unsigned(k - 1)
                if length > best[j] or (length == best[j] and index > who[j]):
                    continue
                while j and (
                    length < best[j - unsigned(1)]
                    or (length == best[j - unsigned(1)] and index < who[j - unsigned(1)])
                ):
                    best[j], who[j] = best[j - unsigned(1)], who[j - unsigned(1)]
                    j -= unsigned(1)
                best[j], who[j] = length, index
        for rank in range(k):
            found[q, rank], squared[q, rank] = who[rank], best[rank]


@kernel
def farthest_points(axes: F64x2, order: I32, boxes: F64x2, first: int, chosen: I32) -> None:
    """Choose, one by one, the point furthest from those so far. A tie goes to the lowest index.

    Each node keeps its furthest point, so a new choice visits only the boxes that it can change.
    """
    leaves = len(boxes) // 2
    xs, ys, zs = axes[0], axes[1], axes[2]
    squared = np.full(len(order), np.inf)
    furthest, holder = np.full(2 * leaves, np.inf), np.zeros(2 * leaves, np.int32)
    visited = np.empty(2 * leaves, np.int32)
    position = first
    for number in range(len(chosen)):
        chosen[number] = order[position]
        x, y, z = xs[position], ys[position], zs[position]
        # Below every distance, so that a duplicate of it is chosen before it is again.
        squared[position] = -1.0
        visited[0], done, queued = 1, 0, 1
        while done < queued:
            node = visited[done]
            done += 1
            for child in range(2 * node, 2 * node + 2 if node < leaves else 0):
                visited[queued] = child
                queued += _gap(boxes, child, x, y, z) <= furthest[child]
        for turn in range(queued - 1, -1, -1):
            node = visited[turn]
            if node < leaves:
                left, right = 2 * node, 2 * node + 1
                tied = (
                    furthest[right] == furthest[left] and order[holder[right]] < order[holder[left]]
                )
                winner = right if tied or furthest[right] > furthest[left] else left
                furthest[node], holder[node] = furthest[winner], holder[winner]
                continue
            start = (node - leaves) * LEAF
            stop = min(start + LEAF, len(order))
            for i in range(start, stop):
                a, b, c = xs[unsigned(i)] - x, ys[unsigned(i)] - y, zs[unsigned(i)] - z
                squared[unsigned(i)] = min(squared[unsigned(i)], a * a + b * b + c * c)
            most, where = -2.0, 0
            for i in range(start, stop):
                most = max(most, squared[unsigned(i)])
            lowest = len(order)
            for i in range(start, stop):
                if squared[unsigned(i)] == most and order[unsigned(i)] < lowest:
                    lowest, where = order[unsigned(i)], i
            furthest[node], holder[node] = most, where
        position = holder[1]
