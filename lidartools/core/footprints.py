"""Where frames lie on the ground, and which of them belong on one map."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidartools.core.crs import same_crs

#: Tiles of one survey cover their ground about once. Rooms, each about its own origin, pile up.
_MOST_LAYERS = 2.0
#: Rooms with coordinates of their own lie within this of the origin, and strips of a survey do not.
_NEAR_ORIGIN = 1000.0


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
    bounds = np.array([footprint.bounds for footprint in footprints], float)
    if len(bounds) < 2 or np.abs(bounds).max() >= _NEAR_ORIGIN:
        return False
    low, high = bounds[:, :2], bounds[:, 2:]
    areas = (high - low).prod(axis=1)
    if areas.sum() > _MOST_LAYERS * (high.max(axis=0) - low.min(axis=0)).prod():
        return True
    # A few rooms make too few layers, but each lies mostly within the largest.
    largest = areas.argmax()
    shared = np.minimum(high, high[largest]) - np.maximum(low, low[largest])
    return bool((shared.clip(0).prod(axis=1) > areas / 2).all())
