"""A model trained elsewhere, whose probabilities give the learner a start."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.label_maps import map_classes, map_ids
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Header, Source
from lidartools.learn.predict import Predict
from lidartools.ops.operation import add_layers
from lidartools.run.tiles import with_tiles
from lidartools.sources.classify import Derived, Recipes
from lidartools.sources.probabilities import sum_by_class
from lidartools.store.models import Trained, read_model


def read_finished(path: Path) -> Trained:
    trained = read_model(path)
    if not trained.finished:
        raise DataError(
            f"{path} is a checkpoint. Finish it: repeat the train command, with --resume."
        )
    return trained


class Guide:
    def __init__(self, trained: Trained, label_set: LabelSet, threads: int) -> None:
        self._predict, self._threads = Predict(trained, None, probabilities=True), threads
        self._classes, self._count = _classes_in(label_set, trained.label_set), len(label_set)
        #: All that decides its probabilities, besides the frame.
        self.identity = repr((trained.heading(), trained.settings, self._classes.tolist()))

    def applied_to(self, frame: Frame) -> Frame:
        """With the model's `probability`, in the frames' classes, in place of any other."""
        source = with_tiles(Source(Header(NO_LABELS), [frame]), self._predict.tiles, self._threads)
        (predicted,) = add_layers(source, self._predict).frames
        recipes: Recipes = {"probability": ("probability", self._in_classes)}
        return replace(predicted, open=partial(Derived, predicted, recipes))

    def _in_classes(self, probabilities: Array, _: str) -> Array:
        # What has no class is set apart, or its share would make the others look certain.
        classes = np.where(self._classes, self._classes, self._count + 1)
        return sum_by_class(probabilities, classes, self._count + 1)[:, :-1]


def _classes_in(wanted: LabelSet, own: LabelSet) -> Array:
    """For each of the model's classes, the one that it maps into or shares a name with, or 0."""
    numbers = {name: number for number, name in enumerate(wanted.names, 1)}
    if own.same_classes(wanted):
        return np.array(list(numbers.values()))
    model = Provenance("the model", "model", own, own.ids)
    try:
        mapped = map_classes(model, own, map_ids(model, own, wanted))[1:]
    except DataError:
        mapped = [None] * len(own)
    classes = [to or numbers.get(name, 0) for name, to in zip(own.names, mapped, strict=True)]
    advice = (
        "To work in the model's classes, give their label set to --labels or, for frames without "
        "labels, leave out --label-set."
    )
    if not any(classes):
        raise DataError(
            f"none of the model's classes ({listed(own.names)}) is one of {wanted.name}'s. {advice}"
        )
    if lost := [name for name, to in zip(own.names, classes, strict=True) if not to]:
        log.warning(
            "%s has no single class for the model's %s, so it cannot suggest those. %s",
            *(wanted.name, listed(lost), advice),
        )
    return np.array(classes)
