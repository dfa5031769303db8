"""A map from above, as cells that are just large enough to be filled."""

from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array

#: Cells along the longer side.
_MOST_CELLS = 1400
_FEWEST_CELLS = 40
_GROWTH = 1.2
#: Cells are large enough once they cover this share of what cells twice as wide cover.
_COVERED = 0.82
#: A gap narrower than this many cells is chance. A wider one is a void, and stays empty.
_GAP_CELLS = 5
#: Strays are at most this share of the points on each side, and this many widths from the rest.
_STRAY_SHARE = 0.001
_STRAY_WIDTHS = 3


@dataclass(frozen=True)
class Mosaic:
    #: The least and greatest x and y of the cells, in the map's own coordinates.
    bounds: Array
    #: A cell's side, in metres.
    cell: float
    #: For each cell, with south first, the index of the point that colours it, or -1.
    index: Array


def mosaic_of(xyz: Array, bounds: Array, units: tuple[float, float, float]) -> Mosaic:
    """The highest point colours each cell. All the points must lie within the bounds."""
    east, north = (((xyz[:, i] - bounds[0, i]) * units[i]).astype(np.float32) for i in (0, 1))
    sides = (bounds[1] - bounds[0]) * units[:2]
    cell = _cell_size(east, north, sides)
    shape, cells = _cells(east, north, sides, cell)
    highest = np.full(shape[0] * shape[1], -np.inf)
    np.maximum.at(highest, cells, xyz[:, 2].astype(np.float64))
    tops = np.flatnonzero(xyz[:, 2] == highest[cells])
    index = np.full(len(highest), -1)
    np.maximum.at(index, cells[tops], tops)
    far_corner = bounds[0] + np.array(shape[::-1]) * cell / units[:2]
    return Mosaic(np.array([bounds[0], far_corner]), cell, _without_gaps(index.reshape(shape)))


def strays_among(xyz: Array) -> Array:
    """The few points, if any, that lie so far off that the rest would be a speck beside them."""
    if len(xyz) < 1 / _STRAY_SHARE:
        return np.zeros(len(xyz), bool)
    some = xyz[:: len(xyz) // 100_000 + 1, :2]
    low, high = np.quantile(some, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0, method="nearest")
    room = _STRAY_WIDTHS * (high - low).max()
    return ((xyz[:, :2] < low - room) | (xyz[:, :2] > high + room)).any(axis=1)


def _cells(east: Array, north: Array, sides: Array, cell: float) -> tuple[tuple[int, int], Array]:
    width, height = np.maximum(np.ceil(sides / cell), 1).astype(int)
    column = np.clip((east / np.float32(cell)).astype(np.int32), 0, width - 1)
    row = np.clip((north / np.float32(cell)).astype(np.int32), 0, height - 1)
    return (int(height), int(width)), row * np.int32(width) + column


def _cell_size(east: Array, north: Array, sides: Array) -> float:
    def area_covered(cell: float) -> float:
        shape, cells = _cells(east, north, sides, cell)
        filled = np.zeros(shape[0] * shape[1], bool)
        filled[cells] = True
        return np.count_nonzero(filled) * cell**2

    longer = float(sides.max())
    cell = longer / _MOST_CELLS
    while cell < longer / _FEWEST_CELLS and area_covered(cell) < _COVERED * area_covered(2 * cell):
        cell *= _GROWTH
    return cell


def _without_gaps(index: Array) -> Array:
    """Empty cells among filled ones take the nearest's point. The outline does not grow."""
    from scipy import ndimage

    empty = index < 0
    if empty.all():
        return index
    void = ndimage.grey_opening(empty, _GAP_CELLS, mode="constant")
    rows, columns = ndimage.distance_transform_edt(
        empty, return_distances=False, return_indices=True
    )
    return np.where(void, -1, index[rows, columns])
