"""LAS, LAZ and COPC, through laspy."""

import base64
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError, require
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import LabelSet
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import CloudFile, library_errors

#: The record in which our exports name their label field and its label set.
OWN_RECORD = ("lidartools", 1)

_MODEL_TYPE, _LINEAR_UNITS, _VERTICAL_UNITS = 1024, 3076, 4099
_GEOGRAPHIC = 2
_POINTWISE_LASZIP = b"\x01\x00"
#: More points than LAZ packs into a byte, even if they are all the same.
_DENSEST_LAZ = 1000


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    laspy = require("laspy", "formats", f"reading {path}")
    with library_errors(path, "LAS"), laspy.open(path) as reader:
        header = reader.header
        _check_count(path, header)
        fields = {
            name.lower()
            if name in ("X", "Y", "Z")
            else name: header.point_format.dimension_by_name(name).dtype
            for name in header.point_format.dimension_names
        }
        own = header.vlrs.get_by_id(*OWN_RECORD[:1])
        stated = json.loads(own[0].record_data) if own else {}
    label_field = stated.get("field", "classification")
    label_set = LabelSet.from_json(stated["label_set"]) if own else load_label_set("asprs")
    crs = _parse_crs(header, path)
    # Our exports keep here an intensity that 16 bits would have rounded.
    intensity = "source_intensity" if "source_intensity" in fields else "intensity"
    cloud = CloudFile(
        path,
        fields,
        partial(_read, path),
        header.point_count,
        scene={
            "intensity_scale": 65535.0 if intensity == "intensity" else None,
            "crs": crs and crs.to_wkt(),
            "units": _units(header, crs),
        },
        extras={
            "las_scale": header.scales.tolist(),
            "las_offset": header.offsets.tolist(),
            "las_projection": [
                [record.record_id, base64.b64encode(record.record_data_bytes()).decode()]
                for record in [*header.vlrs, *(header.evlrs or [])]
                if record.user_id == "LASF_Projection"
            ],
        },
        roles={"intensity": intensity, **({"label": label_field} if own else {})},
        label_set=label_set,
        label_set_field=label_field,
    )
    return [cloud]


def _check_count(path: Path, header: Any) -> None:
    room = path.stat().st_size - header.offset_to_point_data
    if not header.are_points_compressed:
        binary.check_claim(path, header.point_count, room // header.point_format.size)
        return
    binary.check_claim(path, header.point_count, room * _DENSEST_LAZ)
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


def _read(path: Path, names: list[str]) -> Iterator[dict[str, Array]]:
    import laspy

    with library_errors(path, "LAS"), laspy.open(path) as reader:
        count = reader.header.point_count
        for start in range(0, max(count, 1), BLOCK_POINTS):
            points = reader.read_points(BLOCK_POINTS)
            if len(points) < min(BLOCK_POINTS, count - start):
                binary.check_claim(path, count, start + len(points))
            yield {name: np.asarray(points[name]) for name in names}


def _parse_crs(header: Any, path: Path) -> Any:
    pyproj = require("pyproj", "formats", f"reading {path}")
    try:
        return header.parse_crs()
    except pyproj.exceptions.CRSError:
        return None


def _units(header: Any, crs: Any) -> tuple[float, float, float] | None:
    """Metres per unit. Height is in the horizontal unit unless the file says otherwise."""
    keys = {
        key.id: key.value_offset
        for record in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in record.geo_keys
    }
    if crs.is_geographic if crs else keys.get(_MODEL_TYPE) == _GEOGRAPHIC:
        return None
    axes = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    flat = _unit(keys.get(_LINEAR_UNITS)) or (axes[0] if axes else 1.0)
    return flat, flat, axes[2] if len(axes) > 2 else _unit(keys.get(_VERTICAL_UNITS)) or flat


def _unit(code: int | None) -> float | None:
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)
