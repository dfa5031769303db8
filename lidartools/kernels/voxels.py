"""Voxel kernels: a hash table of cells, with each cell's class counts in a short list.

The table is three arrays:

- `slots`: open addressing. A slot's low bits hold a voxel's number + 1, and the others hold part of
  its hash, which tells most other cells from it without a look at `cells`;
- `cells`: per voxel, its index on each axis;
- `entries`: (class, count, next entry). Entry v is voxel v's first class. Further classes take
  entries from the end of the array backwards, so `next` is negative, or 0 for none.
"""

import math
from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F64, I32, I64, U16, U32, F64x2, I32x2, I64x2, Records
from lidartools.kernels.chunks import CHUNK, LANES, copy, unsigned
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.voxel_runs import (
    END,
    NO_CELL,
    X,
    Y,
    Z,
    find_cells,
    find_runs,
    hash_of,
    spread_runs,
)

SHARE_UNIT = 2**28
#: A slot is fetched this many runs before its turn.
_AHEAD = 16


@helper
def _slot_and_tag(code: Any, slots: Any) -> Any:
    """The code's high bits choose a slot, and its others are kept in the slot's high bits."""
    product = unsigned(code) * unsigned(len(slots))
    return product >> unsigned(32), np.uint32(product)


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


@helper
def _three_of(voxel: int) -> Any:
    """A voxel's places in a flat array with three values for each."""
    return unsigned(3 * voxel), unsigned(3 * voxel + 1), unsigned(3 * voxel + 2)


@kernel
def add_points(
    points: Records, labels: U16, size: F64, scan: bool, first: int,
    slots: U32, cells: I64x2, entries: I32x2, used: I64, voxel_of: I32,
) -> int:  # fmt: skip
    """Add points from `first` on. Returns where it stopped for want of room, or -1 if a point
    is beyond reach. `used` holds the numbers of voxels and of further entries. `labels`
    and `voxel_of` may be empty.
    """
    keys, lists = cells.reshape(-1), entries.reshape(-1)
    spare, found = np.empty(4 * LANES, points.dtype), np.zeros(END, np.int64)
    chunk_labels, chunk_voxels = np.zeros(CHUNK + 1, np.uint16), np.empty(CHUNK + LANES, np.int32)
    heads, codes = np.zeros(CHUNK + _AHEAD, np.uint32), np.zeros(CHUNK + 1, np.uint32)
    run_voxels, inverse = np.empty(CHUNK, np.int32), np.empty(3)
    for axis in range(3):
        inverse[axis] = 1 / size[axis] if math.frexp(size[axis])[0] == 0.5 else 0
    voxels, further = used[0], used[1]
    mask = unsigned(len(slots) - 1)

    for start in range(first, len(points), CHUNK):
        if voxels + further + CHUNK > len(entries):
            used[0], used[1] = voxels, further
            return start
        count = min(CHUNK, len(points) - start)
        if not find_cells(points, start, size, inverse, scan, spare, found, codes):
            return -1
        if len(labels):
            copy(labels[start:], chunk_labels[1:], count)
        runs = find_runs(found, chunk_labels, count, heads)
        for run in range(_AHEAD):
            vectors.prefetch(slots, _slot_and_tag(codes[heads[run]], slots)[0])
        for run in range(runs):
            vectors.prefetch(slots, _slot_and_tag(codes[heads[run + _AHEAD]], slots)[0])
            head = heads[run]
            slot, tag = _slot_and_tag(codes[head], slots)
            x, y, z = found[X + head], found[Y + head], found[Z + head]
            label, length = chunk_labels[1 + head], heads[run + 1] - head
            voxel = -1
            while x != NO_CELL:
                held = slots[slot]
                if held == 0:
                    voxel, voxels = voxels, voxels + 1
                    slots[slot] = tag | unsigned(voxels)
                    a, b, c = _three_of(voxel)
                    keys[a], keys[b], keys[c] = x, y, z
                    lists[a], lists[b], lists[c] = label, length, 0
                    vectors.prefetch(keys, 3 * (voxel + 2 * _AHEAD))
                    vectors.prefetch(lists, 3 * (voxel + 2 * _AHEAD))
                    break
                if held ^ tag <= mask:
                    other: Any = np.int64(held & mask) - 1
                    a, b, c = _three_of(other)
                    if keys[a] == x and keys[b] == y and keys[c] == z:
                        voxel = other
                        if lists[a] == label:
                            lists[b] += length
                        else:
                            further = _add_to_list(entries, voxel, label, length, further)
                        break
                slot = (slot + unsigned(1)) & mask
            run_voxels[run] = voxel
        if len(voxel_of):
            spread_runs(run_voxels, heads, runs, chunk_voxels)
            copy(chunk_voxels, voxel_of[start:], count)
    used[0], used[1] = voxels, further
    return len(points)


@kernel
def fill_slots(cells: I64x2, slots: U32) -> None:
    """Enter existing cells into a new, empty table."""
    mask = unsigned(len(slots) - 1)
    for voxel in range(len(cells)):
        x, y, z = vectors.split(vectors.load(cells, 3 * voxel, 3), 3)
        slot, tag = _slot_and_tag(hash_of(x, y, z)[0], slots)
        while slots[slot]:
            slot = (slot + unsigned(1)) & mask
        slots[slot] = tag | unsigned(voxel + 1)


@kernel
def read_classes(
    entries: I32x2, count: I32, majority: U16, pair_voxel: I32, pair_class: U16, pair_count: I32
) -> None:
    """Each voxel's count and majority class, and the (voxel, class, count) triples."""
    pair = unsigned(0)
    for voxel in range(len(count)):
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
    width = points.shape[1]
    # Neighbours share a voxel, so four distant stretches take turns and no addition waits.
    quarter = (len(points) + 3) // 4
    for step in range(quarter):
        for turn in range(4):
            i = step + turn * quarter
            voxel = voxel_of[unsigned(i)] if i < len(points) else -1
            if voxel >= 0:
                point = vectors.cast(vectors.load(points, i * width, 3), np.float64)
                vectors.store(sums, 3 * voxel, vectors.load(sums, 3 * voxel, 3) + point)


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
