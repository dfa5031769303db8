"""Telling which of a file's fields is which of our columns."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.errors import DataError, listed
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.formats.clouds.cloud import CloudFile

#: Usual names, as `bare_name` spells them.
USUAL = {
    "x": "x easting east lon long longitude cartesianx point0 points0 pointsmxyz0",
    "y": "y northing north lat latitude cartesiany point1 points1 pointsmxyz1",
    "z": "z elevation height alt altitude cartesianz point2 points2 pointsmxyz2",
    "intensity": "intensity remission remissions reflectance reflectivity i",
    "red": "red r rf diffusered colorred",
    "green": "green g gf diffusegreen colorgreen",
    "blue": "blue b bf diffuseblue colorblue",
    "packed_rgb": "rgb rgba",
    "ring": "ring ringindex laserid beam channel",
    "withheld": "withheld",
    "label": "label labels labelid class classes classid classification semantic semantics "
    "semanticlabel semanticlabels semanticclass semclass semlabel gt groundtruth category",
    "instance": "instance instances instanceid instancelabel insclass objectid",
    "prediction": "prediction predictions pred preds predicted predictedlabel predictedclass "
    "predictedclassification predlabel",
    "predicted_instance": "predictedinstance predinstance",
}
_IDS = {
    "label": "raw_label",
    "instance": "instance",
    "prediction": "raw_prediction",
    "predicted_instance": "predicted_instance",
}
#: Fields called `_` or `_3` are padding, or what the user chose to skip.
_PADDING = re.compile(r"_\d*")
#: This many points at exactly (0, 0, 0), among others, are a sensor's missing returns.
_MISSING_RETURNS = 10
_METRES = {"ft": 0.3048, "feet": 0.3048, "usft": 1200 / 3937, "mm": 0.001, "cm": 0.01, "km": 1e3}
_UNIT = re.compile(r"\s*[(\[](.*)[)\]]\s*$")


@lru_cache(maxsize=1024)
def bare_name(name: str) -> str:
    """A field's name without case, punctuation, a unit or CloudCompare's prefix."""
    return re.sub(r"[^a-z0-9]", "", _UNIT.sub("", name).lower().removeprefix("scalar_"))


def names_axes(names: Collection[str]) -> bool:
    found = set(map(bare_name, names))
    return all(found.intersection(USUAL[axis].split()) for axis in "xyz")


@dataclass(frozen=True)
class Roles:
    #: The field, or three, behind each column.
    columns: dict[str, Any]
    scene: dict[str, Any]
    extras: dict[str, Any]
    #: The columns that are not standard ones.
    declared: dict[str, Column]
    #: What the file implies of its ids. None if it has no labels, and says nothing of predictions.
    label_set: LabelSet | None
    #: In a LAS export of ours, the `classification` that each label must still have.
    codes: dict[str, int]


def find_roles(cloud: CloudFile, stated: dict[str, str]) -> Roles:
    chosen = {role: _find(cloud, role, name) for role, name in stated.items()}
    for role in (*USUAL, "confidence", "firing"):
        if role not in chosen:
            chosen[role] = _guess(cloud, role, set(chosen.values()))
    axes = tuple(chosen[axis] for axis in "xyz")
    if not all(axes):
        advice = "" if cloud.names_own_fields else " Name the columns with --columns."
        raise DataError(
            f"{cloud.path} has no x, y and z among its fields ({listed(cloud.fields, 20)}).{advice}"
        )
    names = {}
    if chosen["prediction"] and cloud.fields[chosen["prediction"]].shape:
        # A score for each class stays a column, until the classes are known.
        names["probability"], chosen["prediction"] = chosen["prediction"], ""
    colors = tuple(chosen[channel] for channel in ("red", "green", "blue"))
    single = {
        _IDS.get(role, role): chosen[role]
        for role in (*_IDS, "intensity", "ring", "firing", "confidence", "withheld")
        if chosen[role]
    }
    columns: dict[str, Any] = {"xyz": axes, **single}
    if all(colors) or chosen["packed_rgb"]:
        columns["rgb"] = colors if all(colors) else chosen["packed_rgb"]
    used = {name for fields in columns.values() for name in fields_in(fields)}
    if vectors := sorted(name for name in used if cloud.fields[name].shape):
        raise DataError(f"{cloud.path}: {vectors[0]} holds several values for each point, not one")

    declared, dropped = _declare(cloud, used - _kept(cloud, chosen))
    columns |= {name: column.field or name for name, column in declared.items()}
    extras: dict[str, Any] = {"fields": names | single}
    if cloud.extras.get("exported") and (names or chosen["prediction"]):
        # Of predictions that were added or chosen since, the export can vouch for nothing.
        own = cloud.roles.get("prediction"), cloud.roles.get("label")
        extras["exported"] = chosen["prediction"] in own
    if dropped:
        extras["dropped"] = dropped
    codes = {} if "label" in stated or not chosen["label"] else cloud.extras.get("las_codes", {})
    scene = _scene_facts(cloud, axes, chosen)
    return Roles(columns, scene, extras, declared, _implied(cloud, single), codes)


def _kept(cloud: CloudFile, chosen: dict[str, str]) -> frozenset[str]:
    """The fields that stay columns beside their role, as it may not give their values back."""
    exact = {
        role
        for role in (*"xyz", "red", "green", "blue", "intensity", "withheld")
        if chosen[role] == role
    }
    if chosen["label"] == cloud.label_set_field and chosen["label"] not in cloud.plain:
        exact.add(chosen["label"])
    return cloud.kept - exact


def _implied(cloud: CloudFile, fields: dict[str, str]) -> LabelSet | None:
    if "raw_label" in fields:
        return cloud.label_set if fields["raw_label"] == cloud.label_set_field else NO_LABELS
    exported = cloud.extras.get("exported") and "raw_prediction" in fields
    own = cloud.roles.get("prediction"), cloud.roles.get("label")
    return cloud.label_set if exported and fields["raw_prediction"] in own else None


def _declare(cloud: CloudFile, used: set[str]) -> tuple[dict[str, Column], list[str]]:
    """A column for each other field of numbers, and the names of what no column can hold."""
    declared: dict[str, Column] = {}
    dropped = list(cloud.extras.get("dropped", ()))
    for name, dtype in cloud.fields.items():
        if name in used or _PADDING.fullmatch(name):
            continue
        if dtype.base.kind in "biuf" and dtype.itemsize:
            others = {*declared, *cloud.fields} - {name}
            column = Column.of_field(name, dtype.base, dtype.shape, others)
            declared[column.name] = column
        else:
            dropped.append(name)
    return declared, dropped


def _find(cloud: CloudFile, role: str, name: str) -> str:
    if name in cloud.fields or name == "none":
        return name if name in cloud.fields else ""
    if name.endswith("?"):
        # A dataset's field that its test files lack.
        return next((field for field in cloud.fields if bare_name(field) == bare_name(name)), "")
    found = [field for field in cloud.fields if bare_name(field) == bare_name(name)]
    if len(found) != 1:
        raise DataError(
            f"{cloud.path} has no {role} field {name!r}. Its fields: {listed(cloud.fields, 40)}"
        )
    return found[0]


def _guess(cloud: CloudFile, role: str, taken: set[str]) -> str:
    usual = USUAL.get(role, "").split()
    found = [
        field
        for field, dtype in cloud.fields.items()
        if bare_name(field) in usual and field not in cloud.plain and _can_play(role, dtype)
    ]
    found.sort(key=lambda field: usual.index(bare_name(field)))
    own = cloud.roles.get(role)
    found = [field for field in dict.fromkeys([own or "", *found]) if field and field not in taken]
    if len(found) > 1 and role in ("label", "instance", "prediction"):
        raise DataError(
            f"{cloud.path}: the {role} could be {' or '.join(found)}. Say which with "
            f"--{role}-field."
        )
    return found[0] if found else ""


def _can_play(role: str, dtype: np.dtype[Any]) -> bool:
    """A word among coordinates, intensities or ids is a fault to report. Elsewhere it is text."""
    if dtype.shape:
        return role == "prediction"
    return dtype.kind in "biuf" or role in ("x", "y", "z", "intensity", *_IDS)


def _scene_facts(cloud: CloudFile, axes: tuple[str, ...], chosen: dict[str, str]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    units = [bare_name(found[1]) if (found := _UNIT.search(axis)) else "" for axis in axes]
    if bare_name(axes[0]).startswith("lon") or units[0].startswith("deg"):
        facts["units"] = None
    elif any(unit in _METRES for unit in units):
        facts["units"] = tuple(_METRES.get(unit, 1.0) for unit in units)
    dtype = cloud.fields.get(chosen["red"])
    if dtype is not None and dtype.kind == "u" and dtype.itemsize == 2:
        facts["rgb_scale"] = 65535
    if not cloud.scene.keys() & {"scan", "origin"} and _has_missing_returns(cloud, axes):
        facts["scan"] = True
    return facts


def _has_missing_returns(cloud: CloudFile, axes: tuple[str, ...]) -> bool:
    if cloud.sample is None:
        return False
    zero = np.logical_and.reduce([values == 0 for values in cloud.sample(list(axes)).values()])
    return bool(_MISSING_RETURNS <= zero.sum() < len(zero))


def fields_in(fields: str | tuple[str, ...]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else fields
