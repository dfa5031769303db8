"""Maps as patches, whose points wait in a temporary file.

One pass sorts each block of the input by square, and writes it as rows. A patch is then a list of
stretches of that file, so memory holds a few blocks and that index, whatever the order of points.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, in_blocks
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_ID
from lidartools.core.poses import transform
from lidartools.core.source import Header
from lidartools.ops import boxes
from lidartools.ops.margins import MARGIN
from lidartools.ops.tile.grid import Grid, Placement
from lidartools.store.spool import Spool, Spooled, some_rows

#: What a point gets in a column that its own file lacks, where that is not 0.
_BLANKS = {"raw_label": NO_ID, "raw_prediction": NO_ID, "ring": -1, "firing": -1}
#: Columns become rows, and rows columns, in pieces that fit the processor's cache.
_ROWS_IN_CACHE = 4096


class SortedBlock(NamedTuple):
    """One block of a frame, in the spool."""

    frame: Frame
    spooled: Spooled
    #: For each square that it reaches: the number of rows, and of those that are the square's own.
    squares: Array
    counts: Array
    own_counts: Array


class SortedFrame(NamedTuple):
    frame: Frame
    blocks: list[SortedBlock]
    #: Around its points, in metres.
    box: Array
    #: How many points have no position, and so no patch.
    unplaced: int


def sort_frame(grid: Grid, spool: Spool, frame: Frame, content: Content) -> SortedFrame:
    """Write a frame's points to the spool, in world coordinates."""
    blocks, extents, unplaced = [], [boxes.NO_BOX], 0
    scene, pose = frame.scene, frame.place().pose
    for block in content.blocks(frame.columns):
        placeable = scene.valid(block["xyz"]) if scene.scan else True
        if pose is not None:
            block = {**block, "xyz": transform(pose, block["xyz"])}
        x, y = np.array(scene.in_metres(block["xyz"])[:, :2].T, np.float64, order="C")
        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & placeable)
        unplaced += len(x) - len(rows)
        if not len(rows):
            continue
        x, y = x[rows], y[rows]
        placement = grid.place(x, y, frame.key)
        grid.check_count(len(placement.squares))
        spooled = spool.write({"rows": _sorted_rows(block, rows, placement, bool(grid.overlap))})
        starts = placement.counts.cumsum() - placement.counts
        own_counts = np.add.reduceat(~placement.borrowed, starts, dtype=np.int64)
        blocks.append(SortedBlock(frame, spooled, placement.squares, placement.counts, own_counts))
        extents.append(boxes.box_of(x, y))
    return SortedFrame(frame, blocks, boxes.around(np.array(extents)), unplaced)


def _sorted_rows(block: Block, rows: Array, placement: Placement, margins: bool) -> Array:
    fields = [(name, values.dtype, values.shape[1:]) for name, values in sorted(block.items())]
    table = np.empty(len(block["xyz"]), fields + ([(MARGIN.name, MARGIN.dtype)] if margins else []))
    _copy(block, table, block.keys())
    # As plain bytes, a row moves in one step and not field by field.
    table = table.view(f"V{table.itemsize}").take(rows[placement.rows]).view(table.dtype)
    if margins:
        table[MARGIN.name] = placement.borrowed
    return table


def _copy(source: Block | Array, target: Block | Array, names: Collection[str]) -> None:
    pairs = [(source[name], target[name]) for name in names]
    for start in range(0, len(pairs[0][0]) if pairs else 0, _ROWS_IN_CACHE):
        piece = slice(start, start + _ROWS_IN_CACHE)
        for values, place in pairs:
            place[piece] = values[piece]


class Patch(NamedTuple):
    square: int
    own_count: int
    #: A row for each stretch of the spool: a position in `blocks`, a first row and a count.
    stretches: Array
    blocks: list[SortedBlock]

    @property
    def frames(self) -> list[Frame]:
        """Those that it has points of."""
        frames = (self.blocks[number].frame for number in self.stretches[:, 0].tolist())
        return list({frame.key: frame for frame in frames}.values())


def gather(blocks: list[SortedBlock], grid: Grid) -> list[Patch]:
    """A patch for each square that has points of its own."""
    if not blocks:
        return []
    squares = np.concatenate([block.squares for block in blocks])
    order = np.argsort(squares, kind="stable")
    distinct, firsts = np.unique(squares[order], return_index=True)
    grid.check_count(len(distinct))
    own = np.add.reduceat(np.concatenate([block.own_counts for block in blocks])[order], firsts)
    stretches = np.concatenate(
        [
            np.column_stack([np.full(len(b.counts), n), b.counts.cumsum() - b.counts, b.counts])
            for n, b in enumerate(blocks)
        ]
    )
    found = zip(
        distinct.tolist(), own.tolist(), np.split(stretches[order], firsts[1:]), strict=True
    )
    return [Patch(square, count, rows, blocks) for square, count, rows in found if count]


class PatchContent(Content):
    def __init__(self, patch: Patch, spool: Spool, header: Header) -> None:
        self._patch, self._spool, self._header = patch, spool, header
        self.long = bool(patch.stretches[:, 2].sum() > BLOCK_POINTS)

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces([self._header.column(name) for name in columns]))

    def bounds(self) -> Array:
        """The lowest and the highest x, y and z."""
        ends = []
        for block in self.blocks({"xyz"}):
            xyz = np.where(np.isfinite(block["xyz"]), block["xyz"], np.nan)
            ends += [np.fmin.reduce(xyz), np.fmax.reduce(xyz)]
        return np.array([np.fmin.reduce(ends), np.fmax.reduce(ends)])

    def _pieces(self, columns: list[Column]) -> Iterator[Block]:
        """Stretches whose rows are alike are joined first, since many are short."""
        tables: list[Array] = []
        waiting = 0
        for number, start, count in self._patch.stretches.tolist():
            stretch = some_rows(self._patch.blocks[number].spooled, start, count)
            table = self._spool.read(stretch)["rows"]
            if tables and (table.dtype != tables[0].dtype or waiting >= BLOCK_POINTS):
                yield _as_columns(tables, columns)
                tables, waiting = [], 0
            tables.append(table)
            waiting += count
        yield _as_columns(tables, columns)


def _as_columns(tables: list[Array], columns: list[Column]) -> Block:
    table = np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)
    block = {c.name: np.empty((len(table), *c.shape), c.dtype) for c in columns}
    held = block.keys() & set(table.dtype.names or ())
    _copy(table, block, held)
    for name in block.keys() - held:
        block[name].fill(_BLANKS.get(name, 0))
    return block
