"""What summaries share: their sources, the classes that they show, and undefined values."""

from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np

from lidartools.core.augmented import augmentations
from lidartools.core.content import Array
from lidartools.core.labels import LabelSet
from lidartools.core.shapes import Among, Matches, OnePer
from lidartools.core.tally import Tally
from lidartools.ops.sensor.shape import MeasuredSensor

Color = Annotated[str, Matches("#[0-9a-fA-F]{6}")]
ClassCounts = Annotated[dict[str, int], OnePer("classes")]
ClassShares = Annotated[dict[str, float], OnePer("classes")]
ClassScores = Annotated[dict[str, float | None], OnePer("classes")]


class SourceFacts(TypedDict):
    name: str
    dataset: str
    label_set: str
    assumed: str | None
    synthetic: bool
    classes_not_labelled: list[str]
    #: The options of `augment`, if some of its frames went through it.
    augmented: NotRequired[list[str]]
    #: In a description, and in what is made from one.
    sensor: NotRequired[MeasuredSensor | None]


class Basis(TypedDict):
    """What a result rests on."""

    sources: list[SourceFacts]
    passed_over: list[str]
    #: I/N, in the result of one shard.
    shard: NotRequired[str]


class Heading(TypedDict):
    """The classes that a result shows."""

    label_set: str
    sparse: bool
    classes: list[str]
    dynamic_classes: Annotated[list[str], Among("classes")]
    colors: Annotated[dict[str, Color], OnePer("classes")]


def basis_of(tally: Tally) -> Basis:
    return {"sources": summarise_sources(tally), "passed_over": list(tally.header.passed_over)}


def summarise_sources(tally: Tally) -> list[SourceFacts]:
    sources = {part.scene.source.name: part.scene.source for part in tally.scenes.values()}
    names = tally.header.label_set.names
    summaries: list[SourceFacts] = []
    for source in sources.values():
        labelled = set(source.classes.values())
        summaries.append(
            {
                "name": source.name,
                "dataset": source.dataset,
                "label_set": source.label_set.name,
                "assumed": source.assumed or None,
                "synthetic": source.synthetic,
                "classes_not_labelled": [n for i, n in enumerate(names, 1) if i not in labelled],
            }
        )
        scenes = (p.scene for p in tally.scenes.values() if p.scene.source.name == source.name)
        if augmented := augmentations(scenes):
            summaries[-1]["augmented"] = augmented
    return summaries


class ShownClasses:
    """The classes that a result shows: all, or of a sparse label set those that occur."""

    def __init__(self, label_set: LabelSet, occurrences: Array) -> None:
        numbers = np.arange(1, len(label_set) + 1)
        #: Class numbers, from 1.
        self.numbers = numbers[occurrences[1:] > 0] if label_set.sparse else numbers
        self.classes = [label_set.classes[number - 1] for number in self.numbers]
        self.names = [entry.name for entry in self.classes]
        self._label_set = label_set

    def by_name(self, values: Array) -> dict[str, Any]:
        """One value for each shown class, as JSON."""
        return dict(zip(self.names, as_json(values), strict=True))

    def heading(self) -> Heading:
        return {
            "label_set": self._label_set.name,
            "sparse": self._label_set.sparse or self._label_set.inferred,
            "classes": self.names,
            "dynamic_classes": [entry.name for entry in self.classes if entry.dynamic],
            "colors": {entry.name: f"#{bytes(entry.color).hex()}" for entry in self.classes},
        }


def as_json(values: Any) -> Any:
    """Arrays and NumPy numbers as JSON values, with null for what is undefined."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        return np.where(np.isfinite(array), array.astype(object), None).tolist()  # type: ignore[call-overload]
    return array.tolist()


def ratio(above: Any, below: Any) -> Array:
    """A quotient that is NaN where the divisor is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(below, 0), np.nan, np.true_divide(above, below))
