"""Predictions that have coordinates, joined to the true points at the same positions."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lidartools.core import limits
from lidartools.core.content import BLOCK_POINTS, Array, Block, Layer, Wrapped, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.sources.predictions.answers import ROW, Answers
from lidartools.sources.predictions.by_position.held import Held
from lidartools.sources.predictions.by_position.precision import coordinate_steps
from lidartools.sources.predictions.by_position.reordering import (
    CLASS,
    Outcome,
    Reordering,
    TangledError,
    in_tolerances,
)
from lidartools.sources.predictions.by_position.spaces import Space, spaces
from lidartools.sources.predictions.trees import Regions

#: Columns that tell apart the points at one position, where both files have them unchanged.
HINTS = frozenset({"gps_time", "return_number", "intensity", "raw_label"})
#: Above this share of undecided points, the pairing would decide the score.
_MOST_UNDECIDED = 0.001
_BY_ROW = "If the rows do correspond, add --match order."
_BY_NEAREST = "If they were thinned, cut or moved, add --match nearest --tolerance METRES."


class _Reordered(NamedTuple):
    #: How many blocks agreed row by row. The answers count theirs from the next.
    agreeing: int
    answers: Answers
    #: No rows of each predicted column.
    empty: Block

    def block(self, number: int, count: int, columns: Collection[str]) -> Block:
        like = self.empty
        blank = {c: np.empty((count, *like[c].shape[1:]), like[c].dtype) for c in columns}
        return self.answers.fill(number, blank)


class ByPosition(Wrapped):
    """A frame with some columns from another. `theirs` gives each one's name there.

    Blocks pass straight through while their rows agree. From the first that does not, the rest of
    both clouds is held back and matched, once for all passes.
    """

    def __init__(
        self, truth: Frame, predicted: Frame, theirs: dict[str, str], threads: int | None
    ) -> None:
        super().__init__(truth.open())
        self._other = predicted.open()
        self.long = self.long or self._other.long
        self._truth, self._predicted, self._theirs = truth, predicted, theirs
        self._hints, self._threads = sorted(HINTS & truth.columns & predicted.columns), threads
        self._reordered: _Reordered | None = None

    def hold(self) -> None:
        self.inner.hold()
        self._other.hold()

    def layer(self, name: str) -> Layer:
        has_model = name == "model" and "prediction" in self._theirs
        return (self._other if has_model else self.inner).layer(name)

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        theirs = {name: self._theirs[name] for name in columns if name in self._theirs}
        ours = set(columns) - theirs.keys()
        if not theirs:
            yield from self.inner.blocks(columns)
            return
        align = self._aligned_again if self._reordered else self._aligned
        for points, other in align(ours, set(theirs.values())):
            yield {c: other[theirs[c]] if c in theirs else points[c] for c in columns}

    def _aligned(self, ours: set[str], theirs: set[str]) -> Iterator[tuple[Block, Block]]:
        compared = {"xyz", *self._hints}
        true_blocks = self.inner.blocks(ours | compared | (self._truth.columns & {"label"}))
        other_blocks = self._other.blocks(theirs | compared)
        agreeing = passed = 0
        while True:
            points, other = next(true_blocks, {}), next(other_blocks, {})
            if not (points or other):
                return
            if not self._rows_agree(points, other):
                break
            agreeing, passed = agreeing + 1, passed + length(points)
            yield points, other
        del other_blocks, other
        truth = Held(in_blocks(chain([points] if points else [], true_blocks)), self._hints)
        self._reordered = reordered = self._reorder(truth, agreeing, passed)
        for number, points in enumerate(truth):
            yield points, reordered.block(number, length(points), theirs)

    def _aligned_again(self, ours: set[str], theirs: set[str]) -> Iterator[tuple[Block, Block]]:
        assert self._reordered
        true_blocks = self.inner.blocks(ours or {"xyz"})
        for other in islice(self._other.blocks(theirs), self._reordered.agreeing):
            yield next(true_blocks), other
        for number, points in enumerate(in_blocks(true_blocks)):
            yield points, self._reordered.block(number, length(points), theirs)

    def _rows_agree(self, points: Block, other: Block) -> bool:
        if not (points and other) or length(points) != length(other):
            return False
        if any(_is_shuffled(points[name], other[name]) for name in self._hints):
            return False
        truth, predicted = points["xyz"], other["xyz"]
        if np.array_equal(truth, predicted):
            return True
        true_step = coordinate_steps(truth, self._truth.scene)
        step = coordinate_steps(predicted, self._predicted.scene)
        candidates = spaces(self._truth, self._predicted, true_step, step)
        return any(space.rows_agree(truth, predicted) for space in candidates)

    def _reorder(self, truth: Held, agreeing: int, passed: int) -> _Reordered:
        # The predictions are read anew, with every column that a later pass may ask for.
        columns = self._predicted.columns & {*self._theirs.values()}
        blocks = self._predicted.open().blocks({"xyz", *self._hints, *columns})
        predicted = Held(islice(blocks, agreeing, None), self._hints)
        total = passed + truth.count
        if predicted.count != truth.count:
            raise DataError(
                f"{self._predicted.file} holds {passed + predicted.count:,} points, but "
                f"{self._truth.key} has {total:,} points. Predict for every point. {_BY_NEAREST}"
            )
        first_true, first = next(iter(truth)), next(iter(predicted))
        true_step = coordinate_steps(first_true["xyz"], self._truth.scene, truth.largest)
        step = coordinate_steps(first["xyz"], self._predicted.scene, predicted.largest)
        empty = {name: first[name][:0].copy() for name in columns}
        failures = []
        for space in spaces(self._truth, self._predicted, true_step, step):
            answers, strays, undecided = self._match(truth, predicted, set(columns), space)
            if not strays and undecided <= _MOST_UNDECIDED * total:
                return _Reordered(agreeing, answers, empty)
            failures.append((strays, undecided))
        raise self._refusal(*min(failures), total)

    def _match(self, truth: Held, predicted: Held, columns: set[str], space: Space) -> Outcome:
        hints = [name for name in self._hints if truth.has_values_of(predicted, name)]

        def true_side() -> Iterator[Block]:
            for number, block in enumerate(truth):
                yield {name: block[name] for name in hints} | {
                    "xyz": in_tolerances(space.truth(block["xyz"]), space.tolerance),
                    CLASS: block.get("label", np.zeros(length(block), np.uint16)),
                    ROW: np.arange(length(block)) + number * BLOCK_POINTS,
                }

        def predicted_side() -> Iterator[Block]:
            for block in predicted:
                yield {name: block[name] for name in (*hints, *columns)} | {
                    "xyz": in_tolerances(space.predicted(block["xyz"]), space.tolerance),
                    CLASS: block["prediction"],
                }

        # From both clouds, so that no region is huge where the clouds do not meet.
        samples = space.truth(truth.sample[::2]), space.predicted(predicted.sample[1::2])
        regions = Regions(in_tolerances(np.concatenate(samples), space.tolerance))
        truth_is_finer = bool(space.truth.step.sum() <= space.predicted.step.sum())
        try:
            reordering = Reordering(regions, hints, columns, truth_is_finer)
            return reordering.run(true_side(), predicted_side(), self._threads)
        except TangledError:
            raise DataError(
                f"{self._predicted.file} does not list the points of {self._truth.key} in their "
                f"order, and more than the limit of {limits.POINTS_TANGLED:,} of them lie too "
                "close together to be paired part by part. Add --match nearest --tolerance METRES."
            ) from None

    def _refusal(self, strays: int, undecided: int, total: int) -> DataError:
        predicted, truth = self._predicted.file, self._truth.key
        if strays:
            return DataError(
                f"{predicted} holds other points than {truth}: {strays:,} of {total:,} have no "
                f"partner at the same position. {_BY_NEAREST} {_BY_ROW}"
            )
        return DataError(
            f"{predicted} lists the points of {truth} in another order, and its coordinates are "
            f"too coarse to tell {undecided:,} of them apart. Save them in float64, or in "
            f"the truth's order. {_BY_ROW}"
        )


def _is_shuffled(first: Array, second: Array) -> bool:
    """Points at one position may have changed places, which only their other columns show."""
    return not np.array_equal(first, second) and np.array_equal(np.sort(first), np.sort(second))
