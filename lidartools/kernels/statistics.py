"""Kernels that sum over points: range bins, class counts, channel moments and instances."""

from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F64, I32, U8, U16, F64x2, I64x2, Records, StridedF32
from lidartools.kernels.chunks import CHUNK, LANES, aligned, are_valid, copy, load_axes
from lidartools.kernels.jit import helper, kernel

#: Each sum is kept in this many parts, which are added up in a fixed order, so that they vectorise
#: and still come out the same on every CPU.
_PARTS = CHUNK // 4
_CHANNELS = 5
#: Four copies of each count take turns, so no addition waits.
_COPY = np.arange(LANES, dtype=np.int32) % 4


@helper
def _doubles(x: Any, y: Any, z: Any) -> Any:
    return vectors.cast(x, np.float64), vectors.cast(y, np.float64), vectors.cast(z, np.float64)


@helper
def _find_bins(distance: Any, edges: Any) -> Any:
    bins = vectors.full(np.int32(0), LANES)
    for number in range(1, len(edges)):
        bins = vectors.where(distance >= edges[number], bins + 1, bins)
    return bins


@helper
def _add_moments(values: Any, parts: Any) -> None:
    """`values` holds a chunk of each channel, and `parts` each one's sum and sum of squares."""
    for channel in range(_CHANNELS):
        for part in range(0, _PARTS, LANES):
            first, sums = channel * CHUNK + part, 2 * channel * _PARTS + part
            a, b = vectors.load(values, first, LANES), vectors.load(values, first + _PARTS, LANES)
            c = vectors.load(values, first + 2 * _PARTS, LANES)
            d = vectors.load(values, first + 3 * _PARTS, LANES)
            _add(parts, sums, (a + b) + (c + d))
            _add(parts, sums + _PARTS, (a * a + b * b) + (c * c + d * d))


@helper
def _add(totals: Any, start: int, more: Any) -> None:
    vectors.store(totals, start, vectors.load(totals, start, LANES) + more)


@kernel
def range_bins(points: Records, edges: F64, bins: U8) -> None:
    """Each point's bin of range. A point that is not finite falls in the first."""
    spare, found = np.empty(4 * LANES, points.dtype), np.empty(CHUNK, np.uint8)
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        for i in range(0, count, LANES):
            x, y, z, _ = load_axes(points, start + i, spare)
            a, b, c = _doubles(x, y, z)
            length = vectors.sqrt(a * a + b * b + c * c)
            distance = vectors.where(are_valid(x, y, z, False), length, 0)
            vectors.store(found, i, vectors.cast(_find_bins(distance, edges), np.uint8))
        copy(found, bins[start:], count)


@kernel
def sum_points(
    points: Records, labels: U16, intensity: StridedF32, scan: bool, viewpoint: F64,
    centre: F64, edges: F64, counts: I64x2, moments: F64x2, valid: U8,
) -> None:  # fmt: skip
    """Add valid points to `counts` [bin, class], and mark them in `valid`.

    `moments` has a row each for range, x, y, z and intensity, to which this adds the number of
    values, their sum and their sum of squares. Coordinates are taken from `centre`.
    """
    # In a scan file's float32 records, intensity is the fourth value and comes with x, y and z.
    four_floats = points.shape[1] == 4 and points.itemsize == 4
    in_records = four_floats and intensity.ctypes.data == points.ctypes.data + 12
    spare, chunk_intensity = np.empty(4 * LANES, points.dtype), np.full(CHUNK, np.nan, points.dtype)
    chunk_labels, chunk_valid = np.zeros(CHUNK, np.uint16), np.empty(CHUNK, np.uint8)
    values, parts = (
        aligned(_CHANNELS * CHUNK, np.float64),
        aligned(2 * _CHANNELS * _PARTS, np.float64),
    )
    classes, size = counts.shape[1], counts.size
    # The last count is of invalid points.
    cells, copies = np.empty(CHUNK, np.uint32), np.zeros(4 * (size + 1), np.int32)
    valid_count = with_intensity = 0
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        copy(labels[start:], chunk_labels, count)
        if len(intensity) and not in_records:
            copy(intensity[start:], chunk_intensity, count)
        for i in range(0, CHUNK, LANES):
            x, y, z, fourth = load_axes(points, start + i, spare)
            brightness = fourth if in_records else vectors.load(chunk_intensity, i, LANES)
            good = are_valid(x, y, z, scan)
            lit = good & (abs(brightness) < np.inf)
            x, y, z = _doubles(x, y, z)
            a, b, c = x - viewpoint[0], y - viewpoint[1], z - viewpoint[2]
            distance = vectors.where(good, vectors.sqrt(a * a + b * b + c * c), 0)
            vectors.store(values, i, distance)
            vectors.store(values, CHUNK + i, vectors.where(good, x - centre[0], 0))
            vectors.store(values, 2 * CHUNK + i, vectors.where(good, y - centre[1], 0))
            vectors.store(values, 3 * CHUNK + i, vectors.where(good, z - centre[2], 0))
            brightness = vectors.cast(vectors.where(lit, brightness, 0), np.float64)
            vectors.store(values, 4 * CHUNK + i, brightness)

            label = vectors.cast(vectors.load(chunk_labels, i, LANES), np.int32)
            cell = vectors.where(good, _find_bins(distance, edges) * classes + label, size)
            vectors.store(cells, i, 4 * cell + vectors.load(_COPY, 0, LANES))
            vectors.store(chunk_valid, i, vectors.cast(good, np.uint8))
            valid_count += vectors.count(good)
            with_intensity += vectors.count(lit)
        _add_moments(values, parts)
        for i in range(count):
            copies[cells[i]] += 1
        copy(chunk_valid, valid[start:], count)

    flat = counts.reshape(-1)
    for place in range(4 * size):
        flat[place >> 2] += copies[place]
    for channel in range(_CHANNELS):
        moments[channel, 0] += valid_count if channel < 4 else with_intensity
        for part in range(_PARTS):
            moments[channel, 1] += parts[2 * channel * _PARTS + part]
            moments[channel, 2] += parts[(2 * channel + 1) * _PARTS + part]


@kernel
def instance_runs(instance: I32, raw: I32, labels: U16, valid: U8) -> I64x2:
    """Three rows, for runs of valid labelled points of one instance: key, class and length.

    A key is the raw label times 2³² plus the instance id.
    """
    runs = np.empty((3, len(instance)), np.int64)
    used = 0
    for start in range(0, len(instance), 32):
        # Most stretches hold no object, and this test of one is a single vector step.
        part = instance[start : start + 32]
        highest = np.int32(0)
        for i in range(len(part)):
            highest = max(highest, part[i])
        if highest == 0:
            continue
        for i in range(start, start + len(part)):
            if instance[i] > 0 and labels[i] and valid[i]:
                key = np.int64(raw[i]) << 32 | instance[i]
                if used == 0 or runs[0, used - 1] != key:
                    runs[0, used], runs[1, used], runs[2, used] = key, labels[i], 0
                    used += 1
                runs[2, used - 1] += 1
    return runs[:, :used].copy()
