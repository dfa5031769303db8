"""Slow, obvious versions of the kernels, written from the definitions."""

import math
from collections import Counter

import numpy as np


def is_valid(point, scan=True):
    return all(map(math.isfinite, point)) and not (scan and not any(point))


def length(point):
    x, y, z = point
    return math.sqrt(x * x + y * y + z * z)


def majority(labels):
    counts = Counter(label for label in labels if label)
    return min(counts, key=lambda label: (-counts[label], label), default=0)


def voxels(xyz, size, scan=True):
    """The points of each cell, by first appearance."""
    cells = {}
    for i, point in enumerate(xyz.tolist()):
        if is_valid(point, scan):
            cell = tuple(math.floor(value / edge) for value, edge in zip(point, size, strict=True))
            cells.setdefault(cell, []).append(i)
    return cells


def pitch(point):
    return math.asin(point[2] / (length(point) + 1e-8))


def pixel(point, view):
    """A point's row and column or None, and whether it lies outside the view."""
    if not is_valid(point):
        return None, False
    up, down, span = (a / 180 * math.pi for a in (view.fov_up, view.fov_down, view.fov_horizontal))
    u = 0.5 * (-math.atan2(point[1], point[0]) / (span / 2) + 1) * view.width
    v = (1 - (pitch(point) - down) / (up - down)) * view.height
    if view.fov_horizontal < 360 and not 0 <= u <= view.width:
        return None, True
    row, column = (
        min(max(math.floor(v), 0), view.height - 1),
        min(max(math.floor(u), 0), view.width - 1),
    )
    return (row, column), not 0 <= v < view.height


def winners(xyz, pixels, shape):
    index = np.full(shape, -1)
    for i in sorted(
        (i for i, p in enumerate(pixels) if p), key=lambda i: (length(xyz[i].tolist()), i)
    ):
        if index[pixels[i]] < 0:
            index[pixels[i]] = i
    return index


def window(ranges, classes, row, column, side):
    """(offset, range, class) of each cell about a pixel. Beyond the image they are 0."""
    half = side // 2
    for r in range(row - half, row + half + 1):
        for c in range(column - half, column + half + 1):
            inside = 0 <= r < ranges.shape[0] and 0 <= c < ranges.shape[1]
            yield (
                (r - row, c - column),
                *((ranges[r, c], classes[r, c]) if inside else (np.float32(0), 0)),
            )


def knn_vote(distance, row, column, ranges, classes, rule):
    cells = list(window(ranges, classes, row, column, rule.window))
    bell = np.array([math.exp(-(r * r + c * c) / (2 * rule.sigma**2)) for (r, c), _, _ in cells])
    gaps = [
        0
        if offset == (0, 0)
        else np.inf
        if there < 0
        else abs(there - distance) * np.float32(1 - weight)
        for (offset, there, _), weight in zip(cells, bell / bell.sum(), strict=True)
    ]
    nearest = sorted(range(len(cells)), key=gaps.__getitem__)[: rule.k]
    voters = [cells[i][2] for i in nearest if rule.cutoff <= 0 or gaps[i] <= rule.cutoff]
    return majority(voters) or classes[row, column]


def nearest_label(distance, row, column, ranges, classes, side):
    if ranges[row, column] == distance:
        return classes[row, column]
    filled = [cell for cell in window(ranges, classes, row, column, side) if cell[1] >= 0]
    return min(filled, key=lambda cell: abs(cell[1] - distance))[2]


def squared_distances(xyz, point):
    x, y, z = (xyz.astype(float) - point.astype(float)).T
    return x * x + y * y + z * z


def farthest(xyz, count, first):
    chosen, nearest = [first], np.full(len(xyz), np.inf)
    while len(chosen) < min(count, len(xyz)):
        nearest = np.minimum(nearest, squared_distances(xyz, xyz[chosen[-1]]))
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
    return chosen


def curve_code(cell, depth, hilbert):
    axes = list(cell)
    for bit in range(depth - 1, 0, -1) if hilbert else ():
        lower = (1 << bit) - 1
        for axis in range(3):
            if axes[axis] >> bit & 1:
                axes[0] ^= lower
            else:
                mine, theirs = axes[0] & lower, axes[axis] & lower
                axes[0] += theirs - mine
                axes[axis] += mine - theirs
    bits = [value >> bit & 1 for bit in reversed(range(depth)) for value in axes]
    bits = np.cumsum(bits) % 2 if hilbert else bits
    return int("".join(map(str, bits)), 2)


def confusion(truth, predicted, side):
    matrix = np.zeros((side, side), int)
    for row, column in zip(truth, predicted, strict=True):
        matrix[row, column] += 1
    return matrix


def present_miou(matrix):
    return np.mean(
        [
            matrix[c, c] / (matrix[c].sum() + matrix[1:, c].sum() - matrix[c, c])
            for c in range(1, len(matrix))
            if matrix[c].sum()
        ]
    )
