"""A delivery's profile, as sections of a description."""

import math
import statistics
from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.delivery.summary import SPARSE, UNCLASSIFIED
from lidartools.render.table import Section, Style, Table

_MOST_NAMED = 3
#: With more tiles, the spread of their values is shown in place of a row for each.
_FEW_TILES = 12
_SQUARE_KILOMETRE = 1e6
_COLUMNS: dict[str, tuple[str, Style]] = {
    "points": ("points", "count"),
    "area": ("area (m²)", "count"),
    "density": ("per m²", "number"),
    "voids": ("voids", "count"),
    "void_area": ("in m²", "count"),
    "unclassified_share": ("unclassified", "share"),
}


def tiles_in(summary: Summary) -> dict[str, Summary]:
    """The ground of each scene that has some."""
    return {name: s["ground"] for name, s in summary["scenes"].items() if s.get("ground")}


def pieces_in(summary: Summary) -> dict[str, Summary]:
    """The same for each frame, by the names that `odd_tiles` uses, and with its scene's CRS."""
    pieces = {}
    for name, ground in tiles_in(summary).items():
        patches = {f"{name}/{frame}": patch for frame, patch in ground["patches"].items()}
        for key, piece in (patches or {name: ground}).items():
            pieces[key] = {**piece, "crs": ground["crs"]}
    return pieces


def frame_words(summary: Summary, place: Summary) -> str:
    """A frame as `scene/frame`, or as its scene if it is a map's only one; and a place in it."""
    scene = summary["scenes"].get(place["scene"], {})
    is_tile = scene.get("ground") and scene["frames"] == 1
    words = place["scene"] if is_tile else f"{place['scene']}/{place['frame']}"
    return f"{words} at {_coordinates(place['at'])}" if place["at"] else words


def _coordinates(at: list[float]) -> str:
    return ",".join(f"{value:.1f}".removesuffix(".0") for value in at)


def area_words(square_metres: float) -> str:
    if square_metres >= _SQUARE_KILOMETRE / 10:
        return f"{square_metres / _SQUARE_KILOMETRE:,.2f} km²"
    return f"{square_metres:,.0f} m²" if square_metres >= 10 else f"{square_metres:.2g} m²"


def density_words(density: float) -> str:
    """To three figures, and never as a power of ten."""
    decimals = max(2 - math.floor(math.log10(density)), 0) if density > 0 else 0
    return f"{density:,.{decimals}f}"


def sections(summary: Summary) -> list[Section]:
    whole, tiles = summary["total"].get("ground"), tiles_in(summary)
    if not whole:
        return []
    tables = [_tiles(tiles, whole, main=len(tiles) <= _FEW_TILES)]
    if len(tiles) > _FEW_TILES:
        tables.insert(0, _spread(tiles, whole))
    if len(whole["crs_groups"]) > 1:
        tables.append(_crs_table(whole))
    findings = [_extent(whole), *_odd_tiles(summary), *_overlap(whole)]
    return [
        Section("Tiles", findings, tables, ["density", "unclassified"]),
        _voids(summary, whole),
        *([_returns(tiles, whole)] if whole["by_return"] else []),
    ]


def _extent(whole: Summary) -> str:
    groups = whole["crs_groups"]
    crs = f"The CRS is {groups[0]['crs_name']}." if groups else "No CRS is stated."
    if len(groups) > 1:
        crs = f"The commonest of {len(groups)} CRSs is {groups[0]['crs_name']}."
    if whole["density"] is None:
        return f"The points are too few, or too nearly in a line, to cover an area. {crs}"
    text = f"The points cover {area_words(whole['area'])}, with {density_words(whole['density'])}"
    text += " per m²"
    if whole["first_return_density"] and len(whole["by_return"]) > 1:
        text += f" ({density_words(whole['first_return_density'])} first returns)"
    return f"{text}. {crs}"


def _odd_tiles(summary: Summary) -> list[str]:
    odd, pieces = summary.get("odd_tiles"), pieces_in(summary)
    if not odd:
        return []
    findings = []
    if others := summary["total"]["ground"]["crs_groups"][1:]:
        told = (f"{listed(g['scenes'], _MOST_NAMED)} in {g['crs_name']}" for g in others)
        findings.append(f"Another CRS: {listed(told, _MOST_NAMED)}.")
    if odd["no_crs"]:
        findings.append(
            f"No CRS, and taken to be in the same: {listed(odd['no_crs'], _MOST_NAMED)}."
        )
    bare = {name: pieces[name] for name in odd["unclassified"] if name in pieces}
    if bare and summary["total"]["points"]:
        told = (f"{name} ({piece['unclassified_share']:.0%})" for name, piece in bare.items())
        findings.append(
            f"Nearly unclassified, with no class for {UNCLASSIFIED:.0%} of points or more: "
            f"{listed(told, _MOST_NAMED)}."
        )
    densities = {name: piece["density"] for name, piece in pieces.items() if piece["density"]}
    if sparse := [name for name in odd["sparse"] if name in densities]:
        told = (f"{name} ({density_words(densities[name])} per m²)" for name in sparse)
        findings.append(
            f"Far sparser, at under {SPARSE:.0%} of the median density: "
            f"{listed(told, _MOST_NAMED)}."
        )
    if odd["empty"]:
        findings.append(f"Without a valid point: {listed(odd['empty'], _MOST_NAMED)}.")
    if len(pieces) > 2 and not any(odd.values()):
        findings.append("No tile is in another CRS, nearly unclassified or far sparser.")
    return findings


