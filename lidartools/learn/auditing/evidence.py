"""The evidence of a model that disagrees with the labels."""

from collections.abc import Callable
from typing import Protocol

from lidartools.core.content import Block, Content
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.learn.auditing.forests import CrossValidated
from lidartools.learn.auditing.objects import things_of
from lidartools.learn.auditing.predictions import Predicted
from lidartools.learn.auditing.record import Record
from lidartools.learn.auditing.regions import Region, cell_of_map, find_regions
from lidartools.ops.audit.evidence import Evidence, Finding, Inquiry
from lidartools.ops.context import Tiles
from lidartools.ops.evaluate.regions.search import SCAN_CELL

_LOWEST_SCORE = 0.15
#: A region of this many cells counts for half, as does a whole object of this many points.
_MANY_CELLS, _MANY_POINTS = 12, 50
#: So does a confusion that takes this share of a class, in a small part or in all of something.
_HABIT, _HABIT_OF_WHOLES = 0.08, 0.5


class Witness(Protocol):
    """A model whose verdicts are set against the labels."""

    #: As the subject of a sentence.
    name: str
    basis: str
    #: Whether it says how sure it is.
    sure: bool
    tiles: Tiles
    record: Record

    def map_verdicts(
        self, frame: Frame, content: Content, work: Callable[[Block], list[Finding]]
    ) -> list[list[Finding]]:
        """`work` is given pieces that have the model's `best` class and its `lead` too."""


def model_evidence(inquiry: Inquiry) -> Evidence:
    witness = Predicted(inquiry) if inquiry.predictions else CrossValidated(inquiry)
    return _Disagreement(witness, inquiry.source.header.label_set)


class _Disagreement:
    def __init__(self, witness: Witness, label_set: LabelSet) -> None:
        self._witness, self.basis = witness, witness.basis
        self.tiles: Tiles | None = witness.tiles
        self._things, self._names = things_of(label_set), ["", *label_set.names]

    def examine(self, frame: Frame, content: Content) -> list[Finding]:
        def find(piece: Block) -> list[Finding]:
            cell = SCAN_CELL if frame.scene.scan else cell_of_map(piece["metres"])
            findings = map(self._finding, find_regions(piece, cell, self._things))
            return [finding for finding in findings if finding.score >= _LOWEST_SCORE]

        return [one for some in self._witness.map_verdicts(frame, content, find) for one in some]

    def _finding(self, region: Region) -> Finding:
        witness, label, suggested = self._witness, region.label, region.suggested
        words = f"{witness.name} takes it for {self._names[suggested]}"
        if witness.sure:
            words += f", which it finds {region.lead:.2f} more probable than {self._names[label]}"
        return Finding(region.rows, label, suggested, _score(region, witness.record), f"{words}.")


def _score(region: Region, record: Record) -> float:
    """A model's own mistakes tend to be hesitant, small, partial and habitual."""
    points = len(region.rows)
    spread = region.cells / (region.cells + _MANY_CELLS)
    size = max(spread, region.share * points / (points + _MANY_POINTS))
    wholeness = 0.6 + 0.4 * region.share**0.5
    habit = _HABIT + (_HABIT_OF_WHOLES - _HABIT) * region.share**2
    surprise = habit / (habit + record.confused(region.label, region.suggested))
    return region.lead**3 * size * wholeness * surprise * record.precision(region.suggested)
