"""Choosing, one by one, the frame that brings all the others nearest to a chosen one."""

import heapq
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError

#: A frame with under this share of the usual one's size, such as a sliver at a map's edge, has odd
#: shares by chance. It counts for less, in proportion.
_FULL_SIZE = 0.25


class Choice(NamedTuple):
    row: int
    #: The share of the frames' summed distance to their nearest chosen one that it took away.
    gain: float
    #: The column of `favoured` whose turn it was, if any.
    turn: int | None


class Space:
    """The frames as points. Rows of zeros have nothing to go by, and are left out."""

    def __init__(self, shares: Array, sizes: Array | None = None) -> None:
        #: The row of each point.
        self.rows = np.flatnonzero(shares.any(axis=1))
        if not len(self.rows):
            raise DataError("every frame is empty, so there are none to choose from")
        own = np.ones(len(self.rows)) if sizes is None else sizes[self.rows]
        self.weights = np.minimum(own / (_FULL_SIZE * np.median(own)), 1)
        # As in scene distance, a rare class counts as much as a common one.
        values = shares[self.rows]
        self.mean = np.average(values, 0, self.weights)
        deviation = np.sqrt(np.average((values - self.mean) ** 2, 0, self.weights))
        varies = np.ptp(values, axis=0) > 1e-12
        self.points = np.where(varies, values - self.mean, 0) / np.where(varies, deviation, 1)
        self._squares = (self.points**2).sum(axis=1)
        #: No two points are further apart.
        self.widest = 2 * np.sqrt(self._squares.max())

    def places(self, rows: list[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.rows, rows)).tolist()

    def distances(self, place: int) -> Array:
        products = self.points @ self.points[place]
        return np.sqrt(np.maximum(self._squares + self._squares[place] - 2 * products, 0))


def cover(
    space: Space, count: int, given: list[int], favoured: Array | None = None
) -> list[Choice]:
    """`favoured` has each row's points of some classes, which take turns to choose a holder."""
    search = _Search(space, space.places(given))
    if count > len(space.rows) - len(search.taken):
        raise DataError(
            f"there are {len(space.rows) - len(search.taken):,} frames to choose from, not "
            "counting any that are given or empty. Lower --count."
        )
    amounts = np.zeros(0) if favoured is None else favoured[space.rows].T
    turns = [
        (turn, _Queue(np.sqrt(points / points.max())))
        for turn, points in enumerate(amounts)
        if points.any()
    ]
    everyone = _Queue(space.weights)
    chosen: list[Choice] = []
    while len(chosen) < count:
        turn, queue = turns.pop(0) if turns else (None, everyone)
        if (place := queue.best(search)) is None:
            continue
        chosen.append(Choice(int(space.rows[place]), search.take(place), turn))
        if turn is not None:
            turns.append((turn, queue))
    return chosen


class _Search:
    def __init__(self, space: Space, given: list[int]) -> None:
        self._space = space
        self.taken: set[int] = set()
        #: Each point's distance to its nearest chosen one.
        self._nearest = np.full(len(space.rows), space.widest)
        for place in given:
            self.take(place)

    def gain(self, place: int) -> float:
        nearer = np.maximum(self._nearest - self._space.distances(place), 0)
        return float((nearer * self._space.weights).sum())

    def take(self, place: int) -> float:
        """Returns the share of the summed distance that went."""
        gain, before = self.gain(place), float((self._nearest * self._space.weights).sum())
        self.taken.add(place)
        np.minimum(self._nearest, self._space.distances(place), out=self._nearest)
        return gain / before if before else 0.0


class _Queue:
    """Candidates by their gain times their merit. Those of no merit are not candidates."""

    def __init__(self, merits: Array) -> None:
        self._merits = merits.tolist()
        self._heap = [
            (-np.inf, -merit, place, -1) for place, merit in enumerate(self._merits) if merit
        ]
        heapq.heapify(self._heap)

    def best(self, search: _Search) -> int | None:
        # A gain only falls as others are chosen, so an old gain bounds it from above.
        while self._heap:
            *_, place, measured = heapq.heappop(self._heap)
            if place in search.taken:
                continue
            if measured == len(search.taken):
                return place
            merit = self._merits[place]
            worth = round(search.gain(place) * merit, 6)
            heapq.heappush(self._heap, (-worth, -merit, place, len(search.taken)))
        return None