def _overlap(whole: Summary) -> list[str]:
    if not (whole["overlap_area"] and whole["area"]):
        return []
    together = density_words(whole["points"] / whole["area"])
    return [
        f"Tiles overlap by {area_words(whole['overlap_area'])}. If they hold different points "
        f"there, as flight strips do, together they have {together} per m²."
    ]


def _tiles(tiles: dict[str, Summary], whole: Summary, main: bool) -> Table:
    listing = [*tiles.items(), *([("total", whole)] if len(tiles) > 1 else [])]
    return Table(
        "Tiles",
        [("tile", "text"), *_COLUMNS.values()],
        [[name, *_values(ground)] for name, ground in listing],
        main=main,
    )


def _values(ground: Summary) -> list[Any]:
    values = {key: ground[key] for key in _COLUMNS}
    if values["density"] and values["density"] < 0.1:
        values["density"] = density_words(values["density"])
    return list(values.values())


def _spread(tiles: dict[str, Summary], whole: Summary) -> Table:
    known = {key: [t[key] for t in tiles.values() if t[key] is not None] for key in _COLUMNS}
    rows = [
        [name, *_values({key: pick(values) if values else None for key, values in known.items()})]
        for name, pick in (("least", min), ("median", statistics.median), ("greatest", max))
    ]
    return Table(
        f"Across the {len(tiles):,} tiles",
        [("", "text"), *_COLUMNS.values()],
        [*rows, ["total", *_values(whole)]],
        main=True,
    )


def _crs_table(whole: Summary) -> Table:
    return Table(
        "Tiles by CRS",
        [("CRS", "text"), ("tiles", "count"), ("such as", "text")],
        [[g["crs_name"], len(g["scenes"]), listed(g["scenes"], 2)] for g in whole["crs_groups"]],
    )


def _voids(summary: Summary, whole: Summary) -> Section:
    side = f"{whole['smallest_void']:,g} m"
    meaning = f"A void is enclosed ground that holds an empty square of {side}."
    if not whole["largest_voids"]:
        return Section("Voids", remarks=[f"There is no void. {meaning}"] if whole["area"] else [])
    largest = whole["largest_voids"][0]
    finding = f"One void of {area_words(largest['area'])} is"
    if whole["voids"] > 1:
        finding = (
            f"{plural(whole['voids'], 'void')} leave {area_words(whole['void_area'])} without a "
            f"point. The largest, of {area_words(largest['area'])}, is"
        )
    table = Table(
        "The largest voids",
        [("nearest tile", "text"), ("at", "text"), ("area (m²)", "count")],
        [
            [frame_words(summary, {**void, "at": None}), _coordinates(void["at"]), void["area"]]
            for void in whole["largest_voids"]
        ],
        f"{meaning} One that reaches a tile's border counts only in the total.",
    )
    nearest, place, _ = table.rows[0]
    return Section("Voids", [f"{finding} at {place}. The nearest tile is {nearest}."], [table])


def _returns(tiles: dict[str, Summary], whole: Summary) -> Section:
    counts = whole["by_return"]
    by_number = Table(
        "Points by return number",
        [("return", "count"), ("points", "count"), ("share", "share")],
        [[number, count, count / max(sum(counts), 1)] for number, count in enumerate(counts, 1)],
    )
    by_tile = Table(
        "Returns by tile",
        [("tile", "text"), ("first per m²", "number"), ("pulses with several", "share"),
         ("most", "count")],
        [
            [name, t["first_return_density"], t["multiple_return_share"], len(t["by_return"])]
            for name, t in tiles.items()
        ],
    )  # fmt: skip
    share = whole["multiple_return_share"]
    remarks = [] if share is None else [f"{share:.0%} of pulses gave several returns."]
    tables = [by_number, by_tile] if len(tiles) > 1 else [by_number]
    return Section("Returns", tables=tables, figures=["returns"], remarks=remarks)
