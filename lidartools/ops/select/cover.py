"""Choosing, one by one, the frame that brings all the others nearest to a chosen one."""

import heapq
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.ops.select.shortlist import shortlist
from lidartools.ops.select.space import Space


class Choice(NamedTuple):
    row: int
    #: The share of the frames' summed distance to their nearest chosen one that it took away.
    gain: float
    #: The column of `favoured` whose turn it was, if any.
    turn: int | None


def cover(
    space: Space, count: int, given: list[int], favoured: Array | None = None
) -> list[Choice]:
    """`favoured` has each row's points of some classes, which take turns to choose a holder."""
    taken = space.places(given)
    if count > len(space.rows) - len(taken):
        raise DataError(
            f"there are {len(space.rows) - len(taken):,} frames to choose from, not "
            "counting any that are given or empty. Lower --count."
        )
    if favoured is None:
        favoured = np.zeros((space.rows[-1] + 1, 0))
    listed = shortlist(space, count, taken, favoured[space.rows])
    chosen = _choose(listed, count, given, favoured[listed.rows])
    # The gains that we report are those of all the frames, not of their stand-ins.
    search = _Search(space, taken)
    return [
        Choice(row, search.take(int(np.searchsorted(space.rows, row))), turn)
        for row, turn in chosen
    ]


def _choose(
    space: Space, count: int, given: list[int], favoured: Array
) -> list[tuple[int, int | None]]:
    """Each chosen row, and whose turn it was."""
    search = _Search(space, space.places(given))
    turns = [
        (turn, _Queue(np.sqrt(points / points.max())))
        for turn, points in enumerate(favoured.T)
        if points.any()
    ]
    everyone = _Queue(space.merits)
    chosen: list[tuple[int, int | None]] = []
    while len(chosen) < count:
        turn, queue = turns.pop(0) if turns else (None, everyone)
        if (place := queue.best(search)) is None:
            continue
        search.take(place)
        chosen.append((int(space.rows[place]), turn))
        if turn is not None:
            turns.append((turn, queue))
    return chosen


class _Search:
    def __init__(self, space: Space, given: list[int]) -> None:
        self._space = space
        self.taken = set(given)
        #: Each point's distance to its nearest chosen one.
        self._nearest = np.full(len(space.rows), space.widest)
        if given:
            _, self._nearest = space.nearest(np.array(given))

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
