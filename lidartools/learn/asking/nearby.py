"""Which of some spots lie near others in the same world, and how much they have in common."""

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels.affinity import find_affinities
from lidartools.learn.asking.spots import Spots

#: Two points within this many metres are one spot.
ONE_SPOT = 0.2
#: In metres. Nothing further off is near, and worlds are set much further apart than this.
_FURTHEST, _BETWEEN_WORLDS = 50.0, 1024.0
#: Heights count threefold in a search, so that the ground finds the ground.
_STRETCH = np.array([1.0, 1.0, 3.0])
#: The points in a cube of this many stretched metres share one search.
_SHARED = 0.75
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 1], np.uint64)


class Nearby:
    def __init__(self, spots: Spots) -> None:
        from scipy.spatial import cKDTree

        self._spots = spots
        self._tree = cKDTree(_positions(spots, _STRETCH))

    def of(self, queries: Spots, count: int) -> tuple[Array, Array]:
        """For each query, the rows of about the `count` nearest spots, and its affinity to each.

        Where there are fewer, the row is -1 and the affinity 0.
        """
        cubes = np.floor(_positions(queries, _STRETCH) / _SHARED).astype(np.int64)
        keys = (cubes.view(np.uint64) * _MIXERS).sum(axis=1)
        _, first, cube_of = np.unique(keys, return_index=True, return_inverse=True)
        near = self._search((cubes[first] + 0.5) * _SHARED, count)[cube_of]
        return near, self._affinities(queries, near)

    def among_themselves(self, count: int) -> tuple[Array, Array]:
        """The same for the spots themselves, of which each is its own neighbour."""
        near = self._search(self._tree.data, count)
        return near, self._affinities(self._spots, near)

    def _search(self, positions: Array, count: int) -> Array:
        _, near = self._tree.query(positions, range(1, count + 1), distance_upper_bound=_FURTHEST)
        return np.where(near < len(self._spots), near, -1).astype(np.int32)

    def _affinities(self, queries: Spots, near: Array) -> Array:
        found, spots = np.empty(near.shape, np.float32), self._spots
        find_affinities(
            queries.places, queries.looks, queries.raised, spots.places, spots.looks, near, found
        )
        return found


class Untouched:
    """Which of some spots are still free to be asked about."""

    def __init__(self, spots: Spots) -> None:
        from scipy.spatial import cKDTree

        self._tree = cKDTree(_positions(spots), balanced_tree=False)
        self.free = np.ones(len(spots), bool)
        self.taken: list[int] = []

    def take(self, row: int) -> None:
        self.taken.append(row)
        self.free[self._tree.query_ball_point(self._tree.data[row], ONE_SPOT)] = False

    def take_around(self, asked: Spots) -> None:
        for position in _positions(asked):
            self.free[self._tree.query_ball_point(position, ONE_SPOT)] = False


def _positions(spots: Spots, stretch: Array | float = 1.0) -> Array:
    return np.column_stack([spots.places[:, :3] * stretch, spots.world * _BETWEEN_WORLDS])
