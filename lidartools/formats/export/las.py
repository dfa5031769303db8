"""LAS and LAZ 1.4, whose classification is a whole byte."""

import base64
import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, log, require
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
from lidartools.formats.clouds.las_records import OLD_OWN
from lidartools.formats.export.fields import Fields

_WKT_RECORD = 2112
_RECORD_BYTES = 65535
_STANDARD = ("x", "y", "z", "red", "green", "blue", "intensity", "classification")


def write(
    pieces: Iterator[Fields], path: Path, scene: Scene, label_set: LabelSet, compress: bool
) -> None:
    laspy = require("laspy", "formats", "writing LAS")
    in_byte = all(0 <= raw_id <= 255 for raw_id in label_set.ids)
    adapted = (_adapt(fields, scene, label_set, in_byte) for fields in pieces)
    first = next(adapted)
    header = _header(laspy, first, scene)
    if "classification" in first and label_set.name != "asprs":
        stated = {"field": "classification" if in_byte else "label", "label_set": asdict(label_set)}
        if len(record := json.dumps(stated).encode()) <= _RECORD_BYTES:
            header.vlrs.append(laspy.VLR(*OLD_OWN, "label set", record))
    try:
        with (
            path.open("wb") as file,
            laspy.open(file, "w", header=header, do_compress=compress) as writer,
        ):
            for fields in chain([first], adapted):
                writer.write_points(_record(laspy, header, fields, scene.name))
    except require("lazrs", "formats", "writing LAS").LazrsError as error:
        raise OSError(f"{error}. Is the disk full?") from None


def _record(laspy: Any, header: Any, fields: Fields, name: str) -> Any:
    points = laspy.ScaleAwarePointRecord.zeros(len(fields["x"]), header=header)
    points.return_number[:] = points.number_of_returns[:] = 1
    for axis, scale, offset in zip("xyz", header.scales, header.offsets, strict=True):
        steps = np.rint((fields.pop(axis) - offset) / scale)
        if abs(steps).max(initial=0) >= 2**31:
            raise DataError(f"{name} is too wide for LAS at steps of {scale:g}")
        points[axis.upper()] = steps.astype(np.int32)
    for field, values in fields.items():
        points[field] = values
    return points


def _adapt(fields: Fields, scene: Scene, label_set: LabelSet, in_byte: bool) -> Fields:
    finite = np.isfinite(fields["x"]) & np.isfinite(fields["y"]) & np.isfinite(fields["z"])
    if not finite.all():
        log.warning(
            "LAS cannot hold %s points of %s that are not finite",
            f"{(~finite).sum():,}",
            scene.name,
        )
        fields = {name: values[finite] for name, values in fields.items()}
    if "label" in fields:
        fields["classification"] = (
            fields.pop("label") if in_byte else _classes(fields["label"], label_set)
        )
    if "intensity" in fields:
        if scene.intensity_scale != 65535:
            fields["source_intensity"] = fields["intensity"]
        scaled = np.nan_to_num(fields["intensity"]) * (65535 / (scene.intensity_scale or 65535))
        fields["intensity"] = np.rint(scaled).clip(0, 65535).astype(np.uint16)
    return fields


def _classes(ids: Array, label_set: LabelSet) -> Array:
    """Ids that overflow the byte stay in `label`, and it gets their classes."""
    known, classes = np.array(sorted(label_set.ids.items())).T
    return classes[np.searchsorted(known, ids)] * (len(label_set) <= 255)


def _header(laspy: Any, first: Fields, scene: Scene) -> Any:
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in first else 6)
    header.add_extra_dims(
        [
            laspy.ExtraBytesParams(name, v.dtype)
            for name, v in first.items()
            if name not in _STANDARD
        ]
    )
    middle = [np.median(first[axis]).round() if len(first[axis]) else 0 for axis in "xyz"]
    step = 1e-4 if scene.units else 1e-7
    header.scales = np.array(scene.extras.get("las_scale", [step, step, 1e-4]))
    header.offsets = np.array(scene.extras.get("las_offset", middle), np.float64)
    # The records go back as they came, since some hold units that no WKT that we could make has.
    records = {
        number: base64.b64decode(data) for number, data in scene.extras.get("las_projection", ())
    }
    if scene.crs and not records.get(_WKT_RECORD, b"").strip(b"\0"):
        from pyproj import CRS

        records[_WKT_RECORD] = (CRS(scene.crs).to_wkt("WKT1_GDAL") or scene.crs).encode() + b"\0"
    header.vlrs.extend(
        laspy.VLR("LASF_Projection", number, "", data) for number, data in records.items()
    )
    header.global_encoding.wkt = True
    return header
