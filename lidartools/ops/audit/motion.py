"""Objects that may move, and where each has gone in a neighbouring frame."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.audit.cells import Cells

#: In metres a second, and the metres by which an object's centre shifts with the view of it.
_TOP_SPEED, _SLACK = 40.0, 1.0
#: Objects are followed for at most this many seconds. Without times, frames are `_PERIOD` apart.
_LONGEST, _PERIOD = 0.35, 0.1
#: An object is in the same place if this share of its cells meets something that can move.
_OVERLAP = 0.5
#: It is part of the still world if this share meets something that cannot.
_EMBEDDED = 0.7
#: What it costs a match to differ in class, and the most that a match may cost.
_OTHER_CLASS, _WORST = 0.4, 1.8


class Objects:
    """The connected pieces of one frame's dynamic classes."""

    def __init__(self, cells: Cells, dynamic: Array) -> None:
        """`dynamic` says of each class, from 0, whether it can move."""
        self._frame, self._dynamic = cells.frame, dynamic
        self._members = np.flatnonzero(dynamic[cells.classes])
        self._owners = cells.components(self._members)
        self._cells = np.bincount(self._owners)
        self._classes = np.zeros(len(self._cells), np.uint16)
        self._classes[self._owners] = cells.classes[self._members]
        self._points = np.bincount(self._owners, cells.counts[self._members])
        metres = cells.positions(self._members) * cells.size
        self._centres = np.column_stack([self._mean(axis) for axis in metres.T])
        x, y, z = (metres - self._centres[self._owners]).T
        self._spreads = np.sqrt(np.column_stack([self._mean(x * x + y * y), self._mean(z * z)]))

    def _mean(self, of_cells: Array) -> Array:
        return np.bincount(self._owners, of_cells) / self._cells

    def allow_for_motion(self, votes: Array, other: "Objects", offset: int) -> None:
        """Change another frame's votes on each object that is not in the same place there.

        It gets the class of the object that it matches, or no vote.
        """
        theirs = votes[self._members]
        overlap = self._mean(self._dynamic[theirs])
        embedded = self._mean(theirs > 0) - overlap >= _EMBEDDED
        matched = self._matched_classes(other, offset)
        in_place = (overlap >= _OVERLAP) | (embedded & (matched == 0))
        votes[self._members] = np.where(in_place[self._owners], theirs, matched[self._owners])

    def _matched_classes(self, other: "Objects", offset: int) -> Array:
        """Objects pair off, the closest in place, size and shape first. The rest get class 0."""
        matched = np.zeros(len(self._cells), np.uint16)
        seconds = self._seconds_to(other, offset)
        if seconds > _LONGEST:
            return matched
        way = np.linalg.norm(self._centres[:, None] - other._centres, axis=2)
        way /= _SLACK + _TOP_SPEED * seconds
        spreads = np.abs(np.log((self._spreads[:, None] + 0.1) / (other._spreads + 0.1)))
        costs = way + spreads.sum(axis=2) + np.abs(np.log(self._points[:, None] / other._points))
        costs += _OTHER_CLASS * (self._classes[:, None] != other._classes)
        pairs = np.argwhere((way <= 1) & (costs <= _WORST))
        taken = set()
        for own, theirs in pairs[np.argsort(costs[tuple(pairs.T)], kind="stable")].tolist():
            if not matched[own] and theirs not in taken:
                matched[own] = other._classes[theirs]
                taken.add(theirs)
        return matched

    def _seconds_to(self, other: "Objects", offset: int) -> float:
        one, another = self._frame, other._frame
        start, end = one.place().time, another.place().time
        if start is not None and end is not None:
            return abs(end - start)
        return abs(offset) * _PERIOD
