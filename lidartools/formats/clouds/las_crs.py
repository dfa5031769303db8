"""A LAS file's CRS and units, from its WKT or its GeoTIFF keys."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyproj
from pyproj.crs import CompoundCRS
from pyproj.database import get_units_map

from lidartools.formats.clouds.las_records import PROJECTION, Envelope, LasRecord

WKT_RECORD, _KEYS_RECORD, _DOUBLES_RECORD = 2112, 34735, 34736

_MODEL, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _VERTICAL_CRS = 1024, 2048, 3072, 4096
_LINEAR_UNIT, _LINEAR_UNIT_SIZE, _VERTICAL_UNIT = 3076, 3077, 4099
_PROJECTED_MODEL, _GEOGRAPHIC_MODEL = 1, 2
#: Keys hold EPSG's codes in this range. 32767 means that other keys spell the thing out.
_EPSG_CODES = range(1024, 32767)


def read_crs(envelope: Envelope) -> tuple[str | None, tuple[float, float, float] | None]:
    """The CRS as WKT, if it can be told, and the metres per unit, or None for degrees."""
    keys = _geo_keys(envelope)
    model = keys.get(_MODEL)
    if model is None and (_PROJECTED_CRS in keys or _GEOGRAPHIC_CRS in keys):
        model = _PROJECTED_MODEL if _PROJECTED_CRS in keys else _GEOGRAPHIC_MODEL
    vertical = _from_code(keys.get(_VERTICAL_CRS))
    vertical = vertical if vertical is not None and vertical.is_vertical else None
    crs = (
        _from_wkt(envelope.find((PROJECTION, WKT_RECORD)))
        or _from_keys(keys, model, vertical)
        or _from_wkt(envelope.find(("liblas", WKT_RECORD)))
    )
    wkt = crs.to_wkt() if crs else None
    if crs.is_geographic if crs else model == _GEOGRAPHIC_MODEL:
        return wkt, None

    axes = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    flat = _unit(keys.get(_LINEAR_UNIT)) or keys.get(_LINEAR_UNIT_SIZE) or next(iter(axes), 1.0)
    # Height is in the horizontal unit unless the file says otherwise.
    height = flat
    if len(axes) > 2:
        height = axes[2]
    elif stated := _unit(keys.get(_VERTICAL_UNIT)):
        height = stated
    elif vertical:
        height = vertical.axis_info[0].unit_conversion_factor
    return wkt, (flat, flat, height)


def without_empty_keys(record: LasRecord) -> LasRecord:
    """Some programs end their keys with one of zeros, for which PDAL refuses them all."""
    if record.key != (PROJECTION, _KEYS_RECORD) or len(record.data) < 8:
        return record
    rows = np.frombuffer(record.data, "<u2", len(record.data) // 8 * 4).reshape(-1, 4)
    keys = rows[1:][rows[1:, 0] != 0]
    head = np.array([*rows[0, :3], len(keys)], "<u2")
    return replace(record, data=head.tobytes() + keys.tobytes())


def _geo_keys(envelope: Envelope) -> dict[int, Any]:
    """The keys that hold one number."""
    directory, doubles = (envelope.find((PROJECTION, n)) for n in (_KEYS_RECORD, _DOUBLES_RECORD))
    numbers = np.frombuffer(doubles, "<f8", len(doubles) // 8).tolist()
    rows = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)
    keys = {}
    for key, record, _, value in rows[1:].tolist():
        if record == 0 and value:
            keys[key] = value
        elif record == _DOUBLES_RECORD and value < len(numbers):
            keys[key] = numbers[value]
    return keys


def _from_keys(keys: dict[int, Any], model: int | None, vertical: Any) -> Any:
    # Beside a projection, the geographic key names only what the projection starts from.
    flat = _from_code(keys.get(_PROJECTED_CRS))
    if flat is None and model != _PROJECTED_MODEL:
        flat = _from_code(keys.get(_GEOGRAPHIC_CRS))
    if flat is None or vertical is None or len(flat.axis_info) > 2:
        return flat
    stated = _unit(keys.get(_VERTICAL_UNIT))
    if stated and not np.isclose(stated, vertical.axis_info[0].unit_conversion_factor, 1e-9):
        return flat
    return CompoundCRS(f"{flat.name} + {vertical.name}", [flat, vertical])


def _from_code(code: int | None) -> Any:
    return _parsed(f"EPSG:{code}") if code in _EPSG_CODES else None


def _from_wkt(record: bytes) -> Any:
    return _parsed(record.partition(b"\0")[0].decode(errors="replace")) if record else None


@lru_cache(256)
def _parsed(text: str) -> Any:
    try:
        return pyproj.CRS(text)
    except pyproj.exceptions.CRSError:
        return None


@cache
def _unit(code: int | None) -> float | None:
    units = get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)
