"""A frame's labelled points in pieces of bounded size, each within one tile."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from lidartools.core.content import Array, Block, Content, in_blocks, length
from lidartools.core.frame import Frame
from lidartools.learn import inputs
from lidartools.learn.asking.features import describe
from lidartools.learn.forest.cells import Described
from lidartools.learn.forest.features import CELL, Features, reach
from lidartools.ops.context import Tile, Tiles, tiling_of

T = TypeVar("T")

#: A tile is one piece, unless it is too dense to be cut small enough.
_PIECE_POINTS = 2 * inputs.TILE_POINTS


def tiles_for(chosen: Features) -> Tiles:
    return inputs.tiles_for(reach(chosen.spacing), [*chosen.columns, "label"])


def labelled(frame: Frame, points: Block, rows: Array, **more: Array) -> Block:
    """The `metres`, `label`, `rows` and `more` of those of some valid points that have a class."""
    metres = frame.scene.in_metres(points["xyz"].astype(np.float64))
    piece = {"metres": metres, "label": points["label"], "rows": rows, **more}
    return {name: values.compress(points["label"] > 0, axis=0) for name, values in piece.items()}


def regrouped(pieces: Iterable[Block]) -> Iterator[Block]:
    return filter(length, in_blocks(pieces, _PIECE_POINTS))


def map_described(
    frame: Frame,
    content: Content,
    chosen: Features,
    work: Callable[[Described, Block], T],
    most_tiles: int | None = None,
) -> list[T]:
    """`work` is given features, and a piece whose `cell` says which are each point's.

    Of a large frame, it sees `most_tiles` tiles from all over it, or else all.
    """
    scene, columns = frame.scene, tiles_for(chosen).columns & frame.columns
    if not content.long:
        points = content.whole(columns)
        cloud, rows = inputs.frame_input(scene, points)
        if cloud is None or not cloud.label.any():
            return []
        cells = describe(cloud, chosen)
        valid = {"xyz": points["xyz"].take(rows, axis=0), "label": cloud.label}
        return [work(cells, labelled(frame, valid, rows, cell=cells.grid.cell_of))]

    origin = inputs.Survey(scene, content.blocks({"xyz"})).origin
    tile_inputs, tiling = inputs.TileInputs(scene, origin, CELL, chosen.spacing), tiling_of(content)
    tiles = tiling.tiles
    wanted = tiles[:: max(-(-len(tiles) // most_tiles), 1)] if most_tiles else tiles

    def of_tile(tile: Tile) -> list[T]:
        if tile not in wanted:
            return []
        cloud, places = tile_inputs.of(tile)
        cells = describe(cloud, chosen)
        pieces = (
            labelled(frame, points, rows, cell=cells.grid.cell_of[place])
            for (points, rows), place in zip(own_points(tile), places, strict=True)
        )
        return [work(cells, piece) for piece in regrouped(pieces)]

    return [result for results in tiling.map(of_tile) for result in results]


def own_points(tile: Tile) -> Iterator[tuple[Block, Array]]:
    """In blocks, with their rows."""
    for points, own, rows in tile.blocks():
        if own.any():
            yield {name: values[own] for name, values in points.items()}, rows[own]
