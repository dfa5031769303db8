"""Frames in a model's classes, even if their own labels have no map into those."""

from dataclasses import replace
from functools import partial

from lidartools.core.columns import LAYER_GROUPS, PREDICTED, Column
from lidartools.core.errors import DataError, log
from lidartools.core.frame import Frame
from lidartools.core.label_maps import map_ids
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Source
from lidartools.sources.classify import Derived, Recipes, classify, present_ids


def for_model(target: LabelSet, native: LabelSet | None, source: Source) -> Source:
    """The frames in the classes of `target`. `native` is as for `classify`."""
    if native is not None:
        source = classify(source, native, None, native)
    if source.header.label_set.same_classes(target):
        return source.with_header(label_set=target)
    provenances = {scene.source.name: scene.source for scene in source.scenes.values()}
    if all(_has_map(source, provenance, target) for provenance in provenances.values()):
        return classify(source, target, None)
    return _labels_set_aside(source, target)


def _has_map(source: Source, provenance: Provenance, target: LabelSet) -> bool:
    try:
        table = map_ids(provenance, source.header.label_set, target)
    except DataError:
        return False
    if provenance.label_set.ids.keys() <= table.keys():
        return True
    # A model that learnt from bare ids knows only those that it met.
    if target.inferred and not source.streamed:
        return present_ids(source.frames, ["raw_label"]) <= table.keys()
    return not (target.inferred or provenance.label_set.inferred)


def _labels_set_aside(source: Source, target: LabelSet) -> Source:
    """The frames without labels, whose ids stay in a column of their own."""
    # Layers hold labels too, in classes that the frames will no longer have.
    if layers := [name for name in LAYER_GROUPS if name in source.header.layers]:
        raise DataError(
            f"the labels in the {layers[0]} layer have no map into the model's classes. "
            "Run predict first, and make the layer from its output."
        )
    # Exports keep the prefix too, or the ids would be read back as the model's.
    kept = replace(Column.of_field("label", "int32", taken=source.header.columns), field="")
    columns = source.header.columns
    if any(frame.columns & {"raw_label", "label"} for frame in source.frames):
        columns = {**columns, kept.name: kept}
        own = source.header.label_set
        log.warning(
            "the labels (%s) have no map into the model's classes (%s), so their ids are kept as "
            "the column %s, and cannot be scored. To score them, %s.",
            own.name, target.name, kept.name, _way_to_score(own, target),
        )  # fmt: skip
    source = source.with_scenes(partial(_in_classes_of, target))
    frames = [_with_ids_as(kept.name, frame) for frame in source.frames]
    return replace(source, frames=frames).with_header(label_set=target, columns=columns)


def _way_to_score(own: LabelSet, target: LabelSet) -> str:
    if own.inferred or target.inferred:
        return "name their label set with --label-set, here and in training"
    if "common" in own.maps and "common" in target.maps:
        return "give predict --labels common"
    return "give train and predict --labels with a YAML file whose classes take the names of both"


def _in_classes_of(target: LabelSet, scene: Scene) -> Scene:
    extras = {key: value for key, value in scene.extras.items() if key != "fields"}
    source = replace(scene.source, label_set=target, classes=target.ids)
    return replace(scene, source=source, extras=extras)


def _with_ids_as(name: str, frame: Frame) -> Frame:
    columns = frame.columns - PREDICTED - {"label", "raw_label"}
    if not (ids := [column for column in ("raw_label", "label") if column in frame.columns]):
        return replace(frame, columns=columns)
    recipes: Recipes = {name: (ids[0], lambda values, _: values.astype("int32", copy=False))}
    return replace(frame, columns=columns | {name}, open=partial(Derived, frame, recipes))
