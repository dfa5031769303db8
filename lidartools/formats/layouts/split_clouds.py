"""Clouds whose labels or colours lie in other files, as frameworks and tools keep them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import NO_LABELS, Class, LabelSet, default_color
from lidartools.formats import binary, packed_labels
from lidartools.formats.clouds import arrays, ply
from lidartools.formats.clouds.cloud import Cells, CloudFile

#: MMDetection3D's folders beside points/, and the role of each.
MASKS = {"semantic_mask": "label", "instance_mask": "instance"}
#: Pointcept's file of coordinates, whose folder is a scene.
COORDINATES = "coord.npy"

_COLORS = ("red", "green", "blue")
_POINTCEPT_ROLES = {"label": ("segment", "segment20"), "intensity": ("strength",)}
_S3DIS_ROOM = re.compile(r"Area_(\d)[_/][A-Za-z]+_\d+$")
_SCANNET_SCAN = re.compile(r"scene\d{4}_\d\d$")
_SCANNET_LABELS = "_vh_clean_2.labels.ply"


@dataclass(frozen=True)
class _Field:
    """One value for each point, from another file than the cloud's."""

    path: Path
    dtype: np.dtype[Any]
    read: Callable[[], Iterator[Array]]


def parts_of(path: Path) -> list[Path]:
    """The other files that hold fields of a cloud."""
    if path.name == COORDINATES:
        beside = sorted(path.parent.glob("[!.]*.npy"))
        return [file for file in beside if file != path]
    parts = []
    if path.name.endswith(_SCANNET_LABELS):
        parts = [path.with_name(path.name.replace(".labels.ply", ".ply"))]
    elif path.parent.name == "points":
        parts = [path.parents[1] / folder / f"{path.stem}.bin" for folder in MASKS]
    elif path.parent.name == "pointclouds":
        parts = [path.parents[1] / "labels/segmentation" / f"{path.stem}.bin"]
        parts += [path.parents[1] / "labels/_classes.json"] if parts[0].is_file() else []
    return [part for part in parts if part.is_file()]


def completed(cloud: CloudFile, path: Path, parts: list[Path], label_type: str) -> CloudFile:
    """The cloud with the fields of its `parts_of`."""
    if path.name.endswith(_SCANNET_LABELS):
        return _with_true_colours(cloud, parts)
    if not parts:
        return cloud
    if path.name == COORDINATES:
        return _pointcept(cloud, path.parent, parts)
    if path.parent.name == "points":
        return _mmdetection3d(cloud, parts, label_type)
    return _labelcloud(cloud, parts, label_type)


def _with_true_colours(labelled: CloudFile, meshes: list[Path]) -> CloudFile:
    """The colours of ScanNet's labelled mesh only show the labels."""
    own = {name: t for name, t in labelled.fields.items() if name not in (*_COLORS, "alpha")}
    fields = {}
    for path in meshes:
        (mesh,) = ply.open_clouds(path, ())
        if mesh.fields.keys() >= set(_COLORS):
            fields = {name: _field_of(mesh, name) for name in _COLORS}
    return _with_fields(replace(labelled, fields=own), fields)


def _field_of(cloud: CloudFile, name: str) -> _Field:
    def read() -> Iterator[Array]:
        return (piece[name] for piece in cloud.read({name: "numbers"}))

    return _Field(cloud.path, cloud.fields[name], read)


def _mmdetection3d(cloud: CloudFile, masks: list[Path], label_type: str) -> CloudFile:
    fields = {mask.parent.name: _mask(mask, cloud, label_type) for mask in masks}
    cloud = _with_fields(cloud, fields, {MASKS[name]: name for name in fields})
    return _as_known_dataset(cloud, cloud.path.stem, "semantic_mask", load_label_set("scannet"))


def _labelcloud(cloud: CloudFile, parts: list[Path], label_type: str) -> CloudFile:
    mask = _mask(parts[0], cloud, label_type, "int8")
    cloud = _with_fields(cloud, {"segmentation": mask}, {"label": "segmentation"})
    label_set = _labelcloud_classes(parts[1]) if parts[1:] else NO_LABELS
    return replace(cloud, label_set=label_set, label_set_field="segmentation")


def _labelcloud_classes(path: Path) -> LabelSet:
    try:
        listed = json.loads(path.read_bytes())["classes"]
        names = {int(entry["id"]): str.strip(entry["name"]) for entry in listed}
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} is not labelCloud's list of classes: {error!r}") from None
    if not all(names.values()):
        raise DataError(f"{path} has a class without a name")
    ids = [raw_id for raw_id, name in names.items() if name != "unassigned"]
    classes = tuple(Class(names[i], default_color(n), i) for n, i in enumerate(ids, 1))
    numbers = {raw_id: number for number, raw_id in enumerate(ids, 1)}
    return LabelSet("labelcloud", classes, dict.fromkeys(names, 0) | numbers)


