"""The forest's last steps: the walk down its trees, and the sums of their votes over blocks.

A feature is a byte, and features are stored one to a row. Points go down the trees in groups, with
one bit for each, so that a split is a few operations on one vector, and takes no branch.
"""

from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import I32, I64, U16, F32x2, I32x2
from lidartools.kernels.chunks import aligned, copy, unsigned
from lidartools.kernels.forest_cells import MEMBERS, U8x2, list_members
from lidartools.kernels.jit import helper, kernel

MOST_LEAVES = vectors.TABLE
_LEAF_BITS = 5
#: The points of a group, and the 64-bit words that hold a bit for each.
_POINTS, _WORDS = 512, 8
#: Rows of chances are added in vectors of this many.
_LANES = 16


@kernel
def hand_down(values: U8x2, place_of: I64, features: U8x2) -> None:
    """Give each cell the column of `values` that belongs to its place."""
    for row in range(len(values)):
        of_places, of_cells = values[row], features[row]
        for cell in range(len(place_of)):
            of_cells[cell] = of_places[unsigned(place_of[cell])]


@helper
def _try_tests(features: Any, start: int, count: int, tests: Any, values: Any, passed: Any) -> None:
    """Set a row of `passed` for each test to the points that pass it."""
    for number in range(len(tests)):
        feature, threshold = tests[number] >> 8, tests[number] & 255
        if number == 0 or feature != tests[number - 1] >> 8:
            copy(features[feature, start:], values, count)
            for word in range(_WORDS):
                vectors.prefetch(features[feature], start + _POINTS + 64 * word)
        for word in range(_WORDS):
            above = vectors.load(values, 64 * word, 64) > threshold
            passed[unsigned(number * _WORDS + word)] = vectors.bits(above)


@helper
def _walk(parent: Any, test_of: Any, tree: Any, passed: Any, inside: Any) -> None:
    """Set a row of `inside` for each of a tree's leaves to the points that end in it."""
    vectors.store(inside, 0, vectors.full(~unsigned(0), _WORDS))
    for split in range(parent.shape[1]):
        old = parent[tree, split] * _WORDS
        held = vectors.load(inside, old, _WORDS)
        moved = held & vectors.load(passed, test_of[tree, split] * _WORDS, _WORDS)
        vectors.store(inside, old, held ^ moved)
        vectors.store(inside, (split + 1) * _WORDS, moved)


@helper
def _number_leaves(inside: Any, digits: Any, leaves: Any) -> None:
    """Set `leaves` to each point's leaf, by way of a row of `digits` for each of its bits."""
    for bit in range(_LEAF_BITS):
        having = vectors.full(unsigned(0), _WORDS)
        for leaf in range(MOST_LEAVES):
            if leaf >> bit & 1:
                having = having | vectors.load(inside, leaf * _WORDS, _WORDS)
        vectors.store(digits, bit * _WORDS, having)
    for word in range(_WORDS):
        numbers = vectors.full(np.uint8(0), 64)
        for bit in range(_LEAF_BITS):
            has_bit = vectors.from_bits(digits[bit * _WORDS + word])
            numbers = numbers | vectors.where(has_bit, vectors.full(np.uint8(1 << bit), 64), 0)
        vectors.store(leaves, 64 * word, numbers)


@kernel
def sum_votes(
    features: U8x2, tests: U16, parent: U8x2, test_of: I32x2, value: F32x2, scores: F32x2
) -> None:
    """Set row k of K `scores` to each point's sum of the `value` of trees k, k + K and so on.

    Every point starts in leaf 0. A tree's split s moves those in leaf `parent` that pass its test
    to leaf s + 1. A test is a feature times 256 plus a threshold, which the feature must be above.
    `value` has `MOST_LEAVES` columns.
    """
    passed = aligned(len(tests) * _WORDS, np.uint64)
    inside = aligned(MOST_LEAVES * _WORDS, np.uint64)
    digits, total = aligned(_LEAF_BITS * _WORDS, np.uint64), aligned(_POINTS, np.float32)
    values, leaves = aligned(_POINTS, np.uint8), aligned(_POINTS, np.uint8)
    for start in range(0, features.shape[1], _POINTS):
        count = min(_POINTS, features.shape[1] - start)
        _try_tests(features, start, count, tests, values, passed)
        for row in range(len(scores)):
            for i in range(_POINTS):
                total[i] = 0
            for tree in range(row, len(parent), len(scores)):
                _walk(parent, test_of, unsigned(tree), passed, inside)
                _number_leaves(inside, digits, leaves)
                for i in range(0, _POINTS, 64):
                    places = vectors.cast(vectors.load(leaves, i, 64), np.int32)
                    votes = vectors.look_up(value, tree * MOST_LEAVES, places)
                    vectors.store(total, i, vectors.load(total, i, 64) + votes)
            copy(total, scores[row, start:], count)


@helper
def _padded(chances: Any) -> Any:
    """A row's last vector runs on into the next row, so the last row needs room after it."""
    rows = np.zeros(chances.size + _LANES, np.float32)
    copy(chances.reshape(-1), rows, chances.size)
    return rows


@helper
def _add_up(rows: Any, width: int, members: Any, count: int, total: Any) -> None:
    """Set `total` to the sum of some rows."""
    for column in range(0, width, _LANES):
        part = vectors.full(np.float32(0), _LANES)
        for rank in range(count):
            part = part + vectors.load(rows, members[rank] * width + column, _LANES)
        vectors.store(total, column, part)


@kernel
def best_in_block(chances: F32x2, starts: I32x2, stops: I32x2, best: I32) -> None:
    """The column of `chances` with the largest sum over the block about each cell."""
    rows, width = _padded(chances), chances.shape[1]
    total, members = np.empty(width + _LANES, np.float32), np.empty(MEMBERS, np.int32)
    for cell in range(len(best)):
        _add_up(rows, width, members, list_members(starts, stops, cell, members), total)
        winner, most = 0, total[0]
        for column in range(width):
            winner, most = column if total[column] > most else winner, max(most, total[column])
        best[cell] = winner


@kernel
def sum_in_block(chances: F32x2, starts: I32x2, stops: I32x2, sums: F32x2) -> None:
    """The sums that `best_in_block` chooses among."""
    rows, width = _padded(chances), chances.shape[1]
    total, members = np.empty(width + _LANES, np.float32), np.empty(MEMBERS, np.int32)
    for cell in range(len(sums)):
        _add_up(rows, width, members, list_members(starts, stops, cell, members), total)
        for column in range(width):
            sums[cell, column] = total[column]
