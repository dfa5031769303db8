"""Evidence about whole frames: shuffled, empty, two classes swapped, or another scan's labels."""

from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lidartools.core.errors import plural
from lidartools.ops.audit.cells import Cells
from lidartools.ops.audit.shape import Fault

#: A frame is empty if its share of labelled points is below this part of its neighbours'.
_EMPTY = 0.1
#: The score of an empty frame that has no labelled neighbours, and may just be waiting its turn.
UNLABELLED_SCORE = 0.3
#: `Cells.mixing` from which labels are shuffled. In a sound map they may mix almost as much, where
#: the ground class is a thinned share of the points on the ground.
_SHUFFLED_SCAN, _SHUFFLED_MAP = 0.8, 0.95
#: Another scan's labels mix at least this much, and this many times as much as the neighbours'.
_MISFIT, _MISFIT_RATIO = 0.05, 2.5
#: Two classes are swapped if this share of each one's cells, and this many, hold the other.
_SWAPPED, _SWAPPED_CELLS = 0.6, 20
#: Two placed frames conflict if this share of their common cells differ, and agree below half that.
_UNLIKE = 0.15
_FEWEST_COMMON_CELLS = 50


@dataclass(frozen=True)
class Verdict:
    fault: Fault
    score: float
    words: str
    #: The classes that are wrong throughout the frame, or none if all are.
    classes: tuple[int, ...] = ()

    @property
    def covers_all(self) -> bool:
        return not self.classes


class _Comparison(NamedTuple):
    """Of the cells that two frames have in common."""

    differing: float
    #: Two classes, and the lesser share of their cells that hold the other.
    swap: tuple[int, int, float] | None


class FrameJudge:
    def __init__(self, names: list[str]) -> None:
        self._names = names
        #: For each frame, how it compares with later ones, by their names.
        self._compared: WeakKeyDictionary[Cells, dict[str, _Comparison | None]]
        self._compared = WeakKeyDictionary()

    def verdicts(self, window: dict[int, Cells]) -> dict[int, Verdict]:
        """For those frames of a window that are spoiled.

        Each test takes only the frames that passed the ones before, so none is blamed for another.
        """
        verdicts: dict[int, Verdict] = {}
        for test in (_empty, _shuffled, _misfit):
            sound = {offset: cells for offset, cells in window.items() if offset not in verdicts}
            for offset, cells in sound.items():
                if verdict := test(
                    cells, [other for other in sound.values() if other is not cells]
                ):
                    verdicts[offset] = verdict
        sound = {offset: cells for offset, cells in window.items() if offset not in verdicts}
        return verdicts | self._outvoted(sound)

    def _outvoted(self, window: dict[int, Cells]) -> dict[int, Verdict]:
        """The frames that conflict with a group of frames larger than their own."""
        allies = dict.fromkeys(window, 0)
        conflicts: dict[int, dict[int, _Comparison]] = {offset: {} for offset in window}
        for one, other in combinations(sorted(window), 2):
            if (found := self._comparison(window[one], window[other])) is None:
                continue
            # Without poses the sensor's own motion makes cells differ, and only swaps stand out.
            differing = found.differing if window[one].placed else 0
            if found.swap or differing >= _UNLIKE:
                conflicts[one][other] = conflicts[other][one] = found
            elif differing < _UNLIKE / 2:
                allies[one] += 1
                allies[other] += 1
        verdicts = {}
        for offset, others in conflicts.items():
            against = [found for other, found in others.items() if allies[other] > allies[offset]]
            if len(against) > allies[offset] + 1:
                verdicts[offset] = self._conflict(against)
        return verdicts

    def _comparison(self, one: Cells, other: Cells) -> _Comparison | None:
        known = self._compared.setdefault(one, {})
        if other.frame.name not in known:
            known[other.frame.name] = _compare(one, other)
        return known[other.frame.name]

    def _conflict(self, against: list[_Comparison]) -> Verdict:
        others = plural(len(against), "neighbouring frame")
        if swaps := [found.swap for found in against if found.swap]:
            one, other, share = max(swaps, key=lambda swap: swap[2])
            words = (
                f"{self._names[one - 1]} and {self._names[other - 1]} look swapped: each lies "
                f"where {others} have the other, in up to {share:.0%} of its cells."
            )
            return Verdict("swapped", 0.5 + 0.45 * share, f"The classes {words}", (one, other))
        differing = median(found.differing for found in against)
        words = (
            f"It differs from {others}, which agree with each other, in {differing:.0%} of the "
            "cells that they share. Its labels may be another scan's, or its pose wrong."
        )
        return Verdict("unlike", min(0.5 + differing, 0.9), words)


def _empty(cells: Cells, others: list[Cells]) -> Verdict | None:
    if not cells.valid:
        return None
    share = cells.labelled / cells.valid
    usual = median([other.labelled / other.valid for other in others if other.valid] or [0])
    if share < _EMPTY * usual:
        own = f"Only {share:.1%}" if share else "None"
        words = f"{own} of its points are labelled, against {usual:.0%} in neighbouring frames."
        return Verdict("empty", 0.99 - share / usual, words)
    return None if share else Verdict("empty", UNLABELLED_SCORE, "None of its points are labelled.")


def _shuffled(cells: Cells, others: list[Cells]) -> Verdict | None:
    least = _SHUFFLED_SCAN if cells.frame.scene.scan else _SHUFFLED_MAP
    if cells.mixing is None or cells.mixing < least:
        return None
    words = (
        f"Its labels look shuffled: points side by side differ in class {cells.mixing:.0%} as "
        "often as if the labels were in random order."
    )
    return Verdict("shuffled", min(cells.mixing, 0.99), words)


def _misfit(cells: Cells, others: list[Cells]) -> Verdict | None:
    """Another scan's labels come in runs, as true ones do, but the runs miss the objects."""
    known = sorted(other.mixing for other in others if other.mixing is not None)
    if cells.mixing is None or not known:
        return None
    usual = known[(len(known) - 1) // 2]
    if cells.mixing < max(_MISFIT, _MISFIT_RATIO * usual):
        return None
    words = (
        "Its labels do not follow its shapes, and may be another scan's: points side by side "
        f"differ in class {cells.mixing:.0%} as often as by chance, against {usual:.1%} in "
        "neighbouring frames."
    )
    return Verdict("another scan", min(1 - usual / cells.mixing, 0.98), words)


def _compare(one: Cells, other: Cells) -> _Comparison | None:
    votes = one.votes_of(other, reach=0)
    own, votes = one.classes[votes > 0].astype(np.int64), votes[votes > 0]
    if len(own) < _FEWEST_COMMON_CELLS:
        return None
    sizes, differs = np.bincount(own), own != votes
    codes, counts = np.unique(own[differs] << 16 | votes[differs], return_counts=True)
    shares = counts / sizes[codes >> 16]
    turned = {
        divmod(int(codes[n]), 1 << 16): float(shares[n])
        for n in np.flatnonzero((counts >= _SWAPPED_CELLS) & (shares >= _SWAPPED))
    }
    swaps = [
        (a, b, min(turned[a, b], turned[b, a])) for a, b in turned if a < b and (b, a) in turned
    ]
    largest = max(swaps, key=lambda swap: sizes[swap[0]] + sizes[swap[1]], default=None)
    return _Comparison(float(differs.mean()), largest)
