"""Putting the frames of maps on one plane, in metres, where gaps can be measured."""

from itertools import combinations

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import differing_crs, group_by_crs
from lidartools.core.errors import DataError, log, require
from lidartools.core.frame import Frame
from lidartools.ops import boxes
from lidartools.ops.split.rule import Splitting
from lidartools.ops.tile.grid import is_patch_name

#: The shortest degree of latitude, in metres. Lengths made with it are never too long.
_DEGREE = 110_574.0
#: In metres: how far apart the datums of one country may put a point.
_DATUM_SHIFT = 1000.0


def on_the_ground(frames: list[Frame], extents: Array, rule: Splitting) -> Array:
    """Each frame's box in metres, or NaN where positions say nothing of what is near."""
    if rule.metres:
        _refuse_near_in_other_crs(frames, extents, rule.metres)
    in_degrees = np.array([frame.scene.units is None for frame in frames])
    per_degree = _metres_per_degree(extents[in_degrees])
    units = np.array([f.scene.units[:2] if f.scene.units else per_degree for f in frames])
    placed = extents * np.tile(units, 2)

    unstated = [not (frame.scene.crs or is_patch_name(frame.scene.name)) for frame in frames]
    local = boxes.near_origin(placed) & unstated
    if rule.gap is None and local.any() and boxes.are_stacked(placed[local]):
        log.info(
            "the clouds lie on top of each other near (0, 0) with no CRS, so whole scenes are "
            "held out. If they share their coordinates, give --gap."
        )
        placed[local] = np.nan
    return placed


def _metres_per_degree(extents: Array) -> tuple[float, float]:
    """East and north, at the latitude where a degree of longitude is shortest."""
    latitude = min(np.abs(np.nan_to_num(extents[:, 1::2])).max(initial=0), 90)
    return _DEGREE * np.cos(np.radians(latitude)), _DEGREE


def _refuse_near_in_other_crs(frames: list[Frame], extents: Array, gap: float) -> None:
    """Maps of different countries may be split together, but neighbours must share a CRS."""
    groups = group_by_crs({frame.scene.name: frame.scene for frame in frames}.values())
    if len(groups) < 2:
        return
    pyproj = require("pyproj", "formats", "comparing maps in different CRSs")
    on_globe = []
    for scenes in groups:
        names = {scene.name for scene in scenes}
        box = boxes.around(extents[[frame.scene.name in names for frame in frames]])
        try:
            change = pyproj.Transformer.from_crs(scenes[0].crs, "EPSG:4326", always_xy=True)
            on_globe.append(change.transform_bounds(*box))
        except pyproj.exceptions.ProjError:
            # A CRS that cannot be put on the globe may be anywhere.
            on_globe.append((-180, -90, 180, 90))
    metres = np.array(on_globe) * np.tile(_metres_per_degree(np.array(on_globe)), 2)
    apart = boxes.distances(metres, metres)
    for first, second in combinations(range(len(groups)), 2):
        if apart[first, second] <= gap + _DATUM_SHIFT:
            one, other = groups[first][0], groups[second][0]
            error = differing_crs(one.name, one.crs, other.name, other.crs, "keeping a gap")
            raise DataError(f"{error} Or give --gap 0, which accepts neighbouring tiles.")
