"""Giving frames their classes, in their own label set or in another."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer, Wrapped
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.label_maps import map_classes, map_ids, names_in
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Source
from lidartools.formats.label_words import LabelWords, OffersLabelWords, label_words_of
from lidartools.sources.ids import IdTable, label_table, prediction_table
from lidartools.sources.probabilities import sum_by_class

#: For each column of classes: the column that it is made from, and how.
Recipes = dict[str, tuple[str, Callable[[Array, str], Array]]]


class Derived(Wrapped, OffersLabelWords):
    """Content with some columns looked up from others."""

    def __init__(self, frame: Frame, recipes: Recipes) -> None:
        super().__init__(frame.open())
        self._frame, self._recipes = frame, recipes

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        recipes, name = self._recipes, self._frame.file or self._frame.key
        for block in self.inner.blocks({recipes[c][0] if c in recipes else c for c in columns}):
            yield {
                c: recipes[c][1](block[recipes[c][0]], name) if c in recipes else block[c]
                for c in columns
            }

    def label_words(self, column: str) -> LabelWords | None:
        if column not in self._recipes:
            return label_words_of(self.inner, column)
        raw, table = self._recipes[column]
        if not isinstance(table, IdTable) or (found := label_words_of(self.inner, raw)) is None:
            return None
        return LabelWords(found.words, table.of_16_bits)


def classify(
    source: Source,
    target: LabelSet,
    reading: str | Path | None,
    native: LabelSet | None = None,
    ignored: Collection[int] = (),
) -> Source:
    """The frames with `label` and `prediction` in the classes of `target`.

    `native` replaces the label set that the raw ids were taken to be in, and `ignored` ids have
    no class, whatever `target` says.
    """
    current = source.header.label_set
    plans: dict[str, _Plan] = {}
    scenes = {}
    for name, scene in source.scenes.items():
        if scene.source.name not in plans:
            plans[scene.source.name] = _Plan(
                scene.source, current, target, reading, native, ignored
            )
        scenes[name] = replace(scene, source=plans[scene.source.name].source)
    frames = []
    for frame in source.frames:
        plan = plans[frame.scene.source.name]
        columns, opener = plan.apply(frame)
        frames.append(frame.with_content(columns, opener, scenes[frame.scene.name]))
    return replace(source, header=replace(source.header, label_set=target), frames=frames)


def present_ids(frames: list[Frame], columns: Collection[str]) -> set[int]:
    """Every id in some columns, which takes a pass over them."""
    ids: set[int] = set()
    for frame in frames:
        if not frame.fault and (wanted := frame.columns & set(columns)):
            for block in frame.open().blocks(wanted):
                for values in block.values():
                    changes = np.append(values[:1], values[1:][values[1:] != values[:-1]])
                    ids.update(np.unique(changes).tolist())
                LabelSet.from_ids(ids)  # Refuses too many, before the rest is read.
    return ids


class _Plan:
    """How the frames of one source get their classes."""

    def __init__(
        self, source: Provenance, current: LabelSet, target: LabelSet,
        reading: str | Path | None, native: LabelSet | None, ignored: Collection[int],
    ) -> None:  # fmt: skip
        start, base = source, current
        if native is not None:
            start, base = replace(source, label_set=native, classes=native.ids), native
        self.source = replace(
            start, classes=map_ids(start, base, target) | dict.fromkeys(ignored, 0)
        )
        self._changes = self.source.classes != source.classes or not target.same_classes(current)
        self._count = len(target)
        self._reread = reading is not None
        self._classes = map_classes(source, current, self.source.classes)
        self._labels = label_table(self.source, target)
        self._predictions = prediction_table(self.source, target, reading)
        self._explanation = f"cannot be mapped from {current.name} into {target.name}"
        self._recipes: dict[frozenset[str], tuple[frozenset[str], Recipes]] = {}
        if any(entry.takes for entry in target.classes) and target != base:
            _mention_dropped(start, base, target, self.source.classes)

    def apply(self, frame: Frame) -> tuple[frozenset[str], Callable[[], Content]]:
        if frame.columns not in self._recipes:
            recipes = self._choose(frame.columns)
            self._recipes[frame.columns] = frame.columns | set(recipes), recipes
        columns, recipes = self._recipes[frame.columns]
        if self._changes:
            return columns, partial(_Relabelled, frame, recipes, self._by_class)
        return columns, partial(Derived, frame, recipes) if recipes else frame.open

    def _choose(self, columns: frozenset[str]) -> Recipes:
        recipes: Recipes = {}
        if "raw_label" in columns and (self._changes or "label" not in columns):
            recipes["label"] = "raw_label", self._labels
        if "raw_prediction" in columns and (self._reread or "prediction" not in columns):
            recipes["prediction"] = "raw_prediction", self._predictions
        elif "prediction" in columns and self._changes:
            recipes["prediction"] = "prediction", self._by_class
        if "probability" in columns and self._changes:
            recipes["probability"] = "probability", self._summed_by_class
        return recipes

    def _summed_by_class(self, probabilities: Array, name: str) -> Array:
        classes = np.arange(1, probabilities.shape[1] + 1)
        likely = probabilities.any(axis=0)
        return sum_by_class(probabilities, self._by_class(classes * likely, name), self._count)

    def _by_class(self, classes: Array, name: str) -> Array:
        def explain(found: str, ids: set[int]) -> str:
            return (
                f"its stored class {found} {self._explanation}. "
                "Give --labels to the first command, before layers or predictions are made."
            )

        known = {number: to for number, to in enumerate(self._classes) if to is not None}
        flat = classes.reshape(-1).astype(np.int32)
        return IdTable(known, explain)(flat, name).reshape(classes.shape)


class _Relabelled(Derived):
    """The classes in layers change with those of the points."""

    def __init__(
        self, frame: Frame, recipes: Recipes, table: Callable[[Array, str], Array]
    ) -> None:
        super().__init__(frame, recipes)
        self._table = table

    def layer(self, name: str) -> Layer:
        layer = self.inner.layer(name)
        if name == "voxel_classes":
            keys = layer["voxel"].astype(np.int64) << 16 | self._table(
                layer["label"], self._frame.key
            )
            pairs, position = np.unique(keys, return_inverse=True)
            merged = {"voxel": pairs >> 16, "label": pairs & 0xFFFF}
            merged["count"] = np.bincount(position, layer["count"])
            return {key: merged[key].astype(values.dtype) for key, values in layer.items()}
        if name == "voxels":
            return {**layer, "label": _majority(self.layer("voxel_classes"))}
        if name == "bev":
            raise DataError(
                f"{self._frame.key}: the majority classes of its bird's-eye view cannot be mapped. "
                "Give --labels to project-bev itself."
            )
        if "label" in layer:
            return {**layer, "label": self._table(layer["label"], self._frame.key)}
        return layer


def _majority(pairs: Layer) -> Array:
    label = pairs["label"]
    best_first = np.lexsort((label, -pairs["count"], label == 0, pairs["voxel"]))
    return label[best_first[np.unique(pairs["voxel"][best_first], return_index=True)[1]]]


def _mention_dropped(
    source: Provenance, current: LabelSet, target: LabelSet, table: dict[int, int]
) -> None:
    """A misspelt name in the user's own map would otherwise drop a class without a word."""
    dropped = {
        current.names[number - 1]: None
        for raw_id, number in source.classes.items()
        if number
        and not table.get(raw_id)
        and set(target.drops).isdisjoint(names_in(source, current, raw_id))
    }
    if dropped:
        log.warning(
            "%s takes no %s of %s, so they are ignored", target.name, listed(dropped), source.name
        )
