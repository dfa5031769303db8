"""Frames as points, between which distances are measured."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError

#: A frame with under this share of the usual one's size, such as a sliver at a map's edge, has odd
#: shares by chance. It counts for less, in proportion.
_FULL_SIZE = 0.25
#: Tables of distances are made this many entries at a time, to stay in the processor's cache.
_ENTRIES = 1 << 17


@dataclass(frozen=True)
class Space:
    #: The row of the frame at each place.
    rows: Array
    points: Array
    #: What each frame counts for: 1, or less for a small one.
    merits: Array
    #: The same, with that of all the frames for which it stands in.
    weights: Array
    #: The mean of each share.
    mean: Array
    #: No two points are further apart.
    widest: float

    @classmethod
    def of(cls, shares: Array, sizes: Array | None = None) -> Space:
        """Rows of zeros have nothing to go by, and are left out."""
        rows = np.flatnonzero(shares.any(axis=1))
        if not len(rows):
            raise DataError("every frame is empty, so there are none to choose from")
        own = np.ones(len(rows)) if sizes is None else sizes[rows]
        weights = np.minimum(own / (_FULL_SIZE * np.median(own)), 1)
        # As in scene distance, a rare class counts as much as a common one.
        values = shares[rows]
        mean = np.average(values, 0, weights)
        deviation = np.sqrt(np.average((values - mean) ** 2, 0, weights))
        varies = np.ptp(values, axis=0) > 1e-12
        points = np.where(varies, values - mean, 0) / np.where(varies, deviation, 1)
        widest = 2 * np.sqrt((points**2).sum(axis=1).max())
        return cls(rows, points, weights, weights, mean, widest)

    def only(self, places: Array, weights: Array) -> Space:
        rows, points, merits = self.rows[places], self.points[places], self.merits[places]
        return replace(self, rows=rows, points=points, merits=merits, weights=weights)

    def places(self, rows: list[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.rows, rows)).tolist()

    def distances(self, place: int) -> Array:
        products = self.points @ self.points[place]
        return np.sqrt(np.maximum(self._squares + self._squares[place] - 2 * products, 0))

    def nearest(self, places: Array) -> tuple[Array, Array]:
        """For each point, the nearest of `places`, and how far that is."""
        which, squares = np.empty(len(self.rows), int), self._squares.copy()
        others, step = -2 * self.points[places].T, max(_ENTRIES // len(places), 1)
        for start in range(0, len(self.rows), step):
            part = slice(start, start + step)
            table = self.points[part] @ others
            table += self._squares[places]
            which[part] = table.argmin(axis=1)
            squares[part] += table[np.arange(len(table)), which[part]]
        return places[which], np.sqrt(np.maximum(squares, 0))

    @cached_property
    def _squares(self) -> Array:
        return (self.points**2).sum(axis=1)
