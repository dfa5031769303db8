"""Telling which of a file's fields is which of our columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, in_blocks
from lidartools.core.errors import DataError, listed
from lidartools.formats.clouds.cloud import CloudFile

#: Usual names, as `bare_name` spells them.
USUAL = {
    "x": "x easting east lon long longitude cartesianx",
    "y": "y northing north lat latitude cartesiany",
    "z": "z elevation height alt altitude cartesianz",
    "intensity": "intensity remission remissions reflectance reflectivity i",
    "red": "red r rf diffusered colorred",
    "green": "green g gf diffusegreen colorgreen",
    "blue": "blue b bf diffuseblue colorblue",
    "packed_rgb": "rgb rgba",
    "ring": "ring ringindex laserid beam",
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
_METRES = {"ft": 0.3048, "feet": 0.3048, "usft": 1200 / 3937, "mm": 0.001, "cm": 0.01, "km": 1e3}
_UNIT = re.compile(r"\s*[(\[](.*)[)\]]\s*$")


def bare_name(name: str) -> str:
    """A field's name without case, punctuation, a unit or CloudCompare's prefix."""
    return re.sub(r"[^a-z0-9]", "", _UNIT.sub("", name).lower().removeprefix("scalar_"))


def names_axes(names: Collection[str]) -> bool:
    found = set(map(bare_name, names))
    return all(found.intersection(USUAL[axis].split()) for axis in "xyz")


@dataclass(frozen=True)
class Roles:
    #: The field, or three, behind each of our columns.
    columns: dict[str, Any]
    scene: dict[str, Any]
    extras: dict[str, Any]


def find_roles(cloud: CloudFile, stated: dict[str, str]) -> Roles:
    chosen = {**cloud.roles, **{role: _find(cloud, role, name) for role, name in stated.items()}}
    for role in USUAL:
        if role not in chosen:
            chosen[role] = _guess(cloud, role, set(chosen.values()))
    axes = tuple(chosen[axis] for axis in "xyz")
    if not all(axes):
        raise DataError(
            f"{cloud.path} has no x, y and z among its fields ({listed(cloud.fields, 20)}). "
            "For text and arrays, name the columns with --columns."
        )
    colors = tuple(chosen[channel] for channel in ("red", "green", "blue"))
    columns: dict[str, Any] = {"xyz": axes, "rgb": colors if all(colors) else chosen["packed_rgb"]}
    columns |= {_IDS.get(role, role): chosen.get(role) for role in (*_IDS, "intensity", "ring")}
    columns["confidence"] = chosen.get("confidence")
    columns = {name: fields for name, fields in columns.items() if fields}

    used = {name for fields in columns.values() for name in _each(fields)}
    dropped = [name for name in cloud.fields if name not in used and not name.startswith("_")]
    return Roles(
        columns, _scene_facts(cloud, axes, colors), {"dropped": dropped} if dropped else {}
    )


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
    usual = USUAL[role].split()
    found = [field for field in cloud.fields if bare_name(field) in usual and field not in taken]
    if len(found) > 1 and role in ("label", "instance", "prediction"):
        raise DataError(
            f"{cloud.path}: the {role} could be {' or '.join(found)}. Say which with "
            f"--{role}-field."
        )
    return min(found, key=lambda field: usual.index(bare_name(field)), default="")


def _scene_facts(
    cloud: CloudFile, axes: tuple[str, ...], colors: tuple[str, ...]
) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    units = [bare_name(found[1]) if (found := _UNIT.search(axis)) else "" for axis in axes]
    if bare_name(axes[0]).startswith("lon") or units[0].startswith("deg"):
        facts["units"] = None
    elif any(unit in _METRES for unit in units):
        facts["units"] = tuple(_METRES.get(unit, 1.0) for unit in units)
    dtype = cloud.fields.get(colors[0])
    if dtype is not None and dtype.kind == "u" and dtype.itemsize == 2:
        facts["rgb_scale"] = 65535
    return facts


def _each(fields: str | tuple[str, ...]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else fields


def whole_numbers(values: Array, what: str) -> Array:
    if values.dtype.kind not in "biuf":
        raise DataError(f"{what} are not numbers")
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.int32, order="C")
    if not np.can_cast(values.dtype, np.int32) and (wrong := ids != values).any():
        raise DataError(f"{what} must be whole numbers of 32 bits, and one is {values[wrong][0]}")
    return ids


class CloudContent(Content):
    def __init__(self, cloud: CloudFile, roles: Roles) -> None:
        self._cloud, self._columns = cloud, roles.columns
        self.long = cloud.bound > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        wanted = list(dict.fromkeys(f for name in columns for f in _each(self._columns[name])))
        pieces = self._cloud.read(wanted)
        return in_blocks({name: self._column(name, piece) for name in columns} for piece in pieces)

    def _column(self, name: str, piece: dict[str, Array]) -> Array:
        fields = _each(self._columns[name])
        values = [piece[field] for field in fields]
        if name == "xyz":
            return np.stack(values, axis=1, dtype=np.float64 if self._cloud.double else np.float32)
        if name == "rgb":
            return self._colors(fields[0], values)
        if name in ("intensity", "confidence"):
            return values[0].astype(np.float32)
        ids = whole_numbers(values[0], f"{self._cloud.path}: the values of {fields[0]}")
        return ids.astype(np.int16) if name == "ring" else ids

    def _colors(self, field: str, values: list[Array]) -> Array:
        if len(values) == 1:
            # PCL packs the colour into the bits of one number, even where it calls that a float.
            packed = (
                values[0].astype(np.float32).view("u4") if values[0].dtype.kind == "f" else None
            )
            bits = values[0].astype(np.uint32) if packed is None else packed
            values = [bits >> shift & 255 for shift in (16, 8, 0)]
        rgb = np.nan_to_num(np.stack(values, axis=1))
        if rgb.dtype.kind == "f" and (bare_name(field) == "rf" or _are_shares(rgb)):
            rgb = np.rint(rgb * 255)
        return rgb.clip(0, 65535 if rgb.itemsize > 1 else None).astype(np.uint16)


def _are_shares(rgb: Array) -> bool:
    return bool(rgb.max(initial=0) <= 1 and (rgb % 1).any())
