"""From a model's verdict on each point to the regions where it disagrees with the labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.kernels.regions import number_cells
from lidartools.learn.auditing.record import CONFIDENT
from lidartools.learn.contents import weighted_median
from lidartools.ops.audit.objects.cells import cell_keys, connected, first_of_each, members_of
from lidartools.ops.evaluate.regions.search import MAP_CELL

_FEWEST_POINTS = 15
#: A region spreads over the cells where the model's class leads by this much.
_LEANING = 0.2
#: A map's density is counted in squares of this many metres.
_SQUARE = 10.0


class Region(NamedTuple):
    rows: Array
    label: int
    suggested: int
    #: The rest is of the cells where the model is confident: its mean lead over the label there,
    #: their number, and their share of all the touching points that have the label.
    lead: float
    cells: int
    share: float


def cell_of_map(metres: Array) -> float:
    """In metres: wide enough that the cells of one surface touch, however sparse its points."""
    counts = np.bincount(number_cells(cell_keys(0, metres, (_SQUARE, _SQUARE, np.inf))))
    spacing = _SQUARE / weighted_median(counts, counts) ** 0.5
    return max(MAP_CELL, round(2 * spacing, 1))


def find_regions(piece: Block, cell: float, things: Array) -> Iterator[Region]:
    """Touching cells of one label that the model confidently takes for one other class.

    A region that is most of an object grows to all of it, since that is what would be corrected.
    """
    keys = cell_keys(piece["label"], piece["metres"], cell)
    cell_of = number_cells(keys)
    keys, points = keys[first_of_each(cell_of)], np.bincount(cell_of)
    label, whole_of = keys[:, 0], connected(keys)
    whole_points = np.bincount(whole_of, points)

    suggested = _surest(piece, cell_of, len(keys))
    leads = np.bincount(cell_of, piece["lead"] * (piece["best"] == suggested[cell_of]))
    doubted = np.flatnonzero(leads >= _LEANING * points)
    sure_points = points * (leads >= CONFIDENT * points)
    region_of = np.full(len(keys), -1)
    pairs = label[doubted] << 16 | suggested[doubted]
    region_of[doubted] = connected(np.column_stack([pairs, keys[doubted, 1:]]))

    in_region, in_whole = members_of(region_of[cell_of]), members_of(whole_of[cell_of])
    cells_of = members_of(region_of)
    sizes = np.bincount(region_of[doubted], sure_points[doubted])
    for number in np.flatnonzero(sizes >= _FEWEST_POINTS).tolist():
        cells = cells_of(number)
        cells = cells[sure_points[cells] > 0]
        first, size = cells[0], sizes[number]
        share = size / whole_points[whole_of[first]]
        is_object = things[label[first]] and share > 0.5
        members = in_whole(whole_of[first]) if is_object else in_region(number)
        yield Region(
            piece["rows"][members], int(label[first]), int(suggested[first]),
            float(leads[cells].sum() / size), len(cells), float(share),
        )  # fmt: skip


def _surest(piece: Block, cell_of: Array, cells: int) -> Array:
    """For each cell, the model's class at the point where it leads the label by most."""
    ranked = np.rint(piece["lead"] * 1000).astype(np.int64) << 16 | piece["best"]
    highest = np.zeros(cells, np.int64)
    np.maximum.at(highest, cell_of, ranked)
    return highest & 0xFFFF
