"""Kernels of `augment`: moving points, and choosing them."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lidartools.kernels.arrays import F32, F64, I32, I64, U16, Bool, F64x2, Records
from lidartools.kernels.chunks import (
    CHUNK,
    LANES,
    are_valid,
    is_valid,
    load_axes,
    new_chunk,
    split_axes,
    unsigned,
)
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.vectors import bits, cast, full, store, where

I16 = Annotated[NDArray[np.int16], "i2[::1]"]
#: `shake` draws from a table of this many quantiles.
QUANTILES = 2**12


@helper
def _random_bits(key: int, position: int) -> Any:
    """SplitMix64's output at a position. It has no state to carry, so loops over it vectorise."""
    word = unsigned(key) + unsigned(position) * unsigned(0x9E3779B97F4A7C15)
    word = (word ^ (word >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return word ^ (word >> unsigned(31))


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


@helper
def _store_flags(flags: Any, first: int, mask: Any) -> None:
    """The lanes of a mask, as far as `flags` goes."""
    if first + LANES <= len(flags):
        store(flags, first, cast(mask, np.uint8))
    else:
        for i in range(len(flags) - first):
            flags[first + i] = mask[i]


@kernel
def move(points: Records, matrix: F64x2, centre: F64, scan: bool, out: Records) -> None:
    """A linear map about a centre, in float64. Invalid points stay as they are."""
    new_x, new_y, new_z, spare = new_chunk(points.dtype)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[0], matrix[1], matrix[2]
    cx, cy, cz = centre
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        for i in range(0, count, LANES):
            x, y, z, _ = load_axes(points, start + i, spare)
            valid = are_valid(x, y, z, scan)
            p, q, r = cast(x, np.float64) - cx, cast(y, np.float64) - cy, cast(z, np.float64) - cz
            store(new_x, i, where(valid, cast(xx * p + xy * q + xz * r + cx, points.dtype), x))
            store(new_y, i, where(valid, cast(yx * p + yy * q + yz * r + cy, points.dtype), y))
            store(new_z, i, where(valid, cast(zx * p + zy * q + zz * r + cz, points.dtype), z))
        _join_axes(new_x, new_y, new_z, start, count, out)


@kernel
def shake(
    points: Records, quantiles: F32, spread: F64, shift: F64, key: int, scan: bool, out: Records
) -> None:
    """Add to each valid point `shift`, and on each axis a random quantile times `spread`."""
    x, y, z, fourth = new_chunk(points.dtype)
    noise_x, noise_y, noise_z, _ = new_chunk(np.float32)
    words, last = np.empty(CHUNK, np.uint64), unsigned(QUANTILES - 1)
    (spread_x, spread_y, spread_z), (shift_x, shift_y, shift_z) = spread, shift
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        for i in range(count):
            words[i] = _random_bits(key, start + i)
        for i in range(count):
            noise_x[i] = quantiles[words[i] & last]
            noise_y[i] = quantiles[(words[i] >> unsigned(20)) & last]
            noise_z[i] = quantiles[(words[i] >> unsigned(40)) & last]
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
def displace(points: Records, rows: I64, offsets: F64x2, scan: bool, moved: Bool) -> None:
    """Add a column of `offsets` to each valid point of `rows`, in place, and flag those."""
    for i, row in enumerate(rows):
        moved[i] = is_valid(points[row, 0], points[row, 1], points[row, 2], scan)
        if moved[i]:
            for axis in range(3):
                points[row, axis] += offsets[axis, i]


@kernel
def in_half_turn(points: Records, towards_x: float, towards_y: float, inside: Bool) -> None:
    """Which returns lie within 90 degrees of a direction, seen from above."""
    spare = np.empty(4 * LANES, points.dtype)
    for first in range(0, len(points), LANES):
        x, y, z, _ = load_axes(points, first, spare)
        ahead = x * towards_x + y * towards_y > 0
        _store_flags(inside, first, ahead & are_valid(x, y, z, True))


@kernel
def in_odd_bands(points: Records, slopes: F32, inside: Bool) -> None:
    """Which returns lie below an odd number of the cones whose slopes are given."""
    spare = np.empty(4 * LANES, points.dtype)
    # Squares that keep their sign compare as the slopes do, and need no root.
    borders = slopes * np.abs(slopes)
    for first in range(0, len(points), LANES):
        x, y, z, _ = load_axes(points, first, spare)
        own = z * abs(z) / (x * x + y * y)
        odd = own <= borders[0]
        for i in range(1, len(borders)):
            odd = odd ^ (own <= borders[i])
        _store_flags(inside, first, odd & are_valid(x, y, z, True))


@kernel
def find_returns(points: Records, blind: float, returned: Bool) -> None:
    """Which points are finite, and further from the sensor than `blind`."""
    spare, nearest = np.empty(4 * LANES, points.dtype), np.float32(blind * blind)
    for first in range(0, len(points), LANES):
        x, y, z, _ = load_axes(points, first, spare)
        _store_flags(returned, first, _is_return(x, y, z, nearest))


@kernel
def number_turns(points: Records, blind: float, turn: I16) -> int:
    """Number the beams of a scan listed beam by beam, each anticlockwise from straight ahead.

    Returns how many there are. Points that are no returns get -1.
    """
    spare, nearest = np.empty(4 * LANES, points.dtype), np.float32(blind * blind)
    number, has_gone_round = 0, False
    for first in range(0, len(points), LANES):
        x, y, z, _ = load_axes(points, first, spare)
        count, returned = min(LANES, len(points) - first), _is_return(x, y, z, nearest)
        # A beam must be well to the right first, so that jitter across the seam starts no turn.
        right, ahead = returned & (y < 0) & (x < -3 * y), returned & (y >= 0) & (x > 0)
        reaches_right = has_gone_round or bits(right) != 0
        if count == LANES and not (reaches_right and bits(ahead) != 0):
            has_gone_round = reaches_right
            store(turn, first, where(returned, full(np.int16(number), LANES), -1))
            continue
        for i in range(count):
            if ahead[i] and has_gone_round:
                number, has_gone_round = number + 1, False
            has_gone_round |= right[i]
            turn[first + i] = number if returned[i] else -1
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


@kernel
def raise_ids(ids: I32, by: int) -> None:
    """Add to each id above 0, in place."""
    for i in range(len(ids)):
        ids[i] += by if ids[i] > 0 else 0
