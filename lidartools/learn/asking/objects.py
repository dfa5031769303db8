"""Objects: the connected pieces of what stands above the ground. Each tends to be of one class."""

import numpy as np

from lidartools.core.content import Array
from lidartools.learn.forest.cells import Grid, Part, as_bytes
from lidartools.learn.forest.terrain import Columns, above_ground

#: What is lower than this many metres is ground, and joins nothing.
_CLEARANCE = 0.25
#: Scans are treated as maps of this spacing, in metres.
_SCAN_SPACING = 0.2
#: In spacings: the columns in which the ground is found, and two sizes of the cells that touch.
_COLUMN, _LINKS = 4, (1, 2.5)
_OPENINGS = (1, 2, 4, 8)
_MEASURES = ("length", "width", "top", "bottom", "cells", "intensity", "share_of_top")
#: The features that lead from a cell to the middle of its object, and one that is 0 on the ground.
TO_MIDDLE, RAISED = ("to_middle x", "to_middle y"), "object_top 1"
_OFFSET_SCALE = 4.0


def describe_objects(xyz: Array, intensity: Array, spacing: float | None) -> list[Part]:
    """The features of a cloud's finest cells, from their centroids. Zeros on the ground."""
    height, heights = _heights(xyz, _COLUMN * (spacing or _SCAN_SPACING))
    # The forest's features of a map have these heights already.
    parts = [] if spacing else heights
    raised = np.flatnonzero(height > _CLEARANCE)
    to_middle = np.zeros((len(xyz), 2))
    for link in _LINKS:
        values = np.zeros((len(_MEASURES), len(xyz)), np.uint8)
        if len(raised):
            object_of = _connect(Grid(xyz[raised], link * (spacing or _SCAN_SPACING)))
            offsets = _mean_of_object(object_of, xyz[raised, :2]) - xyz[raised, :2]
            values[:, raised] = _measure(object_of, offsets, height[raised], intensity[raised])
            to_middle[raised] += offsets / len(_LINKS)
        parts.append(Part([f"object_{name} {link:g}" for name in _MEASURES], values))
    return [*parts, Part(TO_MIDDLE, signed_lengths(to_middle.T, _OFFSET_SCALE))]


def signed_lengths(metres: Array, scale: float | Array) -> Array:
    """As bytes, of which 127 is no length, and half are within `scale`."""
    return np.rint(127 + 127 * metres / (np.abs(metres) + scale)).astype(np.uint8)


def metres_to_middle(values: Array) -> Array:
    """What the features `TO_MIDDLE` stand for."""
    share = (values - 127.0) / 127
    return _OFFSET_SCALE * share / np.maximum(1 - np.abs(share), 1 / 254)


def _heights(xyz: Array, width: float) -> tuple[Array, list[Part]]:
    columns = Columns(xyz, width)
    floor = columns.lowest(xyz[:, 2].astype(np.float32))
    openings = {r: columns.dilated(columns.eroded(floor, r), r) for r in _OPENINGS}
    return above_ground(columns, xyz, openings)


def _connect(grid: Grid) -> Array:
    """The object of each of the grid's points, numbered from 0."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Links go both ways, so half of the nine columns suffice. The ends of a run reach its middle.
    cell, column = np.nonzero(grid.stops[:, 4:] > grid.starts[:, 4:])
    ends = np.concatenate([grid.starts[cell, column + 4], grid.stops[cell, column + 4] - 1])
    links = coo_array((np.ones(len(ends), bool), (np.tile(cell, 2), ends)), (len(grid),) * 2)
    return connected_components(links, directed=False)[1][grid.cell_of]


def _mean_of_object(object_of: Array, values: Array) -> Array:
    sums = np.column_stack([np.bincount(object_of, column) for column in values.T])
    return (sums / np.bincount(object_of)[:, None])[object_of]


def _measure(object_of: Array, offsets: Array, height: Array, intensity: Array) -> Array:
    """uint8 [`_MEASURES`, points]."""
    count = np.bincount(object_of)
    x, y = offsets.T
    xx, yy, xy, bright = (
        np.bincount(object_of, v) / count for v in (x * x, y * y, x * y, intensity)
    )
    gap = np.hypot((xx - yy) / 2, xy)
    length, width = (np.sqrt(np.maximum((xx + yy) / 2 + side, 0)) for side in (gap, -gap))
    top, bottom = np.zeros(len(count), np.float32), np.full(len(count), np.inf, np.float32)
    np.maximum.at(top, object_of, height)
    np.minimum.at(bottom, object_of, height)
    metres = np.array([length, 2 * width, top / 2, bottom])
    shares = np.vstack([metres / (metres + 1), np.log(count) / 12, (bright + 1) / 2])
    return np.vstack([as_bytes(shares)[:, object_of], as_bytes(height / top[object_of])])
