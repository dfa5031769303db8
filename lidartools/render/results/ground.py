"""Where on the ground a model fails: its worst tiles, and the worst cells of the map."""

from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.render.gis import scored_footprints
from lidartools.render.table import Section, Table, show

_WORST_TILES = 10
#: A tile with less than this share of the usual tile's points is a sliver, and not named as worst.
_SLIVER = 0.1


def sections(summary: Summary) -> list[Section]:
    found = [_map(summary["map"])] if "map" in summary else []
    return found + ([_tiles(summary)] if len(summary.get("tiles", ())) > 1 else [])


def notes(summary: Summary) -> list[str]:
    """What the intervals of a map rest on."""
    ci = summary.get("ci", {})
    if ci.get("problem") or not ci.get("block_size"):
        return []
    note = f"Intervals resample {ci['blocks']:,} blocks of {ci['block_size']:g} m."
    if ci["alike_over"] and ci["block_size"] < 2 * ci["alike_over"]:
        note += (
            f" Errors are alike between blocks of {ci['alike_over']:g} m, and the ground is too "
            "small for much larger ones, so the intervals may be too narrow."
        )
    return [note]


def _place(centre: list[float]) -> str:
    return ",".join(f"{value:.2f}".rstrip("0").rstrip(".") for value in centre)


def _map(grid: Summary) -> Section:
    rows: list[list[Any]] = [
        [
            _place(cell["centre"]),
            cell["points"],
            cell["accuracy"],
            f"{cell['truth']} as {cell['predicted'] or '(ignored)'}",
        ]
        for cell in grid["worst"]
    ]
    table = Table(
        f"The cells of {grid['size']:g} m with the most errors",
        [("centre", "text"), ("points", "count"), ("accuracy", "score"), ("mostly", "text")],
        rows,
    )
    findings = [
        f"The worst of {plural(grid['filled_cells'], 'cell')} is at {place}, in {cell['scene']}: "
        f"{1 - accuracy:.0%} of its {points:,} points are wrong, mostly {mostly}."
        for cell, (place, points, accuracy, mostly) in zip(grid["worst"][:1], rows, strict=False)
    ]
    return Section("The map of errors", findings, [table] if rows else [], ["map"])


def _tiles(summary: Summary) -> Section:
    named = zip(scored_footprints(summary), summary["tiles"], strict=True)
    scored = [(footprint.name, tile) for footprint, tile in named if tile["accuracy"] is not None]
    sizes = sorted(tile["labelled_points"] for _, tile in scored)
    whole = [
        pair for pair in scored if pair[1]["labelled_points"] >= _SLIVER * sizes[len(sizes) // 2]
    ]
    ranked = sorted(whole, key=lambda pair: pair[1]["accuracy"])
    table = Table(
        "The worst tiles",
        [("tile", "text"), ("accuracy", "score"), ("fwIoU", "score"), ("support", "count")],
        [
            [name, t["accuracy"], t["fwiou"], t["labelled_points"]]
            for name, t in ranked[:_WORST_TILES]
        ],
        "Saved as .gpkg or .geojson, every tile opens in a GIS.",
    )
    remarks = []
    if len(ranked) > 1:
        (name, worst), (_, best) = ranked[0], ranked[-1]
        remarks.append(
            f"Accuracy runs from {show(worst['accuracy'], 'score')}, in {name}, "
            f"to {show(best['accuracy'], 'score')}."
        )
    return Section("By tile", [], [table], ["tiles"], remarks)
