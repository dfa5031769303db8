"""LAS, LAZ and COPC, through laspy."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, require
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import LabelSet
from lidartools.formats import binary
from lidartools.formats.clouds import las_records
from lidartools.formats.clouds.cloud import Cells, CloudFile, library_errors
from lidartools.formats.clouds.facts import Facts, with_facts
from lidartools.formats.clouds.las_records import EXTRA_BYTES, OLD_OWN, OWN, Envelope

if TYPE_CHECKING:
    from lidartools.formats.clouds.las_extra_bytes import ExtraField

#: Our exports keep here an intensity that 16 bits would have rounded.
EXACT_INTENSITY = "source_intensity"

_POINTWISE_LASZIP = b"\x01\x00"
#: More points than LAZ packs into a byte, even if they are all the same.
_DENSEST_LAZ = 1000


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    laspy = require("laspy", "formats", f"reading {path}")
    require("pyproj", "formats", f"reading {path}")
    from lidartools.formats.clouds.las_crs import read_crs
    from lidartools.formats.clouds.las_extra_bytes import ExtraField

    with _las_errors(path), laspy.open(path, read_evlrs=False) as reader:
        header = reader.header
        _check_count(path, header)
        envelope = las_records.read_envelope(path)
    extra_names = set(header.point_format.extra_dimension_names)
    extra = {f.name: f for f in ExtraField.all_in(envelope.find(EXTRA_BYTES))}
    extra = {name: field for name, field in extra.items() if name in extra_names}
    fields = _fields(header.point_format) | {name: f.value_type for name, f in extra.items()}
    packed = b"".join(record.data for record in envelope.vlrs if record.key == OWN)
    facts = Facts.unpacked(packed, path) if packed else None
    intensity = "intensity"
    if EXACT_INTENSITY in fields and (not facts or EXACT_INTENSITY in facts.roles.values()):
        intensity = EXACT_INTENSITY
        del fields["intensity"]
    crs, units = read_crs(envelope)
    cloud = CloudFile(
        path,
        fields,
        partial(_read, path, extra),
        header.point_count,
        scene={
            "intensity_scale": 65535.0 if intensity == "intensity" else None,
            "crs": crs,
            "units": units,
        },
        extras=_extras(header, envelope),
        roles={"intensity": intensity},
        kept=frozenset(fields) - {EXACT_INTENSITY},
        no_data={
            name: field.no_data[0]
            for name, field in extra.items()
            if field.no_data is not None and field.value_type == field.stored_type
        },
        label_set=load_label_set("asprs"),
        label_set_field="classification",
        names_own_fields=True,
    )
    return [with_facts(cloud, facts) if facts else _with_old_record(cloud, envelope)]


def _las_errors(path: Path) -> AbstractContextManager[None]:
    import laspy

    lazrs = require("lazrs", "formats", f"reading {path}")
    return library_errors(path, "LAS", laspy.LaspyException, lazrs.LazrsError)


def _fields(point_format: Any) -> dict[str, np.dtype[Any]]:
    fields: dict[str, np.dtype[Any]] = {}
    for dimension in point_format.dimensions:
        if dimension.name in ("X", "Y", "Z"):
            fields[dimension.name.lower()] = np.dtype(np.float64)
        else:
            # Fields of a few bits have no type of their own.
            fields[dimension.name] = np.dtype("u1") if dimension.num_bits < 8 else dimension.dtype
    return fields


def _extras(header: Any, envelope: Envelope) -> dict[str, Any]:
    extras = {
        "las_scale": header.scales.tolist(),
        "las_offset": header.offsets.tolist(),
        "las_projection": [
            [record.number, las_records.encode(record.data)]
            for record in (*envelope.vlrs, *envelope.evlrs)
            if record.user == las_records.PROJECTION
        ],
        "las_envelope": envelope.to_json(),
    }
    return extras | {"dropped": envelope.left_out} if envelope.left_out else extras


def _with_old_record(cloud: CloudFile, envelope: Envelope) -> CloudFile:
    """Release 0.1.0 recorded only the label set, and the field that it reads."""
    if not envelope.find(OLD_OWN):
        return cloud
    with library_errors(cloud.path, "LAS", KeyError):
        stated = json.loads(envelope.find(OLD_OWN))
        label_field, label_set = stated["field"], LabelSet.from_json(stated["label_set"])
    return replace(
        cloud,
        extras={**cloud.extras, "exported": True},
        roles={**cloud.roles, "label": label_field},
        plain=frozenset({"classification"}),
        kept=frozenset(),
        label_set=label_set,
        label_set_field=label_field,
    )


def _check_count(path: Path, header: Any) -> None:
    room = path.stat().st_size - header.offset_to_point_data
    if not header.are_points_compressed:
        binary.check_claim(path, header.point_count, room // header.point_format.size)
        return
    binary.check_claim(path, header.point_count, room * _DENSEST_LAZ)
    if not header.vlrs.get("LasZipVlr"):
        raise DataError(f"{path} is damaged: it is compressed, and has no record that says how")
    settings = header.vlrs.get("LasZipVlr")[0].record_data
    if settings.startswith(_POINTWISE_LASZIP):
        raise DataError(
            f"{path} uses the pointwise compression of LASzip 1, which lazrs cannot read. "
            "Convert it first, with `laszip -i OLD.laz -o NEW.las` or `pdal translate`."
        )
    lazrs = require("lazrs", "formats", f"reading {path}")
    with path.open("rb") as file:
        file.seek(header.offset_to_point_data)
        chunks = lazrs.read_chunk_table(file, lazrs.LazVlr(settings)) if header.point_count else []
    binary.check_claim(path, header.point_count, sum(points for points, _ in chunks))


def _read(
    path: Path, extra: "dict[str, ExtraField]", names: Mapping[str, Cells]
) -> Iterator[dict[str, Array]]:
    from lidartools.formats.clouds.las_points import read_fields

    with _las_errors(path):
        for block in read_fields(path, names):
            yield block | {name: extra[name].decode(block[name]) for name in extra.keys() & names}
