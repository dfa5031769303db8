"""Writing rectangles as polygons, in GeoJSON or a GeoPackage."""

import io
import json
import warnings
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import same_crs
from lidartools.core.errors import DataError, require
from lidartools.core.footprints import Footprint, commonest_crs
from lidartools.core.raster import Feature

#: GeoJSON is always in longitude and latitude (RFC 7946).
_DEGREES = "OGC:CRS84"


def library() -> ModuleType:
    require("shapely", "gis", "writing polygons")
    return require("pyogrio.raw", "gis", "writing polygons")


def as_geojson(features: list[Feature]) -> bytes:
    crs = commonest_crs([feature.footprint for feature in features])
    if crs is None and features:
        raise DataError(
            "GeoJSON is in longitude and latitude, and these maps have no CRS to find those by. "
            "Save .gpkg, which keeps their own coordinates."
        )
    records = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [_ring(footprint, crs, _DEGREES).round(9).tolist()],
            },
            "properties": values,
        }
        for footprint, values in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": records}).encode() + b"\n"


def as_geopackage(features: list[Feature], layer: str) -> bytes:
    """In the commonest CRS, into which tiles of any other are moved."""
    import shapely

    crs = commonest_crs([feature.footprint for feature in features])
    polygons = [shapely.Polygon(_ring(footprint, crs, crs)) for footprint, _ in features]
    outlines = shapely.to_wkb(np.array(polygons, object))
    names = list(features[0].values) if features else []
    columns = [_column([values[name] for _, values in features]) for name in names]
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        library().write(
            content, outlines, columns, _distinct(names), layer=layer, crs=crs,
            driver="GPKG", geometry_type="Polygon", dataset_options={"VERSION": "1.2"},
        )  # fmt: skip
    return content.getvalue()


def _ring(footprint: Footprint, usual: str | None, target: str | None) -> Array:
    """Anticlockwise, and closed. A tile without a CRS is taken to be in the usual one."""
    west, south, east, north = footprint.bounds
    ring = np.array([[west, south], [east, south], [east, north], [west, north], [west, south]])
    own = footprint.crs or usual
    if target != _DEGREES and same_crs(own, target):
        return ring
    moved = np.column_stack(_transformer(own, target, footprint.name)(*ring.T))
    if not np.isfinite(moved).all():
        raise DataError(f"{footprint.name} lies outside its CRS, so it has no place on the Earth")
    return moved


def _transformer(own: str | None, target: str | None, name: str) -> Any:
    pyproj = require("pyproj", "gis", "placing tiles")
    try:
        return _cached_transformer(pyproj, own, target).transform
    except pyproj.exceptions.ProjError:
        raise DataError(
            f"the CRS of {name} does not say where on the Earth it is. Save such tiles by "
            "themselves as .gpkg, which keeps their own coordinates."
        ) from None


@cache
def _cached_transformer(pyproj: Any, own: str | None, target: str | None) -> Any:
    return pyproj.Transformer.from_crs(own, target, always_xy=True)


def _column(values: list[Any]) -> Array:
    if any(isinstance(value, str) for value in values):
        texts = [v if v is None else v.encode(errors="replace").decode() for v in values]
        return np.array(texts, object)
    whole = all(isinstance(value, int) for value in values)
    return np.array(values, np.int64 if whole else np.float64)


def _distinct(names: list[str]) -> list[str]:
    """SQLite ignores case, and two classes may differ in nothing else."""
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())
