"""Which tiles cover the same ground."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.delivery import regions
from lidartools.ops.delivery.shape import Overlap
from lidartools.ops.delivery.tiles import Tile, separate_maps

#: Past this many pairs, one is listed only if it names a further tile.
_MOST_PAIRS = 1000


def shared_ground(corners: regions.Corners, grain: int) -> Array:
    """What is covered twice, or nothing if that is only the cells along a common border."""
    twice = regions.covered(corners, times=2)
    return twice if regions.holds_square(twice, 2 * grain) else twice[:0]


def usual(records: Array, field: str) -> int:
    """The field's median over points, which small frames at the edge of a map cannot sway."""
    order = np.argsort(records[field], kind="stable")
    points = records["points"][order].cumsum()
    return int(records[field][order[np.searchsorted(points, points[-1] / 2)]])


def overlaps(tiles: list[Tile]) -> list[Overlap]:
    tiles = [tile for tile in tiles if tile.records["area"].any()]
    within = [
        _overlap([tile, tile], shared_ground(tile.corners, usual(tile.records, "grain")))
        for tile in tiles
        if tile.is_cut
    ]
    between = [pair for group in separate_maps(tiles) for pair in _pairs(group)]
    return [overlap for overlap in within if overlap] + between


def _pairs(tiles: list[Tile]) -> list[Overlap]:
    shapes = [regions.covered(tile.corners) for tile in tiles]
    bounds = np.concatenate([regions.bounding_box(shape) for shape in shapes])
    grains = [usual(tile.records, "grain") for tile in tiles]
    from_west = np.argsort(bounds[:, 0], kind="stable")
    ends = np.searchsorted(bounds[from_west, 0], bounds[from_west, 2])
    named = np.zeros(len(tiles), bool)
    found: dict[tuple[int, ...], Overlap] = {}
    for position, first in enumerate(from_west):
        near = from_west[position + 1 : ends[position]]
        near = near[(bounds[near, 1] < bounds[first, 3]) & (bounds[near, 3] > bounds[first, 1])]
        for second in near:
            if len(found) >= _MOST_PAIRS and named[first] and named[second]:
                continue
            both = regions.corners_of(np.concatenate([shapes[first], shapes[second]]))
            pair = tuple(sorted([first, second]))
            shared = shared_ground(both, max(grains[first], grains[second]))
            if overlap := _overlap([tiles[number] for number in pair], shared):
                found[pair] = overlap
                named[[first, second]] = True
    return [found[pair] for pair in sorted(found)]


def _overlap(tiles: list[Tile], shared: Array) -> Overlap | None:
    if not len(shared):
        return None
    area = int(regions.areas(shared).sum()) / regions.PER_METRE**2
    in_degrees = tiles[0].scene.units is None
    return {"scenes": [tile.scene.name for tile in tiles], "area": None if in_degrees else area}
