"""The surveyed scenes of a tally, and which of them lie on one map."""

from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import crs_name, group_by_crs
from lidartools.core.footprints import Footprint, are_piled
from lidartools.core.scene import Scene
from lidartools.core.tally import Tally, total_counts
from lidartools.ops.delivery import regions
from lidartools.ops.delivery.shape import CrsGroup
from lidartools.ops.delivery.survey import records_of


@dataclass(frozen=True)
class Tile:
    """A scene of a map, with those of its frames that hold a point."""

    scene: Scene
    frames: list[str]
    records: Array
    corners: regions.Corners
    #: Whether the scene has several frames.
    is_cut: bool

    @property
    def bounds(self) -> list[float]:
        own = self.records["bounds"]
        return [*own[:, :2].min(axis=0).tolist(), *own[:, 2:].max(axis=0).tolist()]

    @property
    def names(self) -> list[str]:
        """What findings call each frame."""
        if self.is_cut:
            return [f"{self.scene.name}/{frame}" for frame in self.frames]
        return [self.scene.name] * len(self.frames)


def tiles_of(tally: Tally) -> list[Tile]:
    tiles = []
    for part in tally.scenes.values():
        if (records := records_of(part)) is None:
            continue
        held = np.flatnonzero(records["points"])
        frames = [part.frames[number] for number in held]
        corners = total_counts([part], "outline")
        tiles.append(Tile(part.scene, frames, records[held], corners, len(records) > 1))
    return tiles


def joined_corners(tiles: list[Tile]) -> regions.Corners:
    keys, weights = zip(*(tile.corners for tile in tiles), strict=True)
    return np.concatenate(keys), np.concatenate(weights)


def crs_groups(scenes: list[Scene]) -> list[CrsGroup]:
    order = {scene.name: number for number, scene in enumerate(scenes)}
    return [
        {
            "crs_name": crs_name(group[0].crs),
            "scenes": sorted((scene.name for scene in group), key=order.__getitem__),
        }
        for group in group_by_crs(scenes)
    ]


def separate_maps(tiles: list[Tile]) -> list[list[Tile]]:
    """In groups that share a CRS. A tile that states none is taken to be in the commonest."""
    groups = group_by_crs(tile.scene for tile in tiles)
    if not groups and are_piled([Footprint(tile.scene.name, tile.bounds) for tile in tiles]):
        return [[tile] for tile in tiles]
    number = {scene.name: position for position, group in enumerate(groups) for scene in group}
    maps: dict[int, list[Tile]] = {}
    for tile in tiles:
        maps.setdefault(number.get(tile.scene.name, 0), []).append(tile)
    return [maps[position] for position in sorted(maps)]
