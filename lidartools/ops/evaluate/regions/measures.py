"""What is known of a set of wrong points, as a row of whole numbers that combine exactly.

Lengths are in centimetres, so that no sum depends on how a frame was cut into tiles.
"""

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels import regions

PER_METRE = 100
#: These are sums.
POINTS, OTHER_RIGHT, XYZ_SUM = 0, 1, slice(2, 5)
_SUMMED = 5
#: Of these the least is kept. The highest corner is negated for that.
CONFUSION, FIRST_ROW, LOW, MINUS_HIGH = 5, 6, slice(7, 10), slice(10, 13)
_WIDTH = 13
#: Far past any real coordinate, and safe to convert.
_LARGEST = 2.0**52


def whole_numbers(values: Array) -> Array:
    return np.floor(np.clip(values, -_LARGEST, _LARGEST)).astype(np.int64)


def of_points(metres: Array, confusion: Array, rows: Array, other_right: Array | int) -> Array:
    xyz = whole_numbers(metres * PER_METRE + 0.5)
    measures = np.empty((len(rows), _WIDTH), np.int64)
    measures[:, POINTS], measures[:, OTHER_RIGHT] = 1, other_right
    measures[:, CONFUSION], measures[:, FIRST_ROW] = confusion, rows
    measures[:, XYZ_SUM], measures[:, LOW], measures[:, MINUS_HIGH] = xyz, xyz, -xyz
    return measures


def combined(measures: Array, owners: Array, count: int) -> Array:
    """A row for each of `count` owners, from the rows that it owns."""
    into = np.full((count, _WIDTH), np.iinfo(np.int64).max)
    into[:, :_SUMMED] = 0
    regions.combine_rows(measures, owners, _SUMMED, into)
    return into


def largest(measures: Array, count: int) -> Array:
    """The positions of the largest sets that hold any point. Ties go by their first points."""
    order = np.lexsort((measures[:, FIRST_ROW], -measures[:, POINTS]))[:count]
    return order[measures[order, POINTS] > 0]


def centroid(region: Array) -> Array:
    """In metres."""
    return region[XYZ_SUM] / region[POINTS] / PER_METRE


def bounds(region: Array) -> Array:
    """The lowest and the highest corner, in metres."""
    return np.array([region[LOW], -region[MINUS_HIGH]]) / PER_METRE
