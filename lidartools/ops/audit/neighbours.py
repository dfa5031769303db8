"""Evidence from neighbouring frames: they see the same place, or object, and call it otherwise."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from lidartools.core.content import Array
from lidartools.core.labels import LabelSet
from lidartools.ops.audit.cells import Cells
from lidartools.ops.audit.evidence import Finding
from lidartools.ops.audit.motion import Objects

NO_NEIGHBOURS = (
    "it needs three or more labelled scans of one drive, with their poses (--poses reads them, "
    "and `register` makes them)"
)
#: A cell is outvoted if at least this many frames are against it, and this many for each in favour.
FEWEST_VOTERS, _MAJORITY = 2, 3
_FEWEST_POINTS = 10
#: A finding is the whole of an object if this share of the object's points is outvoted.
_MOST_OF_IT = 0.5
#: Part of an object is less often a mistake than the whole: borders are drawn anew in each frame.
_PART = 0.6
#: This many points halve a score. A few points of ground or wall are often one beam on a border.
_FEW_OF_AN_OBJECT, _FEW_OF_A_SURFACE = 5, 25
#: The scraps of one object touch in a grid of this many cells to a side.
_SCRAPS = 4
#: A region of more points is no sliver.
_LARGEST_SLIVER = 60


class Neighbours:
    def __init__(self, label_set: LabelSet) -> None:
        self._names = label_set.names
        self._dynamic = np.array([False, *(entry.dynamic for entry in label_set.classes)])
        self._objects: WeakKeyDictionary[Cells, Objects] = WeakKeyDictionary()

    def examine(self, cells: Cells, voters: dict[int, Cells]) -> list[Finding]:
        """`voters` are other frames in the same grid, by their offsets."""
        votes = np.array([self._votes(cells, other, offset) for offset, other in voters.items()])
        in_favour = (votes == cells.classes).sum(axis=0)
        against = (votes > 0).sum(axis=0) - in_favour
        outvoted = (against >= FEWEST_VOTERS) & (against >= _MAJORITY * in_favour)
        findings = []
        for region, whole in _regions(cells, outvoted, in_favour > 0, self._dynamic):
            found = self._finding(cells, region, votes[:, region[outvoted[region]]], whole)
            if self._dynamic[found.label] or not _is_sliver(cells, region, found.suggested, voters):
                findings.append(found)
        return findings

    def _votes(self, cells: Cells, other: Cells, offset: int) -> Array:
        votes = cells.votes_of(other, reach=1)
        self._objects_of(cells).allow_for_motion(votes, self._objects_of(other), offset)
        return votes

    def _objects_of(self, cells: Cells) -> Objects:
        if cells not in self._objects:
            self._objects[cells] = Objects(cells, self._dynamic)
        return self._objects[cells]

    def _finding(self, cells: Cells, region: Array, votes: Array, whole: bool) -> Finding:
        """`votes` [voters, cells] are those on the region's outvoted cells."""
        label, rows = int(cells.classes[region[0]]), cells.rows_in(region)
        cast = votes[votes > 0]
        suggested = int(np.bincount(cast[cast != label]).argmax())
        voters = int((votes > 0).any(axis=1).sum())
        agreeing = int((votes == suggested).any(axis=1).sum())
        # A little doubt in each cell makes six voters count for more than two.
        score = (cast == suggested).sum() / (len(cast) + 0.3 * votes.shape[1])
        few = _FEW_OF_AN_OBJECT if self._dynamic[label] else _FEW_OF_A_SURFACE
        score *= (1 if whole else _PART) * len(rows) / (len(rows) + few)
        words = (
            f"Of {voters} neighbouring frames that see it, {agreeing} "
            f"{'calls' if agreeing == 1 else 'call'} it {self._names[suggested - 1]}."
        )
        return Finding(rows, label, suggested, float(score), words)


def _is_sliver(cells: Cells, region: Array, suggested: int, voters: dict[int, Cells]) -> bool:
    """Ground beside a car, wall or kerb is outvoted if the other scans' beams merely missed it.

    So a small region needs enough points where another scan has the suggested class in the very
    same cell, away from this scan's own border with that class.
    """
    if cells.counts[region].sum() > _LARGEST_SLIVER:
        return False
    keys = cells.keys[region]
    contradicted = np.any([other.has_class(suggested, keys, 0) for other in voters.values()], 0)
    on_border = cells.has_class(suggested, keys, 1)
    return cells.counts[region[contradicted & ~on_border]].sum() < _FEWEST_POINTS


def _regions(
    cells: Cells, outvoted: Array, supported: Array, dynamic: Array
) -> Iterator[tuple[Array, bool]]:
    """The cells of each region, and whether it is a whole object or only the outvoted part."""
    members = np.flatnonzero(np.isin(cells.classes, np.unique(cells.classes[outvoted])))
    owners, counts = cells.components(members), cells.counts[members]

    def mostly(which: Array) -> Array:
        """The members whose piece is mostly among these cells."""
        points = np.bincount(owners, counts * which[members])
        return members[(points >= _MOST_OF_IT * np.bincount(owners, counts))[owners]]

    whole = mostly(outvoted)
    # Windows and things in front break a vehicle into scraps, which few frames can vote on.
    loose = np.union1d(whole, mostly(~supported))
    for region in [
        *_pieces(cells, whole[~dynamic[cells.classes[whole]]]),
        *_pieces(cells, loose[dynamic[cells.classes[loose]]], _SCRAPS),
    ]:
        points = cells.counts[region]
        if points[outvoted[region]].sum() >= max(_FEWEST_POINTS, points.sum() / 3):
            yield region, True
            whole = np.union1d(whole, region)
    for region in _pieces(cells, np.setdiff1d(np.flatnonzero(outvoted), whole)):
        if cells.counts[region].sum() >= _FEWEST_POINTS:
            yield region, False


def _pieces(cells: Cells, chosen: Array, coarser: int = 2) -> list[Array]:
    owners = cells.components(chosen, coarser)
    return np.split(chosen[np.argsort(owners, kind="stable")], np.cumsum(np.bincount(owners))[:-1])
