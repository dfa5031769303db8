"""Voxel kernels: a hash table of cells, with each cell's class counts in a short list.

A cell's index has 42 bits on each axis, packed into two words. The table is three arrays:

- `slots`: open addressing, holding voxel number + 1;
- `cells`: per voxel, its two key words;
- `entries`: (class, count, next entry). Entry v is voxel v's first class. Further classes take
  entries from the end of the array backwards, so `next` is negative, or 0 for none.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, I32, I64, U16, F64x2, I32x2, I64x2, Records
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, slot_of, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

REACH = 2**41
SHARE_UNIT = 2**28
_BITS = 21
_MASK = (1 << _BITS) - 1
_NO_CELL = -1


@helper
def _pack(x: Any, y: Any, z: Any) -> Any:
    return (x & _MASK) << 2 * _BITS | (y & _MASK) << _BITS | (z & _MASK)


@helper
def _unpack(low: int, high: int, axis: int) -> Any:
    shift = (2 - axis) * _BITS
    return ((high >> shift & _MASK) << _BITS | (low >> shift & _MASK)) - REACH


@helper
def _add_to_list(entries: Any, entry: int, label: int, count: int, further: int) -> int:
    """Add to a class in a voxel's list. Returns how many further entries are now in use."""
    while entries[entry, 0] != label:
        if entries[entry, 2] == 0:
            further += 1
            entries[entry, 2] = -further
            entries[-further, 0], entries[-further, 1], entries[-further, 2] = label, 0, 0
        entry = entries[entry, 2]
    entries[entry, 1] += count
    return further


@kernel
def add_points(
    points: Records, labels: U16, size: F64, scan: bool, first: int,
    slots: I32, cells: I64x2, entries: I32x2, used: I64, voxel_of: I32,
) -> int:  # fmt: skip
    """Add points from `first` on. Returns where it stopped for want of room, or -1 if a point
    is beyond reach. `used` holds the numbers of voxels and of further entries. `labels`
    and `voxel_of` may be empty.
    """
    x, y, z, fourth = new_chunk(np.float64)
    keys, lists = cells.reshape(-1), entries.reshape(-1)
    low, high = np.zeros(CHUNK + 1, np.int64), np.zeros(CHUNK + 1, np.int64)
    chunk_labels = np.zeros(CHUNK + 1, np.uint16)
    changed, starts = np.empty(CHUNK, np.uint8), np.empty(CHUNK + 1, np.uint32)
    run_of, run_slot = np.empty(CHUNK, np.uint32), np.empty(CHUNK + 1, np.uint64)
    run_voxel = np.empty(CHUNK + 1, np.int32)
    size_x, size_y, size_z = size[0], size[1], size[2]
    voxels, further = used[0], used[1]
    mask = unsigned(len(slots) - 1)
    shift = 64
    while 1 << (64 - shift) < len(slots):
        shift -= 1

    for start in range(first, len(points), CHUNK):
        if voxels + further + CHUNK > len(entries):
            used[0], used[1] = voxels, further
            return start
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        beyond = False
        for i in range(count):
            a, b, c = np.floor(x[i] / size_x), np.floor(y[i] / size_y), np.floor(z[i] / size_z)
            valid = is_valid(x[i], y[i], z[i], scan)
            near = (abs(a) < REACH) & (abs(b) < REACH) & (abs(c) < REACH)
            beyond |= valid & (not near)
            ix, iy, iz = np.int64(a) + REACH, np.int64(b) + REACH, np.int64(c) + REACH
            low[i + 1] = _pack(ix, iy, iz) if valid & near else _NO_CELL
            high[i + 1] = _pack(ix >> _BITS, iy >> _BITS, iz >> _BITS) if valid & near else 0
        if beyond:
            return -1
        if len(labels):
            for i in range(count):
                chunk_labels[i + 1] = labels[unsigned(start + i)]

        # Neighbours in a scan mostly share cell and class, so the table sees only runs.
        for i in range(count):
            changed[i] = (
                (low[i + 1] != low[i]) | (high[i + 1] != high[i])
                | (chunk_labels[i + 1] != chunk_labels[i])
            )  # fmt: skip
        changed[0] = 1
        runs = 0
        for i in range(count):
            starts[unsigned(runs)] = i + 1
            runs += changed[i]
            run_of[i] = runs - 1
        starts[runs] = count + 1

        # Touching every run's slot first lets the cache misses overlap.
        for run in range(runs):
            run_slot[run] = slot_of(low[starts[run]], high[starts[run]], shift)
            run_voxel[run] = slots[run_slot[run]]
        for run in range(runs):
            head = starts[run]
            key_low, key_high, label = low[head], high[head], chunk_labels[head]
            if key_low == _NO_CELL:
                run_voxel[run] = -1
                continue
            length = starts[run + 1] - head
            slot = run_slot[run]
            voxel = slots[slot] - 1
            while voxel >= 0 and (keys[unsigned(2 * voxel)] != key_low) | (
                keys[unsigned(2 * voxel + 1)] != key_high
            ):
                slot = (slot + unsigned(1)) & mask
                voxel = slots[slot] - 1
            if voxel < 0:
                voxel = voxels
                voxels += 1
                slots[slot] = voxels
                keys[unsigned(2 * voxel)], keys[unsigned(2 * voxel + 1)] = key_low, key_high
                lists[unsigned(3 * voxel)], lists[unsigned(3 * voxel + 1)] = label, length
                lists[unsigned(3 * voxel + 2)] = 0
            elif lists[unsigned(3 * voxel)] == label:
                lists[unsigned(3 * voxel + 1)] += length
            else:
                further = _add_to_list(entries, voxel, label, length, further)
            run_voxel[run] = voxel

        if len(voxel_of):
            for i in range(count):
                voxel_of[unsigned(start + i)] = run_voxel[run_of[i]]
    used[0], used[1] = voxels, further
    return len(points)


