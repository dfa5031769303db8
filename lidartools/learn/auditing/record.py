"""A model's record against the labels as a whole, which says what its disagreement is worth."""

from collections import defaultdict

import numpy as np

from lidartools.core.content import Array

#: A model is confident where its likeliest class leads the label by this much probability.
CONFIDENT = 0.5


class Record:
    def __init__(self) -> None:
        #: The weight of the points of each label, and of each confident verdict.
        self._labelled: dict[int, float] = defaultdict(float)
        self._called: dict[int, float] = defaultdict(float)
        #: And of each pair of a label and a confident verdict.
        self._pairs: dict[tuple[int, int], float] = defaultdict(float)

    def add(self, label: Array, best: Array, lead: Array, weight: Array) -> None:
        """Points where `best` is 0 were not judged."""
        judged = best > 0
        verdict = np.where((best == label) | (lead >= CONFIDENT), best, 0)
        keys = label[judged].astype(np.int64) << 16 | verdict[judged]
        keys, pair_of = np.unique(keys, return_inverse=True)
        for key, total in zip(keys.tolist(), np.bincount(pair_of, weight[judged]), strict=True):
            own, called = divmod(key, 2**16)
            self._labelled[own] += total
            self._called[called] += total
            self._pairs[own, called] += total

    def confused(self, label: int, suggested: int) -> float:
        """The share of a class that the model confidently takes for another."""
        return self._pairs.get((label, suggested), 0) / (self._labelled.get(label) or 1)

    def precision(self, suggested: int) -> float:
        """How often the labels agree where the model names this class."""
        return self._pairs.get((suggested, suggested), 0) / (self._called.get(suggested) or 1)
