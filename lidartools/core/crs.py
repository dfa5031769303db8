"""Coordinate reference systems, compared by what they mean and not by how they are written.

A CRS is text that PROJ reads: WKT of any dialect, or a code such as EPSG:2154. The LAS reader turns
GeoTIFF keys into WKT. Coordinates are always east then north, so the order of axes means nothing.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lidartools.core.errors import DataError, printable, require
from lidartools.core.scene import Scene

#: Two projections are one if they put a point this near to itself, in metres.
_SAME_PLACE = 0.002
#: How far from a projection's origin that is tried, in metres.
_PROBE = 100_000.0
_UNKNOWN = ("unknown", "unnamed", "not specified", "not_specified", "d_unknown")


class _Parts(NamedTuple):
    """As pyproj's objects. None for a part that the CRS leaves open."""

    horizontal: Any = None
    vertical: Any = None


def same_crs(first: str | None, second: str | None, any_unit: bool = False) -> bool:
    """Whether coordinates in one hold in the other, as far as both say.

    A missing CRS agrees with any, and a horizontal one with itself beside any heights. `any_unit`
    is for callers that work in metres: it lets one projection be in feet and the other in metres.
    """
    return not first or not second or first == second or _agree(first, second, any_unit)


def crs_name(crs: str | None) -> str:
    """A short name to print, such as `RGF93 v1 / Lambert-93 (EPSG:2154)`."""
    return _name(crs) if crs else "no CRS"


def group_by_crs(scenes: Iterable[Scene]) -> list[list[Scene]]:
    """The scenes that state a CRS, in groups that agree, with the largest group first."""
    by_text: dict[str | None, list[Scene]] = {}
    for scene in scenes:
        if scene.crs:
            by_text.setdefault(scene.crs, []).append(scene)
    groups: list[list[str | None]] = []
    for text in sorted(by_text, key=lambda text: -len(by_text[text])):
        # Agreement is not transitive: a CRS without heights agrees with two that differ in them.
        home = next((g for g in groups if all(same_crs(text, other) for other in g)), None)
        if home is None:
            groups.append([text])
        else:
            home.append(text)
    members = [[scene for text in group for scene in by_text[text]] for group in groups]
    return sorted(members, key=len, reverse=True)


def require_one_crs(scenes: Iterable[Scene], purpose: str) -> str | None:
    """The CRS that the scenes share, or None if none states one. `purpose` is a noun: "tiling"."""
    groups = group_by_crs(scenes)
    if len(groups) > 1:
        usual, odd = groups[0], groups[1]
        pair = next((a, b) for a in usual for b in odd if not same_crs(a.crs, b.crs))
        raise differing_crs(pair[0].name, pair[0].crs, pair[1].name, pair[1].crs, purpose)
    return groups[0][0].crs if groups else None


def differing_crs(
    name: str, crs: str | None, other_name: str, other_crs: str | None, purpose: str
) -> DataError:
    ours, theirs = crs_name(crs), crs_name(other_crs)
    if ours == theirs:
        theirs = "another CRS of that name"
    return DataError(
        f"{name} is in {ours}, but {other_name} is in {theirs}, and {purpose} needs one CRS. "
        "Reproject one of them first, for example with `pdal translate IN OUT reprojection "
        "--filters.reprojection.out_srs=CRS`."
    )


def crs_in_metres(crs: str) -> str:
    """The same CRS for coordinates that were turned into metres."""

    def change(record: dict[str, Any]) -> None:
        if "source_crs" in record:
            change(record["source_crs"])
            return
        for part in record.get("components", ()):
            change(part)
        for axis in record.get("coordinate_system", {}).get("axis", ()):
            axis["unit"] = "metre"
        # Its code and name stand for the CRS in the old unit.
        record.pop("id", None)
        record["name"] += ", in metres"

    record = _pyproj().CRS(crs).to_json_dict()
    change(record)
    return _pyproj().CRS.from_json_dict(record).to_wkt()


