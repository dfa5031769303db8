"""Wrong points as connected regions: within each tile, and then across the tiles of a frame.

Two wrong points are connected if they have the same truth and the same prediction, and their cells
of a grid are the same or touch. A tile's halo is two cells wide, so that both tiles at a border see
both cells of any link across it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.scene import Scene
from lidartools.kernels import regions
from lidartools.ops.context import Tile, TileBlock
from lidartools.ops.evaluate.regions import measures

#: A confusion is one number: its truth times this, plus its prediction.
CLASS_FACTOR = 2**16


class Survey(NamedTuple):
    """The regions of one tile that could be, or be part of, one of its frame's largest."""

    #: Their numbers in the tile.
    numbers: Array
    measures: Array
    #: The keys of the cells that another tile may see too, and each one's position in `numbers`.
    border_cells: Array
    border_regions: Array


class TileRegions:
    """The regions of one tile. Those of its halo's points connect, and are not counted."""

    def __init__(self, tile: Tile, scene: Scene, cell: float) -> None:
        self._tile, self._scene, self._cell = tile, scene, cell
        #: For each block, its wrong points and the numbers of their cells within the block.
        self._wrong: list[tuple[Array, Array]] = []
        by_block = [self._cells_of(block) for block in tile.blocks()]
        keys, sums, has_halo = map(np.concatenate, zip(*by_block, strict=True))
        cells = regions.number_cells(keys)
        self._keys = _first_of_each(keys, cells)
        in_halo = np.bincount(cells, has_halo, len(self._keys)) > 0
        self._at_border = in_halo.copy()
        self._region_of_cell = regions.connect_cells(self._keys, in_halo, self._at_border)
        owners = self._region_of_cell[cells]
        self._measures = measures.combined(sums, owners, _count(owners))
        self._regions_by_block = np.split(owners, np.cumsum([len(k) for k, _, _ in by_block])[:-1])

    def _cells_of(self, block: TileBlock) -> tuple[Array, Array, Array]:
        """The keys of a block's cells, their measures, and whether they hold points of the halo."""
        points = block.points
        truth, predicted = points["label"], points["prediction"]
        (wrong,) = np.nonzero((truth != predicted) & (truth > 0))
        wrong = wrong[self._scene.valid(points["xyz"][wrong])]
        metres = self._scene.in_metres(points["xyz"][wrong]).astype(np.float64)
        confusion = truth[wrong].astype(np.int64) * CLASS_FACTOR + predicted[wrong]
        keys = np.empty((len(wrong), 4), np.int64)
        keys[:, 0], keys[:, 1:] = confusion, measures.whole_numbers(metres / self._cell)
        cells = regions.number_cells(keys)
        self._wrong.append((wrong, cells))

        own, count = block.own[wrong], _count(cells)
        other_right = points.get("other_prediction", predicted)[wrong] == truth[wrong]
        each = measures.of_points(metres, confusion, block.rows[wrong], other_right)
        sums = measures.combined(each if own.all() else each[own], cells[own], count)
        return _first_of_each(keys, cells), sums, np.bincount(cells[~own], minlength=count) > 0

    def survey(self, most: int) -> Survey:
        at_border = self._region_of_cell[self._at_border]
        numbers = np.union1d(at_border, measures.largest(self._measures, most))
        positions = np.searchsorted(numbers, at_border)
        return Survey(numbers, self._measures[numbers], self._keys[self._at_border], positions)

    def blocks(self) -> Iterator[tuple[TileBlock, Array]]:
        """The tile's blocks again, with the number of each point's region, or -1."""
        parts = zip(self._tile.blocks(), self._wrong, self._regions_by_block, strict=True)
        for block, (wrong, cells), region_of_cell in parts:
            numbers = np.full(len(block.rows), -1)
            numbers[wrong] = region_of_cell[cells]
            yield block, numbers


def join_tiles(surveys: list[Survey]) -> tuple[Array, list[Array]]:
    """The measures of the frame's regions, and for each tile which of them its own are part of."""
    starts = np.cumsum([0, *(len(survey.numbers) for survey in surveys)])
    cells = regions.number_cells(np.concatenate([survey.border_cells for survey in surveys]))
    parts = np.concatenate(
        [survey.border_regions + start for survey, start in zip(surveys, starts, strict=False)]
    )
    owners = regions.connect_pairs(parts, _first_of_each(parts, cells)[cells], int(starts[-1]))
    of_parts = np.concatenate([survey.measures for survey in surveys])
    return measures.combined(of_parts, owners, _count(owners)), np.split(owners, starts[1:-1])


def _count(numbers: Array) -> int:
    return int(numbers.max(initial=-1)) + 1


def _first_of_each(rows: Array, numbers: Array) -> Array:
    """The first row with each number, where numbers count up by first appearance."""
    return rows[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
