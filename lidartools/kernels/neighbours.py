"""The exact order of nearest neighbours, and farthest-point sampling over a tree of boxes.

For the tree, points come sorted along a Hilbert curve, as three rows of coordinates, so that each
run of `LEAF` is compact. Node n has children 2n and 2n + 1, and the leaves are its second half.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import I32, F64x2, I32x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel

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
def rank_candidates(queries: F64x2, points: F64x2, found: I32x2, squared: F64x2) -> None:
    """Sort each query's row of `found` by squared distance, and then by index.

    The rows arrive sorted but for ties, so an insertion sort has little to move.
    """
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        for rank in range(found.shape[1]):
            index = found[query, rank]
            a, b, c = points[index, 0] - x, points[index, 1] - y, points[index, 2] - z
            length, place = a * a + b * b + c * c, rank
            while place and (length, index) < (squared[query, place - 1], found[query, place - 1]):
                squared[query, place] = squared[query, place - 1]
                found[query, place] = found[query, place - 1]
                place -= 1
            squared[query, place], found[query, place] = length, index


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
