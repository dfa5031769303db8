"""`Scorer`: the scores of `evaluate`, batch by batch, inside a training loop."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Literal

import numpy as np

from lidartools.api.options import File, public
from lidartools.api.result import Result
from lidartools.core import limits
from lidartools.core.errors import DataError, UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import Class, LabelSet, default_color
from lidartools.core.rules import RULES
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Header, Source
from lidartools.core.tally import FrameTally, Tally
from lidartools.ops.evaluate.confusion import ONE_BIN, new_confusion
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.evaluate.scores import outcomes
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.evaluate.tally import Evaluate
from lidartools.sources.batches import BatchReader

Ids = Literal["zero-based", "class", "raw"]
_USUALLY_IGNORED = 255


class Scorer:
    """Adds batches to one confusion matrix, and gives what `evaluate` would for all their points.

    Give a `label_set`, or the names or number of the `classes`. `ids` says how labels count them:
    "zero-based", "class" (from 1, with 0 ignored) or "raw" (as the dataset's files do).
    `prediction_ids` is for predictions that count in another way. Labels in `ignore` are not
    scored: by default 255, unless that is a class's id. `rule` is by default the label set's.
    """

    @public
    def __init__(
        self,
        label_set: File | None = None,
        *,
        classes: Sequence[str] | int | None = None,
        ids: Ids = "zero-based",
        prediction_ids: Ids | None = None,
        ignore: int | Sequence[int] | None = None,
        rule: str | None = None,
        class_axis: int | None = None,
    ) -> None:
        ignored = [] if ignore is None else np.ravel(ignore).tolist()
        if any(abs(i) >= 2**31 for i in ignored):
            raise UsageError("the ids in `ignore` must fit in 32 bits")
        whole = _label_set(label_set, classes, ids, prediction_ids)
        if label_set is not None and ids != "raw":
            _refuse_ignoring_a_class(whole, ids, ignored)
        self._label_set, renumbered = _without(whole, ids, ignored)
        self._rule = Scoring(rule=rule).rule or whole.rule

        def table(reading: Ids) -> dict[int, int]:
            known = {i: renumbered[number] for i, number in _classes_by_id(whole, reading).items()}
            unscored = dict.fromkeys([_USUALLY_IGNORED] if ignore is None else ignored, 0)
            return known | unscored if ignored and reading == ids else unscored | known

        columns = {len(whole): renumbered[1:]}
        if (prediction_ids or ids) != "zero-based":
            columns[len(whole) + 1] = renumbered
        elif prediction_ids or len(whole) in ignored:
            columns[len(whole) + 1] = [*renumbered[1:], 0]
        tables = table(ids), table(prediction_ids or ids)
        self._reader = BatchReader(self._label_set, *tables, columns, class_axis)
        self.reset()

    def reset(self) -> None:
        """Forget every batch."""
        side = len(self._label_set) + 1
        self._matrix = np.zeros((side, side), np.int64)

    def update(self, label: Any, prediction: Any) -> None:
        """Add a batch of arrays or tensors. One that is refused adds nothing.

        `prediction` is ids in the shape of `label`, or logits or probabilities with one more axis.
        """
        truth, predicted = self._reader.read(label, prediction)
        confusion = new_confusion(1, len(self._matrix))
        confusion.add(truth, predicted, ONE_BIN, None)
        if RULES[self._rule].unpredicted == "refused" and confusion.outcomes()[3].any():
            raise DataError(
                f"labelled points are predicted as ignored, which the {self._rule} rule does not "
                'allow. rule="default" counts them as missed.'
            )
        cells, counts = confusion.cells()
        self._matrix.flat[cells] += counts

    def compute(self, *, tag: Mapping[str, Any] | None = None) -> Result[Scores]:
        """The scores of all the batches, as of one frame. `tag` names the run for `compare`."""
        header = Header(self._label_set)
        tags = {str(key): str(value) for key, value in (tag or {}).items()}
        op = Evaluate(Source(header, []), Scoring(rule=self._rule, tags=tags))
        settings: dict[str, Any] = op.settings
        matrix = self._matrix * settings["unit"]
        cells = np.flatnonzero(matrix)
        frame = FrameTally(
            counts={"confusion": (cells, matrix.flat[cells])}, rows={"outcomes": outcomes(matrix)}
        )
        source = Provenance("arrays", "arrays", self._label_set, self._label_set.ids)
        tally = Tally(op.kind, header, settings)
        tally.of(Scene("arrays", source)).add(["0"], frame)
        return Result.of(tally)

    def __add__(self, other: "Scorer") -> "Scorer":
        if not isinstance(other, Scorer):
            return NotImplemented
        if not self._label_set.same_classes(other._label_set) or self._rule != other._rule:
            raise UsageError(f"{self} and {other} differ in their classes or rule, and do not add")
        both = copy(self)
        both._matrix = self._matrix + other._matrix
        return both

    def __radd__(self, start: int) -> "Scorer":
        """`sum` starts from 0."""
        if not isinstance(start, int) or start:
            return NotImplemented
        return copy(self)

    def __copy__(self) -> "Scorer":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _matrix=self._matrix.copy())
        return twin

    def __repr__(self) -> str:
        return (
            f"<Scorer of {len(self._label_set):,} classes, rule {self._rule}, "
            f"{self._matrix[1:].sum():,} labelled points>"
        )


def _label_set(
    name: File | None, classes: Sequence[str] | int | None, *readings: Ids | None
) -> LabelSet:
    if name is not None and classes is None:
        label_set = load_label_set(str(name))
    elif classes is not None and name is None:
        label_set = _of_classes(classes)
    else:
        raise UsageError('give a Scorer either label_set="semantickitti" or classes=["road", ...]')
    if "raw" in readings and not label_set.ids:
        raise UsageError('these classes have no raw ids. Give "zero-based" or "class" ids.')
    return label_set


def _of_classes(classes: Sequence[str] | int) -> LabelSet:
    count = classes if isinstance(classes, int) else len(classes)
    if not 1 <= count <= limits.CLASSES:
        raise UsageError(f"a Scorer takes 1 to {limits.CLASSES:,} classes, not {count:,}")
    names = list(map(str, range(count) if isinstance(classes, int) else classes))
    if "" in names or len(set(names)) < count:
        raise UsageError("each class needs a name of its own")
    return LabelSet("own", tuple(Class(name, default_color(n)) for n, name in enumerate(names, 1)))


def _classes_by_id(label_set: LabelSet, reading: Ids) -> dict[int, int]:
    if reading == "raw":
        return label_set.ids
    return dict(enumerate(range(0 if reading == "class" else 1, len(label_set) + 1)))


def _refuse_ignoring_a_class(label_set: LabelSet, ids: Ids, ignored: list[int]) -> None:
    """A label set's ignored points are in none of its classes, so `ids` is likely wrong."""
    for ignored_id in ignored:
        if number := _classes_by_id(label_set, ids).get(ignored_id):
            raise UsageError(
                f"ignore has {ignored_id}, which in {ids} ids is {label_set.names[number - 1]}. "
                'If 0 is ignored and classes count from 1, give ids="class". To leave a class '
                "out, name all the classes with `classes` in place of `label_set`."
            )


def _without(whole: LabelSet, ids: Ids, ignored: list[int]) -> tuple[LabelSet, list[int]]:
    """Without the classes whose ids are all ignored, and the new number of each class from 0."""
    by_id = _classes_by_id(whole, ids)
    if ids == "raw":
        kept = whole.ignoring(ignored) if ignored else whole
    elif gone := {by_id[i] for i in ignored if by_id.get(i)}:
        classes = tuple(entry for n, entry in enumerate(whole.classes, 1) if n not in gone)
        kept = LabelSet(whole.name, classes)
    else:
        kept = whole
    if not kept.classes:
        raise UsageError("`ignore` leaves no class to score")
    numbers = {name: number for number, name in enumerate(kept.names, 1)}
    return kept, [0, *(numbers.get(name, 0) for name in whole.names)]