@kernel
def fill_slots(cells: I64x2, slots: I32) -> None:
    """Enter existing cells into a new, empty table."""
    shift = 64
    while 1 << (64 - shift) < len(slots):
        shift -= 1
    for voxel in range(len(cells)):
        slot = slot_of(cells[voxel, 0], cells[voxel, 1], shift)
        while slots[slot]:
            slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
        slots[slot] = voxel + 1


@kernel
def read_classes(
    cells: I64x2, entries: I32x2, index: I64x2, count: I32, majority: U16,
    pair_voxel: I32, pair_class: U16, pair_count: I32,
) -> None:  # fmt: skip
    """Each voxel's index, count and majority class, and the (voxel, class, count) triples."""
    keys, flat = cells.reshape(-1), index.reshape(-1)
    for voxel in range(len(cells)):
        low, high = keys[2 * voxel], keys[2 * voxel + 1]
        flat[3 * voxel] = _unpack(low, high, 0)
        flat[3 * voxel + 1] = _unpack(low, high, 1)
        flat[3 * voxel + 2] = _unpack(low, high, 2)
    pair = unsigned(0)
    for voxel in range(len(cells)):
        best, total, entry = entries[voxel, 0], entries[voxel, 1], entries[voxel, 2]
        pair_voxel[pair], pair_class[pair], pair_count[pair] = voxel, best, total
        pair += unsigned(1)
        most = total if best else 0
        while entry:
            label, points = entries[entry, 0], entries[entry, 1]
            pair_voxel[pair], pair_class[pair], pair_count[pair] = voxel, label, points
            pair += unsigned(1)
            total += points
            if label and (points > most or (points == most and label < best)):
                best, most = label, points
            entry = entries[entry, 2]
        count[voxel], majority[voxel] = total, best


@kernel
def add_to_sums(points: Records, voxel_of: I32, sums: F64x2) -> None:
    """Add each point's first three values to its voxel's."""
    flat, values, width = sums.reshape(-1), points.reshape(-1), unsigned(points.shape[1])
    # Neighbours share a voxel, so four distant stretches take turns and no addition waits.
    quarter = (len(points) + 3) // 4
    for step in range(quarter):
        for turn in range(4):
            i = unsigned(step + turn * quarter)
            if i < unsigned(len(points)) and voxel_of[i] >= 0:
                first = unsigned(3 * voxel_of[i])
                flat[first] += values[i * width]
                flat[first + unsigned(1)] += values[i * width + unsigned(1)]
                flat[first + unsigned(2)] += values[i * width + unsigned(2)]


@kernel
def divide_sums(centroid: Records, sums: F64x2, count: I32) -> None:
    out, flat = centroid.reshape(-1), sums.reshape(-1)
    for voxel in range(len(count)):
        points = np.float64(count[voxel])
        out[3 * voxel] = flat[3 * voxel] / points
        out[3 * voxel + 1] = flat[3 * voxel + 1] / points
        out[3 * voxel + 2] = flat[3 * voxel + 2] / points


@kernel
def sum_shares(
    index: I64x2, pair_voxel: I32, pair_class: U16, pair_count: I32,
    size: float, viewpoint: F64, edges: F64, shares: I64, by_range: I64,
) -> None:  # fmt: skip
    """Add each labelled voxel's class shares, in units of 2⁻²⁸, and count it in its range bin."""
    labelled = np.zeros(len(index), np.int32)
    for pair in range(len(pair_voxel)):
        labelled[unsigned(pair_voxel[pair])] += pair_count[pair] if pair_class[pair] else 0
    for pair in range(len(pair_voxel)):
        if pair_class[pair]:
            share = pair_count[pair] / labelled[unsigned(pair_voxel[pair])]
            shares[pair_class[pair]] += np.int64(share * SHARE_UNIT + 0.5)
    distance = np.empty(len(index))
    flat = index.reshape(-1)
    from_x, from_y, from_z = viewpoint[0], viewpoint[1], viewpoint[2]
    for voxel in range(len(index)):
        x = (flat[3 * voxel] + 0.5) * size - from_x
        y = (flat[3 * voxel + 1] + 0.5) * size - from_y
        z = (flat[3 * voxel + 2] + 0.5) * size - from_z
        distance[voxel] = np.sqrt(x * x + y * y + z * z) if labelled[voxel] else -1.0
    for number in range(len(edges)):
        edge, further = edges[number], 0
        for voxel in range(len(index)):
            further += distance[voxel] >= edge
        by_range[number] += further
        if number:
            by_range[number - 1] -= further
