"""A bounded number of frames that stand in for all, so that choosing takes linear time."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.select.space import Space

#: Up to this many frames, every one is weighed against every other.
_LENGTH = 4000
#: A longer choice needs a longer list, with this many frames for each one chosen.
_FOR_EACH_CHOICE = 4
_ROUNDS = 16


def shortlist(space: Space, count: int, given: list[int], favoured: Array) -> Space:
    """The `given` places, and those worth choosing from. Each weighs as all that it stands in for.

    `favoured` has each place's points of some classes. The frames richest in each are on the list.
    """
    length = max(_LENGTH, _FOR_EACH_CHOICE * count)
    if len(space.rows) - len(given) <= length:
        return space
    listing = _Listing(space)
    listing.add(np.array(given, int))
    for points in favoured.T:
        holders = np.flatnonzero((points > 0) & ~listing.listed)
        richest = holders[np.argsort(-points[holders], kind="stable")]
        listing.add(richest[: length // _FOR_EACH_CHOICE])
    random = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        listing.add(listing.draw(length // _ROUNDS, random))
    places = np.flatnonzero(listing.listed)
    return space.only(places, np.bincount(listing.stand_in, space.weights)[places])


class _Listing:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.listed = np.zeros(len(space.rows), bool)
        #: For each frame, the nearest listed one, and how far that is.
        self.stand_in = np.zeros(len(space.rows), int)
        self._distance = np.full(len(space.rows), space.widest + 1)

    def add(self, places: Array) -> None:
        if not len(places):
            return
        nearest, distance = self._space.nearest(places)
        nearer = distance < self._distance
        self.stand_in[nearer], self._distance[nearer] = nearest[nearer], distance[nearer]
        self.listed[places] = True
        self.stand_in[places], self._distance[places] = places, 0

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """The further a frame is from the list, the likelier, so that odd frames get on it."""
        free = np.flatnonzero(~self.listed)
        chances = self._space.weights[free] * self._distance[free] ** 2
        # The largest of these ratios are a weighted draw without replacement.
        lots = chances / random.exponential(size=len(free))
        return free[np.argsort(-lots, kind="stable")[:count]]
