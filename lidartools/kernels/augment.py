"""Kernels of `augment`: moving points, and choosing them."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lidartools.kernels.arrays import F32, F64, I64, U16, Bool, F64x2, Records
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

I16 = Annotated[NDArray[np.int16], "i2[::1]"]
#: `shake` draws from a table of this many quantiles.
QUANTILES = 2**12


@helper
def _random_bits(key: int, position: int) -> Any:
    """SplitMix64's output at a position. It has no state to carry, so loops over it vectorise."""
    bits = unsigned(key) + unsigned(position) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return bits ^ (bits >> unsigned(31))


@helper
def _is_return(x: Any, y: Any, z: Any, nearest: Any) -> Any:
    squared = x * x + y * y + z * z
    return (squared > nearest) & (squared < np.float32(np.inf))


@helper
def _join_axes(x: Any, y: Any, z: Any, start: int, count: int, out: Any) -> None:
    flat = out[start : start + count].reshape(-1)
    for i in range(count):
        flat[unsigned(3 * i)], flat[unsigned(3 * i + 1)] = x[i], y[i]
        flat[unsigned(3 * i + 2)] = z[i]


@kernel
def move(points: Records, matrix: F64x2, centre: F64, scan: bool, out: Records) -> None:
    """A linear map about a centre, in float64. Invalid points stay as they are."""
    x, y, z, fourth = new_chunk(points.dtype)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[0], matrix[1], matrix[2]
    cx, cy, cz = centre
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            valid = is_valid(x[i], y[i], z[i], scan)
            p, q, r = x[i] - cx, y[i] - cy, z[i] - cz
            x[i] = xx * p + xy * q + xz * r + cx if valid else x[i]
            y[i] = yx * p + yy * q + yz * r + cy if valid else y[i]
            z[i] = zx * p + zy * q + zz * r + cz if valid else z[i]
        _join_axes(x, y, z, start, count, out)


@kernel
def shake(
    points: Records, quantiles: F32, spread: F64, shift: F64, key: int, scan: bool, out: Records
) -> None:
    """Add to each valid point `shift`, and on each axis a random quantile times `spread`."""
    x, y, z, fourth = new_chunk(points.dtype)
    noise_x, noise_y, noise_z, _ = new_chunk(np.float32)
    bits, last = np.empty(CHUNK, np.uint64), unsigned(QUANTILES - 1)
    (spread_x, spread_y, spread_z), (shift_x, shift_y, shift_z) = spread, shift
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            bits[i] = _random_bits(key, start + i)
        for i in range(count):
            noise_x[i] = quantiles[bits[i] & last]
            noise_y[i] = quantiles[(bits[i] >> unsigned(20)) & last]
            noise_z[i] = quantiles[(bits[i] >> unsigned(40)) & last]
        for i in range(count):
            valid = is_valid(x[i], y[i], z[i], scan)
            x[i] = x[i] + shift_x + spread_x * noise_x[i] if valid else x[i]
            y[i] = y[i] + shift_y + spread_y * noise_y[i] if valid else y[i]
            z[i] = z[i] + shift_z + spread_z * noise_z[i] if valid else z[i]
        _join_axes(x, y, z, start, count, out)


@kernel
def draw_mask(key: int, share: float, chosen: Bool) -> None:
    """Choose each position with a chance of `share`."""
    below = unsigned(share * 2.0**53)
    for i in range(len(chosen)):
        chosen[i] = _random_bits(key, i) >> unsigned(11) < below


@kernel
def in_half_turn(points: Records, towards_x: float, towards_y: float, inside: Bool) -> None:
    """Which returns lie within 90 degrees of a direction, seen from above."""
    x, y, z, fourth = new_chunk(points.dtype)
    for start in range(0, len(points), CHUNK):
        count, chunk = min(CHUNK, len(points) - start), inside[start:]
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            ahead = x[i] * towards_x + y[i] * towards_y > 0
            chunk[i] = ahead & is_valid(x[i], y[i], z[i], True)


@kernel
def in_odd_bands(points: Records, slopes: F32, inside: Bool) -> None:
    """Which returns lie below an odd number of the cones whose slopes are given."""
    x, y, z, fourth = new_chunk(points.dtype)
    # Squares that keep their sign compare as the slopes do, and need no root.
    squared = np.empty(CHUNK, np.float32)
    for start in range(0, len(points), CHUNK):
        count, chunk = min(CHUNK, len(points) - start), inside[start:]
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            own = z[i] * abs(z[i]) / (x[i] * x[i] + y[i] * y[i])
            squared[i] = own if is_valid(x[i], y[i], z[i], True) else np.float32(np.inf)
            chunk[i] = False
        for slope in slopes:
            border = slope * abs(slope)
            for i in range(count):
                chunk[i] ^= squared[i] <= border


@kernel
def find_returns(points: Records, blind: float, returned: Bool) -> None:
    """Which points are finite, and further from the sensor than `blind`."""
    x, y, z, fourth = new_chunk(points.dtype)
    nearest = np.float32(blind * blind)
    for start in range(0, len(points), CHUNK):
        count, chunk = min(CHUNK, len(points) - start), returned[start:]
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            chunk[i] = _is_return(x[i], y[i], z[i], nearest)


@kernel
def number_turns(points: Records, blind: float, turn: I16) -> int:
    """Number the beams of a scan listed beam by beam, each anticlockwise from straight ahead.

    Returns how many there are. Points that are no returns get -1.
    """
    x, y, z, fourth = new_chunk(points.dtype)
    nearest, number, has_gone_round = np.float32(blind * blind), 0, False
    # A beam must be well to the right first, so that jitter across the seam starts no turn.
    right, ahead = np.empty(CHUNK, np.bool_), np.empty(CHUNK, np.bool_)
    for start in range(0, len(points), CHUNK):
        count, chunk = min(CHUNK, len(points) - start), turn[start:]
        split_axes(points, start, count, x, y, z, fourth)
        any_right = any_ahead = False
        for i in range(count):
            returned = _is_return(x[i], y[i], z[i], nearest)
            right[i] = returned & (y[i] < 0) & (x[i] < np.float32(-3) * y[i])
            ahead[i] = returned & (y[i] >= 0) & (x[i] > 0)
            any_right, any_ahead = any_right | right[i], any_ahead | ahead[i]
            chunk[i] = np.int16(number) if returned else np.int16(-1)
        if not (any_ahead and (has_gone_round or any_right)):
            has_gone_round |= any_right
            continue
        for i in range(count):
            if ahead[i] and has_gone_round:
                number, has_gone_round = number + 1, False
            has_gone_round |= right[i]
            chunk[i] = number if chunk[i] >= 0 else chunk[i]
    return number + 1


@kernel
def renumber_beams(beam: I16, numbers: I16, halved: bool, out: I16) -> None:
    """Each point's entry of `numbers`, or -1 for one of no beam.

    If `halved`, every second point of each beam gets -1 too.
    """
    for i in range(len(beam)):
        out[i] = numbers[unsigned(beam[i])] if beam[i] >= 0 else -1
    if halved:
        is_second = np.zeros(len(numbers), np.bool_)
        for i in range(len(beam)):
            if out[i] >= 0:
                own = unsigned(beam[i])
                out[i] = -1 if is_second[own] else out[i]
                is_second[own] ^= True


@kernel
def rows_of_classes(label: U16, wanted: Bool, rows: I64) -> int:
    """The points of the `wanted` classes, into the start of `rows`. Returns how many there are."""
    count = unsigned(0)
    for i in range(len(label)):
        if wanted[label[i]]:
            rows[count] = i
            count += unsigned(1)
    return int(count)
