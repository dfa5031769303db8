"""Kernels over labels: lookup, confusion matrices and counts of keys."""

import numpy as np

from lidartools.kernels.arrays import I32, I64, U8, U16, U32, I64x2
from lidartools.kernels.chunks import CHUNK, slot_of, unsigned
from lidartools.kernels.jit import kernel


@kernel
def look_up(ids: I32, lowest: int, table: U16, classes: U16) -> int:
    """Write `table[id - lowest]`, or the last entry if out of range. Returns the largest."""
    last, offset = np.uint32(len(table) - 1), np.int32(lowest)
    places = np.empty(CHUNK, np.uint32)
    largest = np.uint16(0)
    for start in range(0, len(ids), CHUNK):
        chunk, out = ids[start : start + CHUNK], classes[start : start + CHUNK]
        for i in range(len(chunk)):
            places[i] = min(np.uint32(chunk[i] - offset), last)
        for i in range(len(chunk)):
            out[i] = table[places[i]]
        for i in range(len(chunk)):
            largest = max(largest, out[i])
    return largest  # type: ignore[return-value]


@kernel
def count_confusion(truth: U16, predicted: U16, bins: U8, side: int, matrix: I64) -> None:
    """Add pairs to flat [bin, truth, predicted] matrices. `bins` is empty for a single matrix."""
    size = len(matrix)
    # Neighbours mostly hit one cell. Four copies of a small matrix keep each addition from
    # waiting for the one before.
    stride = size + 5 if size <= 1 << 14 else 0
    copies = np.zeros(3 * stride + size, np.int32)
    offsets = np.empty(CHUNK, np.int32)
    for i in range(CHUNK):
        offsets[i] = (i & 3) * stride
    cells = np.empty(CHUNK, np.uint32)
    for start in range(0, len(truth), CHUNK):
        rows, columns = truth[start : start + CHUNK], predicted[start : start + CHUNK]
        count = len(rows)
        for i in range(count):
            cells[i] = np.int32(rows[i]) * np.int32(side) + np.int32(columns[i]) + offsets[i]
        if len(bins):
            planes = bins[start : start + CHUNK]
            for i in range(count):
                cells[i] += np.int32(planes[i]) * np.int32(side * side)
        for i in range(count):
            copies[cells[i]] += 1
    for copy in range(4 if stride else 1):
        for cell in range(size):
            matrix[cell] += copies[unsigned(copy * stride + cell)]


@kernel
def count_packed(
    truth: U32, true_classes: U16, predicted: U32, predicted_classes: U16, bins: U8, side: int,
    matrix: I64,
) -> bool:  # fmt: skip
    """`count_confusion` of the classes of each word's low half, in one pass, for a side under 256.

    If an id has no class, which is 65,535 in its table, it adds nothing and returns False.
    """
    cells, width = unsigned(side * side), unsigned(side)
    # After each matrix comes one cell for unknown ids, and each cell has four copies.
    copies = np.zeros(4 * (len(matrix) + len(matrix) // (side * side)), np.int32)
    true_ids, predicted_ids = truth.view(np.uint16), predicted.view(np.uint16)
    for i in range(len(truth)):
        row, column = (
            true_classes[true_ids[unsigned(2 * i)]],
            predicted_classes[predicted_ids[unsigned(2 * i)]],
        )
        cell = min(row * width + column, cells)
        if len(bins):
            cell += bins[i] * (cells + unsigned(1))
        copies[unsigned(4) * cell + unsigned(i & 3)] += 1
    for unknown in range(4 * side * side, len(copies), 4 * (side * side + 1)):
        if copies[unknown] | copies[unknown + 1] | copies[unknown + 2] | copies[unknown + 3]:
            return False
    for place in range(len(matrix)):
        first = 4 * (place + place // (side * side))
        matrix[place] += copies[first] + copies[first + 1] + copies[first + 2] + copies[first + 3]
    return True


@kernel
def count_pairs(first: I64, second: I64, weights: I64) -> I64x2:
    """Rows of (first, second, summed weight) for each distinct pair, by first appearance."""
    runs = 1
    for i in range(1, len(first)):
        runs += (first[i] != first[i - 1]) | (second[i] != second[i - 1])
    bits = 4
    while 1 << bits < 2 * runs:
        bits += 1
    slots = np.zeros(1 << bits, np.int32)
    pairs = np.empty((runs, 3), np.int64)
    used = 0
    row = -1
    for i in range(len(first)):
        if row < 0 or pairs[row, 0] != first[i] or pairs[row, 1] != second[i]:
            slot = slot_of(first[i], second[i], 64 - bits)
            row = slots[slot] - 1
            while row >= 0 and (pairs[row, 0] != first[i] or pairs[row, 1] != second[i]):
                slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
                row = slots[slot] - 1
            if row < 0:
                row = used
                used += 1
                slots[slot] = used
                pairs[row, 0], pairs[row, 1], pairs[row, 2] = first[i], second[i], 0
        pairs[row, 2] += weights[i]
    return pairs[:used]
