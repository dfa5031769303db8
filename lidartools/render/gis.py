"""Results as a GIS opens them: tiles and suspects as polygons, and the map of errors."""

from typing import Any

from lidartools.core.errors import UsageError
from lidartools.core.footprints import Footprint
from lidartools.core.raster import Feature
from lidartools.core.tally import Summary, Tally
from lidartools.formats.gis import features, geotiff

RASTERS = ("tif", "tiff")
FORMATS = (*RASTERS, "geojson", "gpkg")
_OF_SCORES = ("scene", "frame", "labelled_points", "accuracy", "fwiou", "miou_present")
_OF_GROUND = (
    "points", "area", "density", "first_return_density", "multiple_return_share",
    "unclassified_share", "voids", "void_area",
)  # fmt: skip
_OF_SUSPECTS = ("scene", "frame", "points", "label", "suggested", "score", "evidence")
#: In metres, so that the rectangle about a pole or a wall has an area.
_MARGIN = 0.25


def check_installed(format: str) -> None:
    if format in RASTERS:
        geotiff.library()
    elif format == "gpkg":
        features.library()


def as_bytes(summary: Summary, tally: Tally | None, format: str) -> bytes:
    if format in RASTERS:
        return _errors(summary, tally)
    if summary["kind"] == "suspects":
        tiles = _suspects(tally)
    elif not (tiles := _TILES.get(summary["kind"], lambda summary: [])(summary)):
        advice = " For maps without a CRS, add --by scene." if summary["kind"] == "scores" else ""
        raise UsageError(
            f".{format} holds the tiles of a map, from `describe` or `evaluate`, and this result "
            f"places none.{advice}"
        )
    if format == "geojson":
        return features.as_geojson(tiles)
    return features.as_geopackage(tiles, summary["kind"])


def scored_footprints(summary: Summary) -> list[Footprint]:
    return [
        Footprint(
            tile["scene"] if tile["frame"] == "0" else f"{tile['scene']}/{tile['frame']}",
            tile["bounds"],
            None if tile["crs"] is None else summary["tile_crs"][tile["crs"]],
        )
        for tile in summary.get("tiles", ())
    ]


def _errors(summary: Summary, tally: Tally | None) -> bytes:
    from lidartools.ops.evaluate.ground.error_map import ErrorGrid

    if "map" not in summary:
        raise UsageError("a .tif holds a map of errors, which `evaluate --map SIZE` makes")
    if tally is None:
        raise UsageError("the map's cells are kept in .h5 alone. Start from scores saved as .h5.")
    return geotiff.as_geotiff(ErrorGrid(tally).raster())


def _suspects(tally: Tally | None) -> list[Feature]:
    """A rectangle about each suspect on a map."""
    from lidartools.ops.audit.summary import located

    if tally is None:
        raise UsageError("the suspects' places are kept in .h5 alone. Start from an audit in .h5.")
    if all(part.scene.scan for part in tally.scenes.values()):
        raise UsageError("a GIS opens the suspects of maps, and these frames are scans")
    found = []
    for number, each in enumerate(located(tally), 1):
        suspect, excerpt = dict(each.suspect), each.excerpt
        if excerpt.scan:
            continue
        xy = excerpt.points["xyz"][excerpt.marked][:, :2]
        margin = [_MARGIN / unit for unit in excerpt.units[:2]]
        bounds = [*(xy.min(axis=0) - margin), *(xy.max(axis=0) + margin)]
        footprint = Footprint(excerpt.scene, bounds, tally.scenes[excerpt.scene].scene.crs)
        values = {"suspect": number} | {key: suspect[key] for key in _OF_SUSPECTS}
        found.append(Feature(footprint, values))
    return found


def _scored_tiles(summary: Summary) -> list[Feature]:
    return [
        Feature(footprint, {key: tile[key] for key in _OF_SCORES} | _by_class("iou", tile["iou"]))
        for footprint, tile in zip(
            scored_footprints(summary), summary.get("tiles", ()), strict=True
        )
    ]


def _described_tiles(summary: Summary) -> list[Feature]:
    """A scene of several frames gives each its own outline, with what is known of it."""
    tiles = []
    for name, scene in summary["scenes"].items():
        if not (ground := scene.get("ground")):
            continue
        odd = ", ".join(k for k, names in (summary["odd_tiles"] or {}).items() if name in names)
        values = {"scene": name, "frame": None, "crs": ground["crs_name"], "odd": odd}
        measures = {key: ground[key] for key in _OF_GROUND} | _by_class(
            "share", scene["class_shares"]
        )
        whole = Feature(Footprint(name, ground["bounds"], ground["crs"]), values | measures)
        patches = [
            Feature(
                Footprint(f"{name}/{frame}", patch["bounds"], ground["crs"]),
                values | {"frame": frame} | {key: patch.get(key) for key in measures},
            )
            for frame, patch in ground["patches"].items()
        ]
        tiles += patches or [whole]
    return tiles


def _by_class(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in values.items()}


_TILES = {"scores": _scored_tiles, "description": _described_tiles}
