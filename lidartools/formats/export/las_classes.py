"""What goes in a LAS file's `classification`, where every program reads ASPRS's codes."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import LabelSet
from lidartools.formats.clouds.fields import bare_name
from lidartools.formats.export.fields import Piece, Target

_UNCLASSIFIED = 1
#: ASPRS leaves the codes from here to 255 to users.
_FIRST_FREE = 64


def holds_labels(target: Target) -> bool:
    """Whether the ids of the export are ASPRS's codes, or came from this very field."""
    label_set = target.ids.label_set
    if label_set.family == "asprs":
        return all(0 <= raw_id <= 255 for raw_id in label_set.ids)
    if label_set.inferred and all(0 <= (entry.id or 0) <= 255 for entry in label_set.classes):
        return bare_name(target.source_field("label")) == "classification"
    return target.ids.raw and _came_from_classification(target)


def classification(piece: Piece, target: Target) -> Array:
    labels = piece.roles["label"]
    if holds_labels(target):
        return np.maximum(labels, 0)
    asprs = target.scene.source.label_set.family == "asprs"
    if piece.source_ids is not None and (asprs or _came_from_classification(target)):
        return np.maximum(piece.source_ids, 0)
    return _codes(target.ids.label_set)[target.ids.classes(labels)]


def derived_codes(target: Target) -> dict[str, int]:
    """The code of each id, if `classification` only repeats a field of labels in other terms."""
    from_codes = (
        target.scene.source.label_set.family == "asprs" or "las_envelope" in target.scene.extras
    )
    if holds_labels(target) or from_codes:
        return {}
    label_set = target.ids.label_set
    codes = _codes(label_set)
    return {str(raw_id): int(codes[number]) for raw_id, number in label_set.ids.items()}


def _came_from_classification(target: Target) -> bool:
    from_las = "las_envelope" in target.scene.extras
    return from_las and target.source_field("label") == "classification"


def _codes(label_set: LabelSet) -> Array:
    """For each class, ASPRS's code for that name, or else one that means nothing to others."""
    named = {c.name: c.id for c in load_label_set("asprs").classes if not c.name.isdecimal()}
    codes = [0]
    for number, name in enumerate(label_set.names):
        free = _FIRST_FREE + number
        codes.append(named.get(name.lower()) or (free if free <= 255 else _UNCLASSIFIED))
    return np.array(codes, np.uint8)