def _pyproj() -> Any:
    return require("pyproj", "formats", "reading a CRS")


@lru_cache(256)
def _parsed(crs: str) -> Any:
    try:
        return _pyproj().CRS(crs)
    except _pyproj().exceptions.CRSError:
        return None


def _unbound(crs: Any) -> Any:
    """Without a recipe for reaching WGS 84, which moves no point."""
    return crs.source_crs if crs.is_bound else crs


def _parts(whole: Any) -> _Parts:
    whole = _unbound(whole)
    parts = [_unbound(part) for part in whole.sub_crs_list] or [whole]
    # A local CRS is what some programs write when they know of none.
    flat = next((part for part in parts if part.geodetic_crs is not None), None)
    height = next((part for part in parts if part.is_vertical), None)
    return _Parts(flat, height)


@lru_cache(256)
def _name(crs: str) -> str:
    whole = _parsed(crs)
    if whole is None:
        return printable(crs[:60])
    parts = [part for part in _parts(whole) if part is not None]
    codes = [part.to_epsg() for part in parts]
    code = f" (EPSG:{'+'.join(map(str, codes))})" if codes and all(codes) else ""
    return printable(whole.name[:120]) + code


@lru_cache(1024)
def _agree(first: str, second: str, any_unit: bool) -> bool:
    parsed = _parsed(first), _parsed(second)
    if parsed[0] is None or parsed[1] is None:
        return False
    ours, theirs = map(_parts, parsed)
    for same, one, other in zip((_same_plane, _same_heights), ours, theirs, strict=True):
        if one is None or other is None:
            continue
        same_unit = np.isclose(_unit(one), _unit(other), rtol=1e-9, atol=0)
        if not same(one, other) or not (same_unit or (any_unit and not one.is_geographic)):
            return False
    return True


def _unit(crs: Any) -> float:
    return crs.axis_info[0].unit_conversion_factor


def _is_unknown(crs: Any) -> bool:
    return crs.datum is None or crs.datum.name.lower().startswith(_UNKNOWN)


def _same_code(first: Any, second: Any) -> bool:
    return first.to_epsg() is not None and first.to_epsg() == second.to_epsg()


def _same_heights(first: Any, second: Any) -> bool:
    if _is_unknown(first) or _is_unknown(second):
        return True
    return first.datum == second.datum or _same_code(first, second)


def _same_plane(first: Any, second: Any) -> bool:
    if first.equals(second, ignore_axis_order=True):
        return True
    if (first.is_projected, first.is_geographic) != (second.is_projected, second.is_geographic):
        return False
    return _same_datum(first, second) and (not first.is_projected or _same_grid(first, second))


def _same_datum(first: Any, second: Any) -> bool:
    if _is_unknown(first) or _is_unknown(second):
        axes = [
            (c.ellipsoid.semi_major_metre, c.ellipsoid.semi_minor_metre) for c in (first, second)
        ]
        return bool(np.allclose(axes[0], axes[1], rtol=0, atol=_SAME_PLACE))
    ours, theirs = first.geodetic_crs.to_2d(), second.geodetic_crs.to_2d()
    return ours.equals(theirs, ignore_axis_order=True) or _same_code(ours, theirs)


def _same_grid(first: Any, second: Any) -> bool:
    """One projection has many spellings, so see where each puts a few points."""
    origin = np.zeros(2)
    for parameter in first.coordinate_operation.params:
        for axis, word in enumerate(("easting", "northing")):
            if word in parameter.name.lower():
                origin[axis] = parameter.value * parameter.unit_conversion_factor
    metres = origin + _PROBE * np.array([[0, 0], [1, 0], [0, 1], [-1, -1]])
    try:
        change = _pyproj().Transformer.from_crs(first, second, always_xy=True)
    except _pyproj().exceptions.ProjError:
        return False
    moved = np.column_stack(change.transform(*(metres / _unit(first)).T)) * _unit(second)
    return bool(np.allclose(moved, metres, rtol=0, atol=_SAME_PLACE))
