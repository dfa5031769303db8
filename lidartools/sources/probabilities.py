"""Classes and probabilities from a score for each class: [N, K] logits or probabilities."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.columns import PREDICTED, Column
from lidartools.core.content import Array, Block, Wrapped
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Source
from lidartools.formats.clouds.fields import bare_name
from lidartools.sources.ids import prediction_ids

#: What files call such an array.
SCORE_NAMES = (
    "probability",
    "probabilities",
    "prob",
    "probs",
    "softmax",
    "logits",
    "logit",
    "scores",
)
#: Rows of float16 probabilities sum to 1 within this.
_SLACK = 0.02


def usual_reading(width: int, source: Provenance, current: LabelSet) -> str | None:
    """What the numbers of `width` columns mean, as --prediction-ids would say it."""
    if current.inferred and 0 in current.ids and width > max(current.ids):
        return "raw"
    for prefix, label_set in (("", current), ("source-", source.label_set)):
        if width == len(label_set):
            return f"{prefix}zero-based"
        if width == len(label_set) + 1:
            return f"{prefix}class"
    # Where the classes are whichever ids occur, a model may have a column for every id.
    return "raw" if current.sparse or (current.inferred and width > max(current.ids)) else None


class ScoreReader:
    """Reads one source's scores. A stated `reading` says what their column numbers mean."""

    def __init__(self, source: Provenance, current: LabelSet, reading: str | Path | None) -> None:
        self._source, self._current, self._reading = source, current, reading
        self._classes: dict[int, Array] = {}

    def fits(self, width: int) -> bool:
        """Whether so many columns are evidence that a field holds scores for these classes."""
        reading = usual_reading(width, self._source, self._current)
        return bool(self._reading or (reading and not (reading == "raw" and self._current.sparse)))

    def predictions(self, scores: Array, name: str) -> Array:
        """The class of each row's highest score. A row of zeros has none."""
        classes = self._classes_of(scores.shape[1], name)[best_columns(scores, name)]
        return np.where(scores.any(axis=1), classes, np.uint16(0))

    def probabilities(self, scores: Array, name: str) -> Array:
        """[N, K] for classes 1 to K, given that the point is not of the ignored class."""
        classes = self._classes_of(scores.shape[1], name)
        return sum_by_class(_as_probabilities(scores), classes, len(self._current))

    def _classes_of(self, width: int, name: str) -> Array:
        if width not in self._classes:
            reading = self._reading or usual_reading(width, self._source, self._current)
            known = prediction_ids(self._source, self._current, reading) if reading else {}
            if str(reading).endswith("zero-based") and width - 2 in known:
                # One column more than there are classes is the ignored one, at the end.
                known = {width - 1: 0, **known}
            if not known.keys() >= set(range(width)):
                count = len(self._current)
                raise DataError(
                    f"{name} has {width:,} scores for each point, but {self._current.name} has "
                    f"{count:,} classes. Give a row for each point, of {count:,} scores, or of "
                    f"{count + 1:,} with the ignored class first; or give --prediction-ids a YAML "
                    "file of `column number: class name`. For an image of classes, run "
                    "`lidartools unproject` first."
                )
            self._classes[width] = np.array([known[i] for i in range(width)], np.uint16)
        return self._classes[width]


def best_columns(scores: Array, name: str) -> Array:
    best = scores.argmax(axis=1).astype(np.int32)
    # The highest of a row that holds NaN is NaN.
    if not np.isfinite(scores[np.arange(len(best)), best]).all():
        raise DataError(f"{name}: some of its scores are NaN or infinite. Did training diverge?")
    return best


def _as_probabilities(scores: Array) -> Array:
    values = scores.astype(np.float32)
    sums = values.sum(axis=1)
    if values.min(initial=0) >= 0 and ((np.abs(sums - 1) < _SLACK) | (sums == 0)).all():
        return values
    filled = values.any(axis=1, keepdims=True)
    values -= values.max(axis=1, keepdims=True)
    np.exp(values, out=values)
    return values * filled / values.sum(axis=1, keepdims=True)


def sum_by_class(probabilities: Array, classes: Array, count: int) -> Array:
    """Columns added up by their classes, from 1 to `count`. Class 0's share goes to the rest."""
    if np.array_equal(classes, np.arange(1, count + 1)):
        return probabilities.astype(np.float16)
    sums = np.zeros((count + 1, len(probabilities)), np.float32)
    for column, number in enumerate(classes):
        sums[number] += probabilities[:, column]
    kept = sums[1:] / np.maximum(sums[1:].sum(axis=0), np.finfo(np.float32).tiny)
    return np.ascontiguousarray(kept.T, np.float16)


class Scored(Wrapped):
    """A frame whose columns `made` are worked out from its column of scores."""

    def __init__(self, frame: Frame, column: str, reader: ScoreReader, made: set[str]) -> None:
        super().__init__(frame.open())
        self._name, self._column = frame.file or frame.key, column
        steps = {"prediction": reader.predictions, "probability": reader.probabilities}
        self._steps = {name: steps[name] for name in made}

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        steps = self._steps
        for block in self.inner.blocks({self._column if c in steps else c for c in columns}):
            yield {
                c: steps[c](block[self._column], self._name) if c in steps else block[c]
                for c in columns
            }


def holds_scores(column: Column) -> bool:
    return column.dtype.startswith("float") and len(column.shape) == 1 and column.shape[0] > 1


def find_scores(source: Source, named: str | None) -> Column | None:
    """The column of scores that the frames carry under the name given, or else a usual one."""
    by_name = {
        bare_name(column.field or column.name): column
        for column in source.header.columns.values()
        if holds_scores(column)
    }
    names = [bare_name(named)] if named else ["prediction", "predictions", "pred", *SCORE_NAMES]
    return next((by_name[name] for name in names if name in by_name), None)


def with_own_scores(source: Source, reading: str | Path | None, named: str | None) -> Source:
    """Frames that carry scores get `probability` from them, and `prediction` if they lack one."""
    column, label_set = find_scores(source, named), source.header.label_set
    if column is None or not label_set.classes:
        return source
    readers = {
        name: ScoreReader(scene.source, label_set, reading) for name, scene in source.scenes.items()
    }
    if not (named or all(reader.fits(column.shape[0]) for reader in readers.values())):
        return source
    # Our own exports give back the very column that they wrote.
    ours = source.header.column("probability")
    is_ours = (column.field, column.dtype, column.shape) == (ours.name, ours.dtype, ours.shape)
    replaced = {column.name} if is_ours else set()

    def scored(frame: Frame) -> Frame:
        reader = readers[frame.scene.name]
        if column.name not in frame.columns:
            return frame
        columns = frame.columns - PREDICTED if named else frame.columns
        made = {"prediction", "probability"} - columns
        if "raw_prediction" in columns:
            made.discard("prediction")
        opener = partial(Scored, frame, column.name, reader, made)
        return replace(frame, columns=(columns | made) - replaced, open=opener)

    def naming_field(scene: Scene) -> Scene:
        own = {"raw_prediction": column.field or column.name}
        fields = scene.extras.get("fields", {})
        fields = fields | own if named else own | fields
        return replace(scene, extras={**scene.extras, "fields": fields})

    return replace(source, frames=list(map(scored, source.frames))).with_scenes(naming_field)
