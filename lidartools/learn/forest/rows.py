"""The forest's features for chosen points of a frame of any size."""

from collections.abc import Iterator

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header, Source
from lidartools.learn import channels, inputs
from lidartools.learn.contents import check_columns
from lidartools.learn.forest import features
from lidartools.learn.forest.features import Describe, Features
from lidartools.ops.context import Tile, tiling_of
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.tiles import with_tiles


def describe_rows(
    chosen: Features,
    frame: Frame,
    rows: Array,
    threads: int = 1,
    describe: Describe = features.describe,
) -> Array:
    """uint8 [features, rows], as `predict` sees them. Invalid and withheld points get zeros.

    The frame is opened once. Of a large one, tiles without any of the rows are skipped.
    """
    check_columns(frame, chosen.columns)
    found = np.zeros((len(features.names_of(chosen, describe)), len(rows)), np.uint8)
    for held, values in _pieces(chosen, frame, np.unique(rows), threads, describe):
        wanted = np.flatnonzero(np.isin(rows, held))
        found[:, wanted] = values[:, np.searchsorted(held, rows[wanted])]
    return found


def _pieces(
    chosen: Features, frame: Frame, rows: Array, threads: int, describe: Describe
) -> Iterator[tuple[Array, Array]]:
    """The valid ones of some sorted rows, in sorted pieces, each with its features."""
    tiles = inputs.tiles_for(features.reach(chosen.spacing), chosen.columns)
    (frame,) = with_tiles(Source(Header(NO_LABELS), [frame]), tiles, threads).frames
    content, columns = frame.open(), channels.spellings(chosen.columns) & frame.columns
    content.hold()
    shown = hiding_withheld(frame, content)
    survey = inputs.Survey(frame.scene, shown.blocks({"xyz"})) if content.long else None
    if survey is None or not survey.needs_tiles:
        cloud, valid = inputs.frame_input(frame.scene, shown.whole(columns))
        held, points, _ = np.intersect1d(valid, rows, assume_unique=True, return_indices=True)
        if cloud is not None and len(held):
            cells = describe(cloud, chosen)
            yield held, cells.of(cells.grid.cell_of[points])
        return

    tile_inputs = inputs.TileInputs(frame.scene, survey.origin, features.CELL, chosen.spacing)

    def of_tile(tile: Tile) -> tuple[Array, Array] | None:
        held = [places[own & np.isin(places, rows)] for _, own, places in tile.blocks()]
        if not any(map(len, held)):
            return None
        cloud, pieces = tile_inputs.of(tile)
        wanted = (np.isin(places[own], rows) for _, own, places in tile.blocks() if own.any())
        points = np.concatenate([piece[kept] for piece, kept in zip(pieces, wanted, strict=True)])
        cells = describe(cloud, chosen)
        return np.concatenate(held), cells.of(cells.grid.cell_of[points])

    yield from filter(None, tiling_of(content).map(of_tile))
