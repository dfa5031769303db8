"""A delivery's profile: area, density, voids and returns, for each tile and for them all."""

from dataclasses import dataclass, field

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import crs_name
from lidartools.ops.delivery import regions
from lidartools.ops.delivery.overlaps import shared_ground, usual
from lidartools.ops.delivery.shape import DeliveryGround, Ground, OddTiles, Patch, TileGround, Void
from lidartools.ops.delivery.tiles import Tile, crs_groups, joined_corners, separate_maps

#: A tile is nearly unclassified from this share on, and far sparser below this share of the median.
UNCLASSIFIED = 0.9
SPARSE = 0.25
#: A sliver at the edge of a map is not odd: one of fewer points, or of less than this share of the
#: median area.
_FEWEST_POINTS = 100
_SLIVER = 0.1
_LISTED_VOIDS = 5
#: In sides of the smallest void. A wider gap that is open to the outside is part of the outline.
_WIDEST_INLET = 8
_SQUARE_METRE = regions.PER_METRE**2


@dataclass
class _Cover:
    """How tiles on one map cover it, in the units of `regions`."""

    area: int = 0
    overlap: int = 0
    voids: int = 0
    void_area: int = 0
    largest_voids: list[Void] = field(default_factory=list)


def tile_ground(tile: Tile) -> TileGround | None:
    if not tile.frames:
        return None
    patches = zip(tile.frames, map(_patch, tile.records), strict=True) if tile.is_cut else ()
    return {
        "bounds": tile.bounds,
        "crs": tile.scene.crs,
        "crs_name": crs_name(tile.scene.crs),
        **_ground([[tile]]),
        "patches": dict(patches),
    }


def delivery_ground(tiles: list[Tile]) -> DeliveryGround | None:
    if not (held := [tile for tile in tiles if tile.frames]):
        return None
    return {**_ground(separate_maps(held)), "crs_groups": crs_groups([tile.scene for tile in held])}


def _patch(record: Array) -> Patch:
    points, area = int(record["points"]), int(record["area"])
    return {
        "bounds": record["bounds"].tolist(),
        "points": points,
        "area": area / _SQUARE_METRE,
        "density": _per_square_metre(points, area),
        "unclassified_share": int(record["unclassified"]) / points,
    }


def _per_square_metre(count: float, area: float) -> float | None:
    return count * _SQUARE_METRE / area if area > 0 else None


def _ground(maps: list[list[Tile]]) -> Ground:
    records = np.concatenate([tile.records for tiles in maps for tile in tiles])
    smallest_void = usual(records, "smallest_void")
    covers = [_cover(tiles, smallest_void, usual(records, "grain")) for tiles in maps]
    area, overlap = sum(cover.area for cover in covers), sum(cover.overlap for cover in covers)
    voids = sorted((v for cover in covers for v in cover.largest_voids), key=lambda v: -v["area"])
    points = int(records["points"].sum())
    by_return = np.trim_zeros(records["by_return"].sum(axis=0), "b").tolist()
    pulses = by_return[0] if by_return else 0
    # Tiles without return numbers have no part in the density of first returns.
    numbered = records["area"][records["by_return"].any(axis=1)].sum()
    numbered_area = (area + overlap) * float(numbered / max(records["area"].sum(), 1))
    return {
        "points": points,
        "area": area / _SQUARE_METRE,
        "overlap_area": overlap / _SQUARE_METRE,
        "density": _per_square_metre(points, area + overlap),
        "unclassified_share": int(records["unclassified"].sum()) / points,
        "voids": sum(cover.voids for cover in covers),
        "void_area": sum(cover.void_area for cover in covers) / _SQUARE_METRE,
        "smallest_void": smallest_void / regions.PER_METRE,
        "largest_voids": voids[:_LISTED_VOIDS],
        "by_return": by_return,
        "first_return_density": _per_square_metre(pulses, numbered_area),
        "multiple_return_share": int(records["split_pulses"].sum()) / pulses if pulses else None,
    }


