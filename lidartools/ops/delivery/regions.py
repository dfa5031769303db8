"""Regions of the ground, in whole eighths of a metre from the map's origin.

A region has two forms. As boxes, it is rows of west, south, east and north. As corners, it is
sparse sums: a box is +1 at its south-west and north-east corners and -1 at the other two. Corners
add up as any tally does, and those that neighbours share cancel, which leaves only the outline.
"""

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import boxes as kernels
from lidartools.kernels.ground_cells import OFFSET

PER_METRE = 8
_LOW_HALF = 2**32 - 1

#: Keys of y and then x, and their weights.
Corners = tuple[Array, Array]


def corners_of(boxes: Array, less: Array | None = None) -> Corners:
    """Of some boxes, with the boxes `less` taken away."""
    signs = np.ones(len(boxes), np.int64)
    if less is not None:
        boxes, signs = (
            np.concatenate([boxes, less]),
            np.concatenate([signs, np.full(len(less), -1)]),
        )
    keys = _keys(boxes[:, [0, 2, 0, 2]], boxes[:, [1, 1, 3, 3]])
    return keys.reshape(-1), np.outer(signs, [1, -1, -1, 1]).reshape(-1)


def reduced(corners: Corners) -> Corners:
    """With each place once, and without those that cancel."""
    keys, position = np.unique(corners[0], return_inverse=True)
    weights = np.bincount(position, corners[1], len(keys)).astype(np.int64)
    return keys[weights != 0], weights[weights != 0]


def covered(corners: Corners, times: int = 1) -> Array:
    """Disjoint boxes, in order of south and then west, of what is covered at least so often."""
    order = np.argsort(corners[0])
    return kernels.sweep(*_places(corners[0][order]), corners[1][order], times)


def areas(boxes: Array) -> Array:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def summed_area(corners: Corners) -> int:
    """The area, counted as often as it is covered."""
    x, y = _places(corners[0])
    return int((corners[1] * x * y).sum())


def bounding_box(boxes: Array, margin: int = 0) -> Array:
    """As a region of one box."""
    return np.array([[*(boxes[:, :2].min(axis=0) - margin), *(boxes[:, 2:].max(axis=0) + margin)]])


def open_ground(boxes: Array, side: int) -> tuple[Array, Array]:
    """A frame around the boxes, and the part of it where an empty square of `side` fits."""
    frame = bounding_box(boxes, side)
    return frame, _free_squares(frame, boxes, side)


def holds_square(boxes: Array, side: int) -> bool:
    if not len(boxes):
        return False
    frame = bounding_box(boxes)
    if (frame[0, 2:] - frame[0, :2]).min() < side:
        return False
    return len(_free_squares(frame, covered(corners_of(frame, less=boxes)), side)) > 0


def _free_squares(frame: Array, obstacles: Array, side: int) -> Array:
    """The union of all squares in the frame that meet no obstacle."""
    south_west, north_east = np.array([[1, 1, 0, 0], [0, 0, 1, 1]]) * (side - 1)
    # Find where a square's south-west corner may lie, and then lay the squares there.
    places = covered(corners_of(frame - north_east, less=obstacles - south_west))
    return covered(corners_of(places + north_east))


def connected_parts(boxes: Array) -> Array:
    """For boxes as `covered` gives them, the number of the first box in the part of each."""
    west, south, east, north = boxes.T
    # A box's neighbours to the north start on its edge, and so follow one another.
    starts = np.searchsorted(_keys(east, south), _keys(west, north), side="right")
    stops = np.searchsorted(_keys(west, south), _keys(east, north), side="left")
    return kernels.join_ranges(starts, stops)


def snapped(corners: Corners, step: int) -> Corners:
    """With edges moved to the nearest multiple of `step`, but for the outermost."""

    def snap(values: Array) -> Array:
        low, high = values.min(), values.max()
        nearest = np.clip((values + step // 2) // step * step, low, high)
        return np.where((values == low) | (values == high), values, nearest)

    x, y = _places(corners[0])
    return reduced((_keys(snap(x), snap(y)), corners[1]))


def _keys(x: Array, y: Array) -> Array:
    return (y + OFFSET) << 32 | (x + OFFSET)


def _places(keys: Array) -> tuple[Array, Array]:
    return (keys & _LOW_HALF) - OFFSET, (keys >> 32) - OFFSET
