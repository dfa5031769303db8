"""What the answers teach: trees that know how classes look, and the votes of nearby answers."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.learn.asking.nearby import Nearby
from lidartools.learn.asking.spots import LIKELIEST, Spots, likeliest
from lidartools.learn.forest import trees

_ROUNDS, _LEAVES = 50, 16
#: For a few thousand points, of which a class may have one.
_SETTINGS = {
    "num_leaves": _LEAVES,
    "learning_rate": 0.2,
    "min_data_in_leaf": 3,
    "min_data_in_bin": 1,
    "lambda_l2": 4.0,
    "feature_fraction": 0.2,
    "max_bin": 31,
    "boost_from_average": False,
    # Such small trees gain nothing from threads, which on a busy machine wait for each other.
    "num_threads": 1,
}
#: This many answers vote on a point.
_VOTERS = 20
#: A class scores (trees' probability + floor) ** weight * (votes + floor), all to a power.
_TREES_FLOOR, _TREES_WEIGHT, _VOTES_FLOOR, _SHARPNESS = 0.002, 0.45, 0.0007, 1.5
#: The trees start from this multiple of the logarithm of an earlier model's probability + floor.
_GUESS_WEIGHT, _GUESS_FLOOR = 0.5, 0.01
#: After this many answers, such a model is half believed about a class that none of them names.
_DOUBT_AFTER = 400
#: Spots are judged in groups with about this many scores.
_SCORES_AT_ONCE = 2**20


class Verdict(NamedTuple):
    #: [N, `LIKELIEST`] classes and their probabilities, best first. Zeros if nothing is known.
    classes: Array
    chances: Array
    #: The affinity to the answer that says most about each spot.
    support: Array


class Learner:
    def __init__(self, spots: Spots, label: Array, classes: int, seed: int) -> None:
        """`label` is each answered spot's class, from 1 to `classes`. There may be none."""
        self._classes = classes
        self.known, self._target = np.unique(label, return_inverse=True)
        self._nearby = Nearby(spots)
        self._edges = _where(spots)
        self._edges.sort(axis=1)
        self._trees = self._grow(spots, seed) if len(self.known) > 1 else trees.blank(1)

    def judge(self, spots: Spots) -> Verdict:
        size = max(_SCORES_AT_ONCE // max(self._classes, _VOTERS), 1)
        starts = range(0, max(len(spots), 1), size)
        groups = [self._judge(spots.take(slice(start, start + size))) for start in starts]
        return Verdict(*(np.concatenate(part) for part in zip(*groups, strict=True)))

    def _judge(self, spots: Spots) -> Verdict:
        if not len(self.known):
            return Verdict(spots.guesses, spots.chances, np.zeros(len(spots), np.float32))
        near, affinities = self._nearby.of(spots, _VOTERS)
        count = len(self.known)
        ballots = self._target[near] + count * np.arange(len(spots))[:, None]
        votes = np.bincount(ballots.ravel(), affinities.ravel(), count * len(spots))
        votes = votes.reshape(-1, count).astype(np.float32)

        # Beside the classes that were answered stand those that only an earlier model names.
        unanswered = spots.chances * ~np.isin(spots.guesses, self.known)
        unanswered /= 1 + len(self._target) / _DOUBT_AFTER
        answered = self._by_trees(spots) * np.maximum(1 - unanswered.sum(axis=1, keepdims=True), 0)
        scores = np.hstack([_score(answered, votes), _score(unanswered, 0) * (unanswered > 0)])
        best, chances = likeliest(scores / scores.sum(axis=1, keepdims=True))
        names = np.zeros((len(spots), 1 + count + LIKELIEST), np.uint16)
        names[:, 1:-LIKELIEST], names[:, -LIKELIEST:] = self.known, spots.guesses
        return Verdict(np.take_along_axis(names, best, 1), chances, affinities.max(axis=1))

    def _by_trees(self, spots: Spots) -> Array:
        """Probabilities [N, known classes]."""
        scores = trees.votes(self._trees, self._table(spots), len(self.known)).T
        scores = scores + self._start(spots)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        return chances / chances.sum(axis=1, keepdims=True)

    def _grow(self, spots: Spots, seed: int) -> dict[str, Array]:
        lightgbm = trees.library()
        weight = np.bincount(self._target)[self._target] ** -0.5
        examples = lightgbm.Dataset(
            self._table(spots).T,
            self._target,
            weight=weight / weight.mean(),
            init_score=self._start(spots),
        )
        own = {"num_class": len(self.known), "seed": seed % 2**31}
        booster = lightgbm.train(trees.SETTINGS | _SETTINGS | own, examples, _ROUNDS)
        arrays = trees.as_arrays(booster)
        # The arrays have room for the forest's larger trees, and every split takes time.
        splits = {name: arrays[name][:, : _LEAVES - 1].copy() for name in trees.PARTS[:-1]}
        return arrays | splits

    def _table(self, spots: Spots) -> Array:
        """uint8 [features, N], with each spot's place as ranks among the answers, and its guess."""
        ranks = [np.searchsorted(*pair) for pair in zip(self._edges, _where(spots), strict=True)]
        where = np.array(ranks) * 255 // len(self._target)
        guess = [spots.guesses[:, 0] % 256, spots.chances[:, 0].clip(0, 1) * 255]
        table = np.vstack([spots.features.T, where.astype(np.uint8), np.array(guess, np.uint8)])
        return np.ascontiguousarray(table)

    def _start(self, spots: Spots) -> Array:
        """The scores [N, known classes] that the trees add to."""
        guessed = np.zeros((len(spots), len(self.known)), np.float32)
        rows, ranks = np.nonzero(np.isin(spots.guesses, self.known))
        columns = np.searchsorted(self.known, spots.guesses[rows, ranks])
        guessed[rows, columns] = spots.chances[rows, ranks]
        return _GUESS_WEIGHT * np.log(guessed + _GUESS_FLOOR)


def _where(spots: Spots) -> Array:
    return np.vstack([spots.world, spots.places[:, :2].T])


def _score(by_trees: Array, votes: Array | float) -> Array:
    return ((by_trees + _TREES_FLOOR) ** _TREES_WEIGHT * (votes + _VOTES_FLOOR)) ** _SHARPNESS
