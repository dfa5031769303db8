"""Kernels that sum over points: range bins, class counts, channel moments and instances."""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F64, I32, U8, U16, F64x2, I64x2, Records, StridedF32
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

#: Sums are kept in this many lanes and added up in a fixed order, so that they vectorise and
#: still come out the same on every CPU.
_LANES = CHUNK // 4


@helper
def _find_bins(distance: Any, count: int, edges: Any, bins: Any) -> None:
    for i in range(count):
        bins[i] = 0
    for number in range(1, len(edges)):
        edge = edges[number]
        for i in range(count):
            bins[i] += distance[i] >= edge


@helper
def _add_moments(values: Any, count: int, lanes: Any, channel: int) -> None:
    sums, squares = unsigned(2 * channel * _LANES), unsigned((2 * channel + 1) * _LANES)
    for i in range(count, CHUNK):
        values[i] = 0.0
    for lane in range(_LANES):
        a, b = values[lane], values[lane + _LANES]
        c, d = values[lane + 2 * _LANES], values[lane + 3 * _LANES]
        lanes[sums + unsigned(lane)] += (a + b) + (c + d)
        lanes[squares + unsigned(lane)] += (a * a + b * b) + (c * c + d * d)


@kernel
def range_bins(points: Records, edges: F64, bins: U8) -> None:
    """Each point's bin of range. A point that is not finite falls in the first."""
    x, y, z, fourth = new_chunk(np.float64)
    distance = np.empty(CHUNK)
    found = np.empty(CHUNK, np.int32)
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            length = np.sqrt(x[i] * x[i] + y[i] * y[i] + z[i] * z[i])
            distance[i] = length if is_valid(x[i], y[i], z[i], False) else 0.0
        _find_bins(distance, count, edges, found)
        for i in range(count):
            bins[unsigned(start + i)] = found[i]


@kernel
def sum_points(
    points: Records, labels: U16, intensity: StridedF32, scan: bool, viewpoint: F64,
    centre: F64, edges: F64, counts: I64x2, moments: F64x2, valid: U8,
) -> None:  # fmt: skip
    """Add valid points to `counts` [bin, class], and mark them in `valid`.

    `moments` has a row each for range, x, y, z and intensity, to which this adds the number of
    values, their sum and their sum of squares. Coordinates are taken from `centre`.
    """
    x, y, z, brightness = new_chunk(np.float64)
    distance = np.empty(CHUNK)
    # In a scan file's float32 records, intensity is the fourth value and comes with x, y and z.
    four_floats = points.shape[1] == 4 and points.itemsize == 4
    in_records = four_floats and intensity.ctypes.data == points.ctypes.data + 12
    bins, cells, ok = (
        np.empty(CHUNK, np.int32),
        np.empty(CHUNK, np.uint32),
        np.empty(CHUNK, np.uint8),
    )
    lanes = np.zeros(10 * _LANES)
    classes, size = counts.shape[1], counts.size
    # Four copies of each count take turns, so no addition waits. The last is for invalid points.
    copies = np.zeros(4 * (size + 1), np.int32)
    from_x, from_y, from_z = viewpoint[0], viewpoint[1], viewpoint[2]
    centre_x, centre_y, centre_z = centre[0], centre[1], centre[2]
    valid_count = with_intensity = 0
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, brightness)
        for i in range(count):
            good = is_valid(x[i], y[i], z[i], scan)
            a, b, c = x[i] - from_x, y[i] - from_y, z[i] - from_z
            length = np.sqrt(a * a + b * b + c * c)
            distance[i] = length if good else 0.0
            x[i] = x[i] - centre_x if good else 0.0
            y[i] = y[i] - centre_y if good else 0.0
            z[i] = z[i] - centre_z if good else 0.0
            ok[i] = good
            valid_count += good
        _add_moments(distance, count, lanes, 0)
        _add_moments(x, count, lanes, 1)
        _add_moments(y, count, lanes, 2)
        _add_moments(z, count, lanes, 3)
        if len(intensity):
            if not in_records:
                for i in range(count):
                    brightness[i] = intensity[unsigned(start + i)]
            for i in range(count):
                good = (ok[i] != 0) & (abs(brightness[i]) < np.inf)
                brightness[i] = brightness[i] if good else 0.0
                with_intensity += good
            _add_moments(brightness, count, lanes, 4)

        _find_bins(distance, count, edges, bins)
        chunk_labels, chunk_valid = labels[start : start + count], valid[start : start + count]
        for i in range(count):
            cell = bins[i] * classes + chunk_labels[i]
            cells[i] = 4 * (cell if ok[i] else size) + (i & 3)
            chunk_valid[i] = ok[i]
        for i in range(count):
            copies[cells[i]] += 1

    flat = counts.reshape(-1)
    for cell in range(4 * size):
        flat[cell >> 2] += copies[cell]
    for channel in range(5):
        moments[channel, 0] += valid_count if channel < 4 else with_intensity
        for lane in range(_LANES):
            moments[channel, 1] += lanes[2 * channel * _LANES + lane]
            moments[channel, 2] += lanes[(2 * channel + 1) * _LANES + lane]


@kernel
def instance_runs(instance: I32, raw: I32, labels: U16, valid: U8) -> I64x2:
    """Three rows, for runs of valid labelled points of one instance: key, class and length.

    A key is the raw label times 2³² plus the instance id.
    """
    members = 0
    for i in range(len(instance)):
        members += instance[i] > 0
    runs = np.empty((3, members), np.int64)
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