def _mask(path: Path, cloud: CloudFile, stated: str, usual: str = "int64") -> _Field:
    """A bare id for each point, of the type that its size and values show."""
    size = binary.checked_size(path)
    fitting = packed_labels.fitting_type(path, size, cloud.bound)
    if fitting == "uint8" and (usual == "int8" or _has_minus_one(path)):
        fitting = "int8"
    dtype = np.dtype(packed_labels.checked_type(stated) or fitting or usual)
    count = binary.count_records(path, dtype.itemsize, "labels")
    return _Field(path, dtype, lambda: binary.read_records(path, (count,), dtype))


def _has_minus_one(path: Path) -> bool:
    """Whether 255, far from every other byte, stands for none."""
    present = np.flatnonzero(np.bincount(np.fromfile(path, np.uint8, BLOCK_POINTS)))
    return present[present >= 128].tolist() == [255]


def _pointcept(cloud: CloudFile, folder: Path, files: list[Path]) -> CloudFile:
    fields: dict[str, _Field] = {}
    for path in files:
        shape = arrays.load(path).shape
        if path.stem == "color" and shape[1:] == (3,):
            fields |= {name: _array(path, column) for column, name in enumerate(_COLORS)}
        elif path.stem == "instance":
            # Pointcept numbers objects from 0, even in a scene where no point has -1.
            fields["instance"] = _counted_from_one(_array(path))
        elif shape[:1] == (cloud.bound,) or path.stem.startswith(("segment", "normal")):
            fields[path.stem] = _array(path)
    roles = {r: n for r, names in _POINTCEPT_ROLES.items() for n in names[::-1] if n in fields}
    cloud = _with_fields(cloud, fields, roles)
    name = f"{folder.parent.name}/{folder.name}"
    scannet = _scannet_from_zero() if roles.get("label") == "segment20" else NO_LABELS
    cloud = _as_known_dataset(cloud, name, roles.get("label", ""), scannet)
    splits = {"train": "train", "val": "valid", "test": "test"}
    if split := splits.get(folder.parent.name):
        cloud = replace(cloud, scene={**cloud.scene, "split": split})
    return cloud


def _array(path: Path, column: int | None = None) -> _Field:
    def rows() -> Array:
        array = np.atleast_1d(arrays.load(path))
        if column is not None or array.shape[1:] == (1,):
            return array[:, column or 0]
        return array

    def read() -> Iterator[Array]:
        array = rows()
        for start in range(0, max(len(array), 1), BLOCK_POINTS):
            yield np.array(array[start : start + BLOCK_POINTS])

    sample = rows()
    return _Field(path, np.dtype((sample.dtype, sample.shape[1:])), read)


def _counted_from_one(field: _Field) -> _Field:
    def read() -> Iterator[Array]:
        return (np.maximum(values + np.int64(1), 0) for values in field.read())

    return _Field(field.path, np.result_type(field.dtype, np.int64), read)


@cache
def _scannet_from_zero() -> LabelSet:
    scannet = load_label_set("scannet")
    classes = tuple(replace(entry, id=raw_id) for raw_id, entry in enumerate(scannet.classes))
    ids = {raw_id: raw_id + 1 for raw_id in range(-1, len(classes))}
    return replace(scannet, name="scannet-from-0", classes=classes, ids=ids, id_names={}, family="")


def _as_known_dataset(cloud: CloudFile, name: str, field: str, scannet: LabelSet) -> CloudFile:
    """The rooms of S3DIS and the scans of ScanNet keep their names in every framework."""
    if room := _S3DIS_ROOM.search(name):
        scene = {**cloud.scene, "scan": False, "split": "valid" if room[1] == "5" else "train"}
        title, label_set = "S3DIS", load_label_set("s3dis")
    elif _SCANNET_SCAN.search(name) and scannet.classes:
        scene, title, label_set = {**cloud.scene, "scan": False}, "ScanNet", scannet
    else:
        return cloud
    assumed = "; ".join(filter(None, [cloud.assumed, f"{title}'s classes, from the scenes' names"]))
    return replace(cloud, scene=scene, label_set=label_set, label_set_field=field, assumed=assumed)


def _with_fields(
    cloud: CloudFile, fields: dict[str, _Field], roles: dict[str, str] | None = None
) -> CloudFile:
    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        own = {name: cells for name, cells in wanted.items() if name not in fields}
        others = [name for name in wanted if name in fields]
        points = in_blocks(cloud.read(own or {next(iter(cloud.fields)): "numbers"}))
        streams = [in_blocks(_named(name, fields[name])) for name in others]
        for block, *more in zip_longest(points, *streams, fillvalue={}):
            for name, piece in zip(others, more, strict=True):
                if length(piece) != length(block):
                    count = sum(map(len, fields[name].read()))
                    raise DataError(
                        f"{fields[name].path} holds {count:,} values, "
                        f"which is not one for each point of {cloud.path}"
                    )
                block |= piece
            yield {name: block[name] for name in wanted}

    types = {**cloud.fields, **{name: field.dtype for name, field in fields.items()}}
    return replace(cloud, fields=types, read=read, roles={**cloud.roles, **(roles or {})})


def _named(name: str, field: _Field) -> Iterator[dict[str, Array]]:
    return ({name: values} for values in field.read())
