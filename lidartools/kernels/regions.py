"""Kernels for connected regions of grid cells. A cell's key is a row of (kind, x, y, z)."""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import I64, Bool, I64x2
from lidartools.kernels.chunks import slot_of, unsigned
from lidartools.kernels.jit import helper, kernel


@helper
def _empty_table(rows: int) -> tuple[Any, int]:
    """Slots that each hold a row's number or -1, and the shift that `slot_of` takes for them."""
    bits = 4
    while 1 << bits < 2 * rows:
        bits += 1
    return np.full(1 << bits, -1, np.int32), 64 - bits


@helper
def _slot(slots: Any, shift: int, keys: Any, kind: int, x: int, y: int, z: int) -> Any:
    """The slot that holds a row with this key, or the empty one where it would go."""
    slot = slot_of(x * 0x1F123BB5 + kind, y * 0x2545F491 + z, shift)
    while slots[slot] >= 0:
        row = slots[slot]
        if keys[row, 1] == x and keys[row, 2] == y and keys[row, 3] == z and keys[row, 0] == kind:
            break
        slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
    return slot


@helper
def _root(parents: Any, member: int) -> Any:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@helper
def _unite(parents: Any, one: int, another: int) -> None:
    one, another = _root(parents, one), _root(parents, another)
    parents[max(one, another)] = min(one, another)


@helper
def _number_sets(parents: Any) -> Any:
    """Each member's set, numbered by its first member, which is always its root."""
    numbers = np.empty(len(parents), np.int64)
    count = 0
    for member in range(len(parents)):
        if parents[member] == member:
            numbers[member] = count
            count += 1
        else:
            numbers[member] = numbers[parents[member]]
    return numbers


@kernel
def number_cells(keys: I64x2) -> I64:
    """For each row, the number of its key, counted by first appearance."""
    slots, shift = _empty_table(len(keys))
    firsts = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        slot = _slot(slots, shift, keys, keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3])
        if slots[slot] < 0:
            slots[slot] = row
        firsts[row] = slots[slot]
    return _number_sets(firsts)


@kernel
def connect_cells(keys: I64x2, flagged: Bool, beside_flagged: Bool) -> I64:
    """Each distinct cell's region: cells of one kind that touch, even at a corner, share one.

    It sets `beside_flagged` for the cells that touch a flagged cell of their kind.
    """
    slots, shift = _empty_table(len(keys))
    parents = np.arange(len(keys))
    for cell in range(len(keys)):
        kind, x, y, z = keys[cell, 0], keys[cell, 1], keys[cell, 2], keys[cell, 3]
        slots[_slot(slots, shift, keys, kind, x, y, z)] = cell
    for cell in range(len(keys)):
        kind, x, y, z = keys[cell, 0], keys[cell, 1], keys[cell, 2], keys[cell, 3]
        # Of the 27 steps, the first 13 meet every pair of neighbours once.
        for step in range(13):
            dx, dy, dz = step // 9 - 1, step // 3 % 3 - 1, step % 3 - 1
            other = slots[_slot(slots, shift, keys, kind, x + dx, y + dy, z + dz)]
            if other >= 0:
                _unite(parents, cell, np.int64(other))  # type: ignore[arg-type]
                beside_flagged[cell] |= flagged[other]
                beside_flagged[other] |= flagged[cell]
    return _number_sets(parents)


@kernel
def connect_pairs(first: I64, second: I64, count: int) -> I64:
    """The set of each of `count` members, where each pair is in one set."""
    parents = np.arange(count)
    for pair in range(len(first)):
        _unite(parents, first[pair], second[pair])
    return _number_sets(parents)


@kernel
def combine_rows(rows: I64x2, owners: I64, summed: int, into: I64x2) -> None:
    """Add the first `summed` values of each row to its owner's, and keep the least of the rest."""
    for row in range(len(rows)):
        owner = owners[row]
        for column in range(summed):
            into[owner, column] += rows[row, column]
        for column in range(summed, rows.shape[1]):
            into[owner, column] = min(into[owner, column], rows[row, column])
