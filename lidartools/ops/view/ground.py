"""Which frames are pieces of one map, and which of them holds a place."""

import numpy as np

from lidartools.core.crs import group_by_crs, same_crs
from lidartools.core.errors import DataError
from lidartools.core.footprints import Footprint, are_piled
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.ops.view.gathering import Gathering, Position, Share, bounds_of, metres_per_unit
from lidartools.ops.view.values import first_middle_last

#: How far outside a frame's bounds a place may lie, in metres.
_MARGIN = 2.0


def is_map(scene: Scene) -> bool:
    return not scene.scan and not scene.sensor


def same_ground(frames: list[Frame], like: Frame | None = None) -> list[Frame]:
    """The maps that can be drawn in one plane with `like`, or with most of the others."""
    maps = [frame for frame in frames if is_map(frame.scene)]
    scenes = {frame.scene.name: frame.scene for frame in maps}
    groups = group_by_crs(scenes.values())
    if not groups and _lie_on_each_other(maps):
        return [like or maps[0]]
    usual = like.scene if like else groups[0][0] if groups else maps[0].scene
    return [
        frame
        for frame in maps
        if same_crs(frame.scene.crs, usual.crs) and _same_units(frame.scene, usual)
    ]


def holder_of(shares: list[Share], at: Position) -> Share:
    """Of the frames whose bounds hold the place, the one with the nearest point."""
    holders = [share for share in shares if _holds(share, at)]
    if not holders:
        (west, south), (east, north) = bounds_of(shares)
        raise DataError(
            f"no frame has points at {spelt(at)}. --at takes the frame's own coordinates, where "
            f"x runs from {west:.10g} to {east:.10g} and y from {south:.10g} to {north:.10g}."
        )
    return min(holders, key=lambda share: share.nearest)


def spelt(at: Position) -> str:
    return ", ".join(f"{value:.12g}" for value in at)


def _holds(share: Share, at: Position) -> bool:
    margin = _MARGIN / np.array(metres_per_unit(share.frame.scene, at[1])[:2])
    low, high = share.bounds
    return bool(((low - margin <= at[:2]) & (at[:2] <= high + margin)).all())


def _same_units(scene: Scene, other: Scene) -> bool:
    if scene.units and other.units:
        return bool(np.allclose(scene.units, other.units, rtol=1e-9, atol=0))
    return scene.units == other.units


def _lie_on_each_other(maps: list[Frame]) -> bool:
    """Rooms and tripod scans that each have coordinates of their own do. Tiles do not."""
    if len(maps) < 2:
        return False
    gathering = Gathering(1, lambda frame: ())
    for frame in first_middle_last(maps):
        gathering.add(frame, frame.open())
    shares = [share for share in gathering.finish() if share.total]
    return are_piled([Footprint(each.frame.key, each.bounds.ravel().tolist()) for each in shares])
