"""A small forest for each fold, trained on the ground of the others."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import LidarError
from lidartools.core.frame import Frame
from lidartools.learn.asking.features import FeatureSet
from lidartools.learn.auditing import pieces
from lidartools.learn.auditing.folds import FOLDS, Folds, Stripes, plan_of
from lidartools.learn.auditing.record import Record
from lidartools.learn.auditing.sample import Sample, draw_sample
from lidartools.learn.forest import trees
from lidartools.learn.forest.cells import Described
from lidartools.ops.audit.evidence import Finding, Inquiry, Unusable

_ROUNDS = 30
#: A forest that has fewer examples of a class does not judge the points that carry it.
_FEWEST_EXAMPLES = 40
#: How much of the classes' true frequencies, which the sample hides, is given back.
_PRIOR = 0.5
_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True)
class _Forest:
    arrays: dict[str, Array]
    classes: Array
    prior: Array

    def verdict(self, features: Array, label: Array) -> tuple[Array, Array]:
        """For features [F, N]: the likeliest class or 0, and its lead over `label`."""
        scores = trees.votes(self.arrays, features, len(self.classes)) + self.prior[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        own = np.minimum(np.searchsorted(self.classes, label), len(self.classes) - 1)
        known = self.classes[own] == label
        lead = (1 - odds[own, np.arange(len(own))]) / odds.sum(axis=0)
        return self.classes[scores.argmax(axis=0)] * known, lead * known


class CrossValidated:
    """A `Witness` that is trained on the source itself."""

    name = "A model that never saw this ground"
    sure = True

    def __init__(self, inquiry: Inquiry) -> None:
        frames = inquiry.source.frames
        try:
            trees.library()
        except LidarError as error:
            raise Unusable(str(error)) from None
        self._chosen = FeatureSet.of(frames, inquiry.threads).chosen
        self.tiles = pieces.tiles_for(self._chosen)
        sample = draw_sample(inquiry, self._chosen)
        self._folds = Folds.of(frames, sample.plan)
        stripes = self._stripes_of(sample, frames)
        with ThreadPoolExecutor(min(inquiry.threads, FOLDS)) as pool:
            train = partial(_train, sample, stripes, inquiry.seed)
            self._forests = list(pool.map(train, range(FOLDS)))

        best, lead = self._verdict(
            lambda cells: np.ascontiguousarray(sample.features[cells].T), sample.label, stripes.fold
        )
        if not best.any():
            raise Unusable(self._why_not())
        self.record = Record()
        self.record.add(sample.label, best, lead, sample.weight)
        self.basis = f"a forest, cross-validated by {self._folds.describe(len(frames))}"

    def map_verdicts(
        self, frame: Frame, content: Content, work: Callable[[Block], list[Finding]]
    ) -> list[list[Finding]]:
        def judge(cells: Described, piece: Block) -> list[Finding]:
            # The points of one cell and one class share their verdict.
            keys = piece["cell"].astype(np.int64) << 16 | piece["label"]
            _, first, shared = np.unique(keys, return_index=True, return_inverse=True)
            fold = self._folds.stripes(frame, plan_of(frame, piece["metres"][first])).fold
            cell, label = piece["cell"][first], piece["label"][first]
            best, lead = self._verdict(lambda some: cells.of(cell[some]), label, fold)
            return work(piece | {"best": best[shared], "lead": lead[shared]})

        return pieces.map_described(frame, content, self._chosen, judge)

    def _verdict(
        self, features_of: Callable[[Array], Array], label: Array, fold: Array
    ) -> tuple[Array, Array]:
        best, lead = np.zeros(len(label), np.uint16), np.zeros(len(label), np.float32)
        for number, forest in enumerate(self._forests):
            members = np.flatnonzero(fold == number)
            for start in range(0, len(members), _CELLS_AT_ONCE):
                if forest:
                    some = members[start : start + _CELLS_AT_ONCE]
                    best[some], lead[some] = forest.verdict(features_of(some), label[some])
        return best, lead

    def _stripes_of(self, sample: Sample, frames: list[Frame]) -> Stripes:
        stripes = np.empty((len(Stripes._fields), len(sample.label)), np.int64)
        for number in np.unique(sample.frame):
            own = sample.frame == number
            stripes[:, own] = self._folds.stripes(frames[number], sample.plan[own])
        return Stripes(*stripes)

    def _why_not(self) -> str:
        if self._folds.stretches:
            return (
                "without poses, these few scans cannot be divided by their ground "
                "(`lidartools register` estimates poses)"
            )
        return "there is too little labelled ground to learn from one part and judge another"


def _train(sample: Sample, stripes: Stripes, seed: int, fold: int) -> _Forest | None:
    usable = stripes.clear_of(fold)
    usable &= np.bincount(sample.label, usable)[sample.label] >= _FEWEST_EXAMPLES
    classes, first, target = np.unique(sample.label[usable], return_index=True, return_inverse=True)
    if len(classes) < 2:
        return None
    # One thread each, since the folds are trained side by side.
    arrays = trees.grow_random(sample.features[usable], target, _ROUNDS, seed, threads=1)
    prior = _PRIOR * np.log(sample.weight[usable][first])
    return _Forest(arrays, classes, prior.astype(np.float32))
