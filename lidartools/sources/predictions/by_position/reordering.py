"""Pairing two clouds of any size that hold the same positions in another order.

Both are cut into the same regions. Points that could be equal form groups, and nearly every group
is one point of each cloud. Larger groups go to `matching`, and those that reach a region's border
wait until all regions are done.
"""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, length
from lidartools.kernels import nearest
from lidartools.ops.kd_tree import Tree
from lidartools.sources.predictions.answers import ROW, Answers
from lidartools.sources.predictions.by_position.matching import Side, match_points
from lidartools.sources.predictions.trees import Regions, map_regions
from lidartools.store.piles import Piles, take_rows

#: A point's true or predicted class, by which points that are alike in all else pair.
CLASS = "class, on this side"
#: Stands for a position that is not finite, far from any real one.
_NOWHERE = 1e15


class TangledError(Exception):
    """More points than the limit can be told apart only all at once."""


class Outcome(NamedTuple):
    answers: Answers
    #: See `matching.Matching`. The answers are whole only if there are no strays.
    strays: int
    undecided: int


def in_tolerances(xyz: Array, tolerance: Array) -> Array:
    """So that equal points are finite, and under 1 apart on every axis."""
    with np.errstate(over="ignore"):
        scaled = np.divide(xyz, tolerance, dtype=np.float64, order="C")
    if not np.isfinite(scaled).all():
        scaled[~np.isfinite(scaled).all(axis=1)] = _NOWHERE
    return scaled


class Reordering:
    """Both clouds have `xyz` in tolerances, the `hints` and CLASS. The truth has ROW too.

    The truth's rows get the predicted cloud's `columns`.
    """

    def __init__(
        self, regions: Regions, hints: list[str], columns: set[str], truth_is_finer: bool
    ) -> None:
        self._regions, self._hints, self._columns = regions, hints, columns
        self._truth_is_finer = truth_is_finer
        self._lock = threading.Lock()
        self._answers, self._strays, self._undecided = Answers(), 0, 0
        #: The points of groups at borders, each cloud's in one pile.
        self._waiting_fine, self._waiting_coarse = Piles(), Piles()

    def run(
        self, truth: Iterable[Block], predicted: Iterable[Block], threads: int | None
    ) -> Outcome:
        sides = self._by_region(truth), self._by_region(predicted)
        fine, coarse = sides if self._truth_is_finer else sides[::-1]
        numbers = sorted({*fine.numbers, *coarse.numbers})
        map_regions(lambda number: self._pair_region(fine, coarse, number), numbers, threads)
        waiting = self._waiting_fine, self._waiting_coarse
        self._pair_tangled(*(_within_limit(piles, 0) for piles in waiting))
        return Outcome(self._answers, self._strays, self._undecided)

    def _by_region(self, blocks: Iterable[Block]) -> Piles:
        piles = Piles()
        for block in blocks:
            piles.deal(self._regions.locate(block["xyz"])[0], block)
        return piles

    def _pair_region(self, fine_piles: Piles, coarse_piles: Piles, number: int) -> None:
        fine, coarse = _within_limit(fine_piles, number), _within_limit(coarse_piles, number)
        if not (fine and coarse):
            self._pass_on(fine, coarse)
            return
        fine_group, coarse_group = _groups(fine["xyz"], coarse["xyz"])
        count = length(coarse) + length(fine)
        fine_size = np.bincount(fine_group, minlength=count)
        coarse_size = np.bincount(coarse_group, minlength=count)
        at_border = np.zeros(count, bool)
        for points, group in ((fine, fine_group), (coarse, coarse_group)):
            at_border[group[self._at_border(points)]] = True
        self._note(strays=int(np.maximum(fine_size - coarse_size, 0)[~at_border].sum()))

        def members(groups: Array) -> tuple[Block, Block]:
            fine_rows, coarse_rows = (np.flatnonzero(groups[g]) for g in (fine_group, coarse_group))
            return take_rows(fine, fine_rows), take_rows(coarse, coarse_rows)

        settled = ~at_border & (fine_size == coarse_size)
        # A group is named after one of its coarse points, which in a pair is the only one.
        paired = np.flatnonzero((settled & (fine_size == 1))[fine_group])
        self._answer(fine, paired, coarse, fine_group[paired])
        self._pair_tangled(*members(settled & (fine_size > 1)))
        self._wait(*members(at_border))

    def _wait(self, fine: Block, coarse: Block) -> None:
        for piles, points in ((self._waiting_fine, fine), (self._waiting_coarse, coarse)):
            if length(points):
                piles.deal(np.zeros(length(points), np.uint8), points)

    def _pass_on(self, fine: Block, coarse: Block) -> None:
        """For a region that only one cloud has points in."""
        rows = np.flatnonzero(self._at_border(fine or coarse))
        self._wait(take_rows(fine, rows), take_rows(coarse, rows))
        self._note(strays=length(fine) - len(rows) if fine else 0)

    def _at_border(self, points: Block) -> Array:
        return self._regions.locate(points["xyz"])[1] <= 1

    def _pair_tangled(self, fine: Block, coarse: Block) -> None:
        if length(fine) != length(coarse):
            self._note(strays=abs(length(fine) - length(coarse)))
        elif length(fine):
            sides = (Side(p["xyz"], [p[h] for h in self._hints], p[CLASS]) for p in (fine, coarse))
            match = match_points(*sides)
            self._note(match.strays, match.undecided)
            if match.partner is not None:
                self._answer(fine, np.arange(length(fine)), coarse, match.partner)

    def _answer(self, fine: Block, fine_rows: Array, coarse: Block, coarse_rows: Array) -> None:
        sides = (fine, fine_rows), (coarse, coarse_rows)
        (truth, true_rows), (predicted, rows) = sides if self._truth_is_finer else sides[::-1]
        values = take_rows({name: predicted[name] for name in self._columns}, rows)
        self._answers.add(truth[ROW][true_rows], values)

    def _note(self, strays: int, undecided: int = 0) -> None:
        with self._lock:
            self._strays += strays
            self._undecided += undecided


def _within_limit(piles: Piles, number: int) -> Block:
    if piles.count(number) > limits.POINTS_TANGLED:
        raise TangledError
    return piles.read(number)


def _groups(fine: Array, coarse: Array) -> tuple[Array, Array]:
    """A number for each point, which those share that are joined by steps of under 1.

    It is the row of one of the group's coarse points, or above them all if it has none.
    """
    tree, rows = Tree.of(coarse)
    group, touched = tree.twins(), np.empty(len(fine), np.int32)
    nearest.link_close(fine, *tree, group, touched)
    coarse_group = np.empty(len(coarse), np.int32)
    coarse_group[rows] = rows[group]
    return np.where(touched < 0, len(coarse) + np.arange(len(fine)), rows[touched]), coarse_group
