"""Where frames lie on the ground, and which of them belong on one map."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidartools.core.crs import same_crs

#: Tiles of one survey cover their ground about once. Rooms, each about its own origin, pile up.
_MOST_LAYERS = 2.0


class Footprint(NamedTuple):
    name: str
    #: West, south, east and north, in the map's own coordinates.
    bounds: Sequence[float]
    crs: str | None = None


def commonest_crs(footprints: Sequence[Footprint]) -> str | None:
    known = Counter(footprint.crs for footprint in footprints if footprint.crs)
    return known.most_common(1)[0][0] if known else None


def on_one_map(footprints: Sequence[Footprint]) -> list[bool]:
    """Which can be drawn together: those in the commonest CRS, or in none."""
    crs = commonest_crs(footprints)
    if crs is None and are_piled(footprints):
        return [False] * len(footprints)
    return [same_crs(footprint.crs, crs) for footprint in footprints]


def are_piled(footprints: Sequence[Footprint]) -> bool:
    """Whether they lie on top of each other, as scenes with coordinates of their own do."""
    if not footprints:
        return False
    west, south, east, north = np.array([footprint.bounds for footprint in footprints]).T
    covered = ((east - west) * (north - south)).sum()
    return bool(covered > _MOST_LAYERS * (east.max() - west.min()) * (north.max() - south.min()))
