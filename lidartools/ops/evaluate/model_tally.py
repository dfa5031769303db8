"""One model's part of a tally, as matrices and rows over the classes that the result shows."""

from collections.abc import Iterator

import numpy as np

from lidartools.core.content import Array
from lidartools.core.rules import RULES, Rule
from lidartools.core.tally import SceneTally, Tally, total, total_counts, total_rows
from lidartools.ops.evaluate.scores import score
from lidartools.ops.evaluate.shape import MatrixScores
from lidartools.ops.summaries import ShownClasses

#: What the names of a model's columns and counts start with: the first's, and that of --against.
FIRST, OTHER = "", "other_"


class ModelTally:
    def __init__(self, tally: Tally, model: str = FIRST) -> None:
        self.tally, self.settings, self.model = tally, tally.settings, model
        self.parts = list(tally.scenes.values())
        self.rule = RULES[tally.settings["rule"]]
        #: Counts of points are in units of 1 / `unit`.
        self.unit: int = tally.settings["unit"]
        self._side = len(tally.header.label_set) + 1
        models = [FIRST, OTHER] if tally.settings["against"] else [FIRST]
        occurring = sum(total_rows(self.parts, f"{m}outcomes").sum(axis=(0, 1)) for m in models)
        self.shown = ShownClasses(tally.header.label_set, np.append(0, occurring))

    def total(self, name: str) -> Array:
        return total(self.parts, self.model + name)

    def counts(self, name: str, parts: list[SceneTally] | None = None) -> tuple[Array, Array]:
        """The keys and sums of sparse counts, in all the scenes or in some."""
        return total_counts(parts or self.parts, self.model + name)

    def count(self, name: str) -> int:
        """The sum of a `one_count`."""
        return int(self.counts(name)[1].sum())

    def outcomes(self) -> list[Array]:
        """For each scene, an array [frames, 4, shown classes]."""
        columns = self.shown.numbers - 1
        return [part.rows(f"{self.model}outcomes")[:, :, columns] for part in self.parts]

    def matrix(self, name: str, parts: list[SceneTally] | None = None) -> Array:
        """Confusions of all bins as one matrix over the ignored and shown classes."""
        return self._as_matrix(*self.counts(name, parts))

    def score(
        self, name: str, rule: Rule, unit: int, parts: list[SceneTally] | None = None
    ) -> MatrixScores:
        unmatched = self.matrix(f"{name}_unmatched", parts)[1:, 0]
        return score(self.matrix(name, parts), rule, self.shown, unit, unmatched)

    def score_bins(self, name: str, bins: int, unit: int) -> Iterator[MatrixScores]:
        """One bin at a time, since a matrix of many classes is large."""
        both = self.counts(name), self.counts(f"{name}_unmatched")
        for number in range(bins):
            matrix, unmatched = (self._of_bin(number, *sparse) for sparse in both)
            yield score(matrix, self.rule, self.shown, unit, unmatched[1:, 0])

    def _of_bin(self, number: int, cells: Array, counts: Array) -> Array:
        inside = cells // self._side**2 == number
        return self._as_matrix(cells[inside], counts[inside])

    def _as_matrix(self, cells: Array, counts: Array) -> Array:
        truth, predicted = np.divmod(cells % self._side**2, self._side)
        side = len(self.shown.numbers) + 1
        position = np.zeros(self._side, np.int64)
        position[self.shown.numbers] = np.arange(1, side)
        matrix = np.zeros((side, side), np.int64)
        np.add.at(matrix, (position[truth], position[predicted]), counts)
        return matrix
