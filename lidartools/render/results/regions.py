"""The largest regions of one confusion, as a section that leads to their points."""

import shlex
from dataclasses import replace

from lidartools.core.errors import plural
from lidartools.core.excerpt import Excerpt
from lidartools.core.tally import Summary, Tally
from lidartools.ops.evaluate.regions import listing
from lidartools.render.results.score_models import Column, models_of, table_of_columns
from lidartools.render.table import Section, Table

_TITLE = "Regions"


def sections(summary: Summary) -> list[Section]:
    if "by_region" not in summary:
        return []
    if not summary["by_region"]:
        return [Section(_TITLE, ["No valid point is wrong, so there is no region of errors."])]
    worst, search = summary["by_region"][0], summary.get("region_search", {})
    finding = (
        f"{models_of(summary)[0].prefix}The largest region of one error is {_what(worst)}, "
        f"in {worst['scene']}/{worst['frame']}."
    )
    commands = [_view_command(search["view"], worst)] if search.get("view") else []
    return [Section(_TITLE, [finding], [_table(summary)], commands=commands)]


def excerpts(tally: Tally) -> dict[str, list[Excerpt]]:
    if listing.REGIONS not in tally.best:
        return {}
    pairs = zip(listing.excerpts(tally), listing.summarise_regions(tally), strict=True)
    return {_TITLE: [replace(each, caption=f"{_what(dict(region))}.") for each, region in pairs]}


def _what(region: Summary) -> str:
    predicted = region["predicted"]
    # Points with no class were predicted as ignored, or are unmatched.
    said = f"predicted as {predicted}" if predicted else "with no predicted class"
    return f"{plural(region['points'], 'point')} of {region['truth']} {said}"


def _place(region: Summary, decimals: int) -> str:
    """As `view --at` takes it."""
    return ",".join(f"{value:z.{decimals}f}" for value in region["centre"])


def _view_command(words: list[str], region: Summary) -> str:
    frame = f"{region['scene']}/{region['frame']}"
    place = ["--frame", frame, "--at", _place(region, 2), "--color", "error"]
    return shlex.join([*words, *place, "-o", "region.html"])


def _table(summary: Summary) -> Table:
    regions, (first, *others) = summary["by_region"], models_of(summary)
    cells = summary.get("region_search", {}).get("cells", [])
    # A map's coordinates are long, and its cells are large enough for whole numbers to do.
    decimals = 0 if min(cells, default=0) >= 1 else 1
    columns: list[Column] = [
        (("frame", "text"), [f"{region['scene']}/{region['frame']}" for region in regions]),
        (("truth", "text"), [region["truth"] for region in regions]),
        (("predicted", "text"), [region["predicted"] or "(none)" for region in regions]),
        (("centre", "text"), [_place(region, decimals) for region in regions]),
        (("points", "count"), [region["points"] for region in regions]),
    ]
    for other in others:
        shares = [region.get("other_right", 0) / max(region["points"], 1) for region in regions]
        columns.append(((f"{other.name} right", "share"), shares))
    note = ""
    if cells:
        edges = " or ".join(f"{cell:g}" for cell in cells)
        note = f"A region is the points of one confusion in touching cells of {edges} m."
    if summary["frames"] > len(summary["scenes"]):
        note += " Where scans have poses, a mistake that several of them see is listed once."
    return table_of_columns(first.titled("The largest regions"), columns, note)
