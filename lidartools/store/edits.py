"""What another program added to one of our files of frames, or changed in it.

Its datasets are those that have no checksums.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lidartools.core.columns import LAYER_GROUPS, OF_LAYERS, PREDICTED, STANDARD, Column
from lidartools.core.content import Array, Block, Wrapped
from lidartools.core.errors import DataError, log
from lidartools.core.frame import Frame
from lidartools.core.label_maps import raw_ids
from lidartools.core.source import Header, Source
from lidartools.store.checked import Checked
from lidartools.store.file import Stored


@dataclass(frozen=True)
class Edits:
    #: The dataset in /points behind each edited or added column.
    datasets: dict[str, str]
    #: Those of the columns that are not standard.
    declared: dict[str, Column]


def find_edits(stored: Stored, points: dict[str, Checked], header: Header) -> Edits:
    datasets, declared, file = {}, dict[str, Column](), stored.name
    unchecked = {name: dataset for name, dataset in points.items() if not dataset.has_checksums}
    if unchecked and "checksums/points/offsets" not in stored:
        # All the checksums were removed, which marks no column as changed.
        listed = {name for text in set(stored.texts("frames/columns")) for name in text.split(",")}
        unchecked = {name: dataset for name, dataset in unchecked.items() if name not in listed}
    for name, dataset in unchecked.items():
        if dataset.dtype.kind not in "biuf" and name not in STANDARD:
            log.warning("%s: /points/%s is not carried, as it does not hold numbers", file, name)
            continue
        shape = dataset.shape[1:]
        # Scores for each class are worked on before they are predictions or probabilities.
        scores = name == "probability" or (name == "prediction" and shape > (1,))
        layer = STANDARD[name].layer if name in STANDARD else ""
        # Without its layer, a name such as `row` is the user's own.
        if name in STANDARD and not scores and (not layer or layer in header.layers):
            if shape != STANDARD[name].shape:
                wanted = ("N", *STANDARD[name].shape)
                raise DataError(f"{file}: /points/{name} has shape {dataset.shape}, not {wanted}")
            # In a file that has no classes, these can only be ids.
            as_ids = name in ("label", "prediction") and not header.label_set.classes
            datasets[f"raw_{name}" if as_ids else name] = name
            continue
        column = Column.of_field(name, dataset.dtype, shape, points.keys() - {name})
        if name in header.columns:
            column = replace(header.columns[name], dtype=column.dtype, shape=shape)
        datasets[column.name], declared[column.name] = name, column
    return Edits(datasets, declared)


def with_edits(source: Source, edits: Edits) -> Source:
    """Every frame has the added columns, and nothing that an edit made stale."""
    edited = set(edits.datasets.values())
    listed = set[str]().union(*{frame.columns for frame in source.frames})
    if not edited:
        return source
    stale = edited - edits.datasets.keys()
    added = {
        name for name in edits.datasets if name not in listed or name in ("label", "prediction")
    }
    layers = dict(source.header.layers)
    if "prediction" in edited:
        stale |= PREDICTED - edited
    elif edited & {"raw_prediction", "probability"}:
        stale |= {"prediction", "raw_prediction", "probability"} - edited
    if "raw_label" in edited and "label" not in edited:
        stale.add("label")
    if stale & PREDICTED or "prediction" in edited:
        layers.pop("model", None)
        source = source.with_scenes(lambda s: replace(s, extras=_without_origin(s.extras)))
    if edited & {"xyz", "label", "raw_label", "withheld"}:
        # The other layers were made from the points as they were.
        if lost := [name for name in LAYER_GROUPS if name in layers]:
            log.warning(
                "left out, as they were made before the points were edited: %s", ", ".join(lost)
            )
        stale |= OF_LAYERS
        layers = {name: settings for name, settings in layers.items() if name == "model"}
    frames = [replace(f, columns=(f.columns - stale) | added) for f in source.frames]
    source = replace(source, frames=frames).with_header(layers=layers)
    return _with_raw_labels_to_match(source) if "label" in edits.datasets else source


def _without_origin(extras: dict[str, Any]) -> dict[str, Any]:
    fields = {k: v for k, v in extras.get("fields", {}).items() if k != "raw_prediction"}
    return {**{k: v for k, v in extras.items() if k != "predicted_in"}, "fields": fields}


def _with_raw_labels_to_match(source: Source) -> Source:
    """A point whose class was changed takes the raw id that stands for its new class."""
    current = source.header.label_set
    origins = {scene.source.name: scene.source for scene in source.scenes.values()}
    ids = {name: raw_ids(origin, current) for name, origin in origins.items()}
    for name, origin in origins.items():
        if None in ids[name][1:]:
            # Its ids are finer than the classes, so only the classes' own ids can say the edits.
            own = current if all(c.id is not None for c in current.classes) else current.numbered()
            origins[name] = replace(origin, label_set=own, classes=own.ids)
            ids[name] = raw_ids(origins[name], own)
    rebased = {
        name for name, scene in source.scenes.items() if origins[scene.source.name] != scene.source
    }
    for name, origin in origins.items():
        if ids[name][0] is None:
            # Nothing was ignored before, so no id says that yet.
            origins[name] = replace(origin, classes=origin.classes | {-1: 0})

    def matching(frame: Frame) -> Frame:
        name = frame.scene.source.name
        kept = {} if frame.scene.name in rebased else frame.scene.source.classes
        opener = partial(_RawFromClasses, frame, kept, _as_table(ids[name]))
        return replace(frame, columns=frame.columns | {"raw_label"}, open=opener)

    frames = [matching(f) if "label" in f.columns else f for f in source.frames]
    return replace(source, frames=frames).with_scenes(
        lambda scene: replace(scene, source=origins[scene.source.name])
    )


def _as_table(ids: list[int | None]) -> Array:
    return np.array([-1 if raw_id is None else raw_id for raw_id in ids], np.int32)


class _RawFromClasses(Wrapped):
    """`kept` gives the class of each stored raw id. One that agrees with its label stays."""

    def __init__(self, frame: Frame, kept: dict[int, int], id_of_class: Array) -> None:
        super().__init__(frame.open())
        self._kept = kept if "raw_label" in frame.columns else {}
        self._id_of_class = id_of_class

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        if "raw_label" not in columns:
            yield from self.inner.blocks(columns)
            return
        needed = {*columns, "label"} - (set() if self._kept else {"raw_label"})
        for block in self.inner.blocks(needed):
            ids = self._id_of_class[block["label"]]
            if self._kept:
                stored, position = np.unique(block["raw_label"], return_inverse=True)
                classes = np.array([self._kept.get(i, -1) for i in stored.tolist()], np.int32)
                ids = np.where(classes[position] == block["label"], block["raw_label"], ids)
            yield {name: ids if name == "raw_label" else block[name] for name in columns}
