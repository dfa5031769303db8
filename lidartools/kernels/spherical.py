"""Range-image kernels: each point's pixel, the nearest point of each pixel, and the channels."""

import math
from typing import Any

import numpy as np

from lidartools.kernels.arrays import F32, F64, I32, U16, Records, StridedF32
from lidartools.kernels.chunks import CHUNK, is_valid, new_chunk, split_axes, unsigned
from lidartools.kernels.jit import helper, kernel

f4 = np.float32
#: A bound, in radians, on the error of `_arctan2` and of the float32 steps around it.
_ANGLE_ERROR = 2e-6


@helper
def _arctan2(y: Any, x: Any) -> Any:
    """arctan2 to within 1e-6, in float32 and without branches."""
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y))
    t = small / large
    s = t * t
    angle = f4(0.006811792) * s - f4(0.033604218)
    angle = angle * s + f4(0.079623670)
    angle = angle * s - f4(0.132333420)
    angle = angle * s + f4(0.198078156)
    angle = angle * s - f4(0.333173680)
    angle = (angle * s + f4(0.999996112)) * t
    angle = f4(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = f4(math.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@helper
def exact_range(points: Any, i: int) -> Any:
    x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
    return math.sqrt(x * x + y * y + z * z)


@helper
def exact_pitch(points: Any, i: int) -> Any:
    return math.asin(np.float64(points[i, 2]) / (exact_range(points, i) + 1e-8))


@kernel
def find_pixels(
    points: Records, height: int, width: int, up: float, down: float, span: float,
    row: I32, column: I32, depth: F32,
) -> int:  # fmt: skip
    """Each point's pixel, as float64 arithmetic gives it, and its range.

    Angles are in radians. Points above or below the view take its first or last row. Invalid
    points, and those beside a view of less than a full turn, get -1. Returns how many valid
    points lie outside the view.
    """
    x, y, z, fourth = new_chunk(points.dtype)
    yaw, pitch, level, _ = new_chunk(np.float32)
    doubtful = np.zeros(CHUNK, np.uint8)
    # Doubt is rare, so the flags are scanned eight at a time.
    eights = doubtful.view(np.uint64)
    per_yaw, per_pitch = f4(width / span), f4(height / (up - down))
    yaw_margin, pitch_margin = f4(_ANGLE_ERROR * per_yaw), f4(_ANGLE_ERROR * per_pitch)
    middle, top, rows, columns = f4(width / 2), f4(up), f4(height), f4(width)
    full_turn = span >= 2 * math.pi
    outside: Any = 0
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        split_axes(points, start, count, x, y, z, fourth)
        chunk_row, chunk_column = row[start : start + count], column[start : start + count]
        chunk_depth = depth[start : start + count]
        for i in range(count):
            p, q, r = np.float64(x[i]), np.float64(y[i]), np.float64(z[i])
            chunk_depth[i] = math.sqrt(p * p + q * q + r * r)
        # Two short loops overlap their divisions better than one long one.
        for i in range(count):
            yaw[i] = _arctan2(f4(y[i]), f4(x[i]))
        for i in range(count):
            level[i] = np.sqrt(f4(x[i]) * f4(x[i]) + f4(y[i]) * f4(y[i]))
            pitch[i] = _arctan2(f4(z[i]), level[i])
        off = np.int32(0)
        for i in range(count):
            u, v, flat = middle - yaw[i] * per_yaw, (top - pitch[i]) * per_pitch, level[i]
            u_floor, v_floor = np.floor(u), np.floor(v)
            # The fast angles settle a pixel only if their error cannot cross its edge. Every
            # test here is false for NaN, so invalid points go the exact way too.
            sure = (
                (abs(u - u_floor - f4(0.5)) < f4(0.5) - yaw_margin)
                & (abs(v - v_floor - f4(0.5)) < f4(0.5) - pitch_margin)
                & (flat > f4(0.1)) & (flat < f4(1e15)) & (abs(f4(z[i])) < f4(4) * flat)
            )  # fmt: skip
            beside = (u < 0) | (u >= columns)
            doubtful[i] = not sure
            off = np.int32(off + np.int32(sure & (beside | (v < 0) | (v >= rows))))
            chunk_row[i] = np.int32(f4(-1) if beside else min(max(v_floor, f4(0)), rows - f4(1)))
            chunk_column[i] = np.int32(f4(-1) if beside else u_floor)
        outside += off

        for eight in range((count + 7) // 8):
            if eights[eight] == 0:
                continue
            for i in range(8 * eight, min(8 * eight + 8, count)):
                if not doubtful[i]:
                    continue
                chunk_row[i] = chunk_column[i] = -1
                if not is_valid(x[i], y[i], z[i], True):
                    chunk_depth[i] = -1
                    continue
                exact_yaw = math.atan2(np.float64(y[i]), np.float64(x[i]))
                exact_u = 0.5 * (-exact_yaw / (span / 2) + 1.0) * width
                exact_v = (1.0 - (exact_pitch(points, start + i) - down) / (up - down)) * height
                if not (full_turn or 0 <= exact_u <= width):
                    outside += 1
                    continue
                outside += exact_v < 0 or exact_v >= height
                chunk_row[i] = int(min(max(np.floor(exact_v), 0.0), height - 1.0))
                chunk_column[i] = int(min(max(np.floor(exact_u), 0.0), width - 1.0))
    return outside


@kernel
def draw_nearest(
    points: Records, intensity: StridedF32, labels: U16, row: I32, column: I32, depth: F32,
    first: int, width: int,
    image_range: F32, image_index: I32, image_xyz: Records, image_intensity: F32, image_label: U16,
) -> tuple[int, int]:  # fmt: skip
    """Draw each point that is the nearest so far in its pixel. `first` is the block's position.

    Empty pixels hold a range of -1, which as unsigned bits is further than any real range. The
    images end in one spare pixel. Returns how many points have a pixel, and how many pixels
    they newly fill.
    """
    point_bits, pixel_bits = depth.view(np.uint32), image_range.view(np.uint32)
    flat, stride, out = points.reshape(-1), unsigned(points.shape[1]), image_xyz.reshape(-1)
    spare = len(image_range) - 1
    pixels, targets = np.empty(CHUNK, np.uint32), np.empty(CHUNK, np.uint32)
    start = placed = filled = 0
    pixel_bits[spare] = 0
    while start < len(points):
        count = min(CHUNK, len(points) - start)
        rows, columns, bits = row[start:], column[start:], point_bits[start:]
        for i in range(count):
            pixels[i] = rows[i] * np.int32(width) + columns[i] if rows[i] >= 0 else spare
        # A hidden point is drawn on the spare pixel: a branch would fail for every fifth point.
        for i in range(count):
            pixel, mine = pixels[i], bits[i]
            held = pixel_bits[pixel]
            nearer = mine < held
            if mine == held and pixel != spare:
                # Equal in float32, so float64 decides, once the points before it are drawn.
                if i:
                    count = i
                    break
                nearer = exact_range(points, start) < exact_range(image_xyz, pixel)
            pixel_bits[pixel] = min(mine, held)
            # The sign bit is set only while the pixel is empty.
            filled += held >> 31
            targets[i] = spare + (pixel - spare) * nearer
        for i in range(count):
            point, target = unsigned(start + i), unsigned(targets[i])
            image_index[target] = first + start + i
            image_intensity[target], image_label[target] = intensity[point], labels[point]
            source, place = point * stride, unsigned(3) * target
            x, y, z = flat[source], flat[source + unsigned(1)], flat[source + unsigned(2)]
            out[place], out[place + unsigned(1)], out[place + unsigned(2)] = x, y, z
        for i in range(count):
            placed += rows[i] >= 0
        start += count
    return placed, filled


@kernel
def nearest_beams(points: Records, borders: F64, row: I32) -> int:
    """Replace each row by that of the nearest beam, and count the points outside all beams.

    `borders` are the pitches between beams, from above the top one to below the bottom one.
    """
    outside = 0
    for i in range(len(points)):
        if row[i] >= 0:
            pitch = exact_pitch(points, i)
            outside += pitch > borders[0] or pitch <= borders[-1]
            low, high = 0, len(borders) - 2
            while low < high:
                middle = (low + high) // 2
                if pitch > borders[middle + 1]:
                    high = middle
                else:
                    low = middle + 1
            row[i] = low
    return outside


@kernel
def unfold_rings(points: Records, turn: F64, ring: I32) -> None:
    """Number the beams of a scan listed beam by beam, each anticlockwise from straight ahead.

    `turn` carries the state between blocks: the ring, the last point's share of a turn, and
    whether this ring has left the seam, so that jitter across it starts no new one.
    """
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        if is_valid(x, y, z, True):
            share = 0.5 * (1 - math.atan2(y, -x) / math.pi)
            if turn[1] > 0.8 and share < 0.2 and turn[2]:
                turn[0], turn[2] = turn[0] + 1, False
            turn[1], turn[2] = share, turn[2] or 0.05 < share < 0.95
        ring[i] = turn[0]
