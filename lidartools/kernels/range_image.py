"""Drawing a range image: the nearest point of each pixel, and then that point's channels.

Images are flat, and end in spare pixels that make up a whole vector. Points come in blocks, and
`first` is the position of the block in its frame.
"""

from typing import Any

import numpy as np

from lidartools.kernels import vectors
from lidartools.kernels.arrays import F32, I32, U16, Records, StridedF32
from lidartools.kernels.chunks import CHUNK, LANES, unsigned
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.spherical import exact_range

#: What a pixel reads and writes is fetched this many pixels before its turn.
_AHEAD = 128
_THREES = 3 * LANES
_THREE_TIMES = tuple(place // 3 for place in range(_THREES))


@helper
def _is_nearer(points: Any, i: int, holder: int, image_xyz: Any, pixel: int) -> Any:
    """Decide a tie of float32 ranges. A holder from an earlier block is negative, and is drawn."""
    held = exact_range(points, holder) if holder >= 0 else exact_range(image_xyz, pixel)
    return exact_range(points, i) < held


@kernel
def find_nearest(
    points: Records, row: I32, column: I32, depth: F32, first: int, width: int,
    image_range: F32, image_index: I32, image_xyz: Records,
) -> int:  # fmt: skip
    """Enter each point that is the nearest so far in its pixel. Returns how many have a pixel.

    Empty pixels hold a range of -1, which as unsigned bits is further than any real range.
    """
    point_bits, pixel_bits = depth.view(np.uint32), image_range.view(np.uint32)
    spare, pixels, placed = np.uint32(len(image_range) - 1), np.empty(CHUNK, np.uint32), np.int32(0)
    pixel_bits[spare] = 0
    for start in range(0, len(points), CHUNK):
        count = min(CHUNK, len(points) - start)
        rows, columns, bits = row[start:], column[start:], point_bits[start:]
        for i in range(count):
            place = np.uint32(rows[i] * np.int32(width) + columns[i])
            pixels[i] = place if rows[i] >= 0 else spare
            placed = np.int32(placed + (rows[i] >= 0))
        for i in range(count):
            pixel, mine = pixels[i], bits[i]
            held, holder = pixel_bits[pixel], image_index[pixel]
            if mine == held:
                point, rival = start + i, holder - first
                if pixel != spare and _is_nearer(points, point, rival, image_xyz, pixel):
                    image_index[pixel] = first + point
                continue
            # A branch would fail for every fifth point.
            pixel_bits[pixel] = min(mine, held)
            image_index[pixel] = holder + (first + start + i - holder) * (mine < held)
    return int(placed)


@helper
def _clear_empty(pixel: int, index: Any, xyz: Any, intensity: Any, label: Any) -> Any:
    """Clear the empty ones among a vector of pixels, and count them."""
    holders = vectors.load(index, pixel, LANES)
    empty, thrice = holders < 0, vectors.shuffle(holders, _THREE_TIMES) < 0
    vectors.store(xyz, 3 * pixel, vectors.where(thrice, -1, vectors.load(xyz, 3 * pixel, _THREES)))
    vectors.store(intensity, pixel, vectors.where(empty, -1, vectors.load(intensity, pixel, LANES)))
    vectors.store(label, pixel, vectors.where(empty, 0, vectors.load(label, pixel, LANES)))
    return vectors.count(empty)


@kernel
def draw_channels(
    points: Records, intensity: StridedF32, labels: U16, first: int,
    image_index: I32, image_xyz: Records, image_intensity: F32, image_label: U16,
) -> int:  # fmt: skip
    """Draw the block's points that hold a pixel, and clear the empty pixels. Counts the others."""
    width, pixels, empty = points.shape[1], len(image_index), 0
    for start in range(0, pixels, CHUNK):
        stop = min(start + CHUNK, pixels)
        for group in range(start, stop if len(points) else start, LANES):
            ahead = min(group + _AHEAD, pixels - 1)
            source = image_index[ahead] - first
            for part in range(0, LANES, 4):
                vectors.prefetch(points, (source + part) * width)
                vectors.prefetch(image_xyz, 3 * (ahead + part))
            vectors.prefetch(labels, source)
            vectors.prefetch(image_intensity, ahead)
            vectors.prefetch(image_label, ahead)
            for lane in range(LANES):
                pixel = unsigned(group + lane)
                # In the first block, an empty pixel takes point 0 for now, which spares a branch.
                if first == 0 or image_index[pixel] >= first:
                    i = max(image_index[pixel] - first, 0)
                    xyz, light, label = vectors.load(points, i * width, 3), intensity[i], labels[i]
                    vectors.store(image_xyz, 3 * (group + lane), xyz)
                    image_intensity[pixel], image_label[pixel] = light, label
        for group in range(start, stop, LANES):
            empty += _clear_empty(group, image_index, image_xyz, image_intensity, image_label)
    return pixels - empty