def _cover(tiles: list[Tile], smallest_void: int, grain: int) -> _Cover:
    corners = joined_corners(tiles)
    measured = sum(int(tile.records["area"].sum()) for tile in tiles)
    if not len(union := regions.covered(corners)):
        return _Cover(measured)
    is_one_frame = sum(len(tile.frames) for tile in tiles) == 1
    if is_one_frame and (union[1:, 1] >= union[:-1, 3]).all():
        # Like most patches, it has no two boxes side by side, and so encloses nothing.
        return _Cover(measured)
    drawn = regions.summed_area(corners)
    repeated = drawn - int(regions.areas(union).sum())
    # This closes the seams between tiles, so that a void that crosses them is enclosed.
    frame, empty = regions.open_ground(union, smallest_void)
    closed = int(regions.areas(frame).sum() - regions.areas(empty).sum())
    # The first box lies along the frame, so its part is the outside.
    is_outside = regions.connected_parts(empty) == 0
    inlets = _inlets(union, empty[is_outside], _WIDEST_INLET * smallest_void)
    voids = regions.covered(regions.corners_of(np.concatenate([empty[~is_outside], inlets])))
    parts = regions.connected_parts(voids)
    return _Cover(
        # Outlines with many corners were thinned, and their own areas are more exact.
        area=round(closed * measured / drawn),
        overlap=repeated if repeated and len(shared_ground(corners, grain)) else 0,
        voids=len(np.unique(parts)),
        void_area=int(regions.areas(voids).sum()),
        largest_voids=_largest_voids(voids, parts, tiles),
    )


def _inlets(union: Array, outside: Array, width: int) -> Array:
    """Gaps that reach in from the edge: narrower than `width`, and larger than its square."""
    _, wide = regions.open_ground(union, width)
    narrow = regions.covered(regions.corners_of(outside, less=wide))
    parts = regions.connected_parts(narrow)
    return narrow[np.bincount(parts, regions.areas(narrow))[parts] >= width**2]


def _largest_voids(boxes: Array, parts: Array, tiles: list[Tile]) -> list[Void]:
    sizes = np.bincount(parts, regions.areas(boxes))
    voids: list[Void] = []
    for part in np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _LISTED_VOIDS)]:
        metres = _place_within(boxes[parts == part]) / regions.PER_METRE
        place = metres / np.array(tiles[0].scene.units)[:2]
        scene, frame, height = _nearest_frame(tiles, place)
        at = [*place.tolist(), height]
        area = float(sizes[part]) / _SQUARE_METRE
        voids.append({"area": area, "at": at, "scene": scene, "frame": frame})
    return voids


def _place_within(boxes: Array) -> Array:
    """The middle of the box that is nearest to the region's own middle, which may be outside it."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    middle = np.average(middles, axis=0, weights=regions.areas(boxes))
    return middles[np.hypot(*(middles - middle).T).argmin()]


def _nearest_frame(tiles: list[Tile], place: Array) -> tuple[str, str, float]:
    """Its scene, its name and its usual height."""
    records = np.concatenate([tile.records for tile in tiles])
    bounds = records["bounds"]
    nearest = np.hypot(*(np.clip(place, bounds[:, :2], bounds[:, 2:]) - place).T).argmin()
    scene, frame = [(tile.scene.name, frame) for tile in tiles for frame in tile.frames][nearest]
    return scene, frame, float(records["height"][nearest])


def odd_tiles(tiles: list[Tile]) -> OddTiles:
    held = [tile for tile in tiles if tile.frames]
    groups = crs_groups([tile.scene for tile in held])
    names = [name for tile in tiles for name in tile.names]
    records = np.concatenate([tile.records for tile in tiles])
    points = records["points"]
    unclassified = (records["unclassified"] >= UNCLASSIFIED * points) & (points >= _FEWEST_POINTS)
    return {
        "other_crs": [name for group in groups[1:] for name in group["scenes"]],
        "no_crs": [tile.scene.name for tile in held if groups and not tile.scene.crs],
        "unclassified": [names[number] for number in np.flatnonzero(unclassified)],
        "sparse": [names[number] for number in _far_sparser(records)],
        "empty": [tile.scene.name for tile in tiles if not tile.frames],
    }


def _far_sparser(records: Array) -> Array:
    """The numbers of those frames, the sparsest first."""
    measured = np.flatnonzero(records["area"])
    if not len(measured):
        return measured
    areas = records["area"][measured]
    judged = measured[areas >= _SLIVER * np.median(areas)]
    densities = records["points"][judged] / records["area"][judged]
    order = np.argsort(densities, kind="stable")
    median = densities[order[len(order) // 2]]
    return judged[order[densities[order] < SPARSE * median]]
