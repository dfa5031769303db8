"""What `check` found."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.check import Faults, summarise
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results.delivery import area_words
from lidartools.render.table import Page, Section, Table

_MOST_NAMED = 3


def page(summary: Summary) -> Page:
    faults = plural(len(summary["faults"]), "fault") if summary["faults"] else "No faults"
    title = (
        f"{faults} in {plural(summary['frames'], 'frame')}; {plural(summary['points'], 'point')} "
        "read"
    )
    notes, sections = basis_notes(summary), []
    if summary.get("no_crs"):
        notes.append(f"Without a CRS, unlike the other tiles: {listed(summary['no_crs'])}.")
    if overlaps := summary.get("overlaps"):
        largest = sorted(overlaps, key=lambda overlap: -(overlap["area"] or 0))
        told = listed(map(_in_words, largest), _MOST_NAMED)
        notes.append(f"Tiles overlap, which is no fault: {told}.")
        sections.append(Section("Overlaps", tables=[_overlaps(largest)]))
    return Page(title, notes, findings=summary["faults"], sections=sections)


def _in_words(overlap: Summary) -> str:
    first, second = overlap["scenes"]
    tiles = f"the frames of {first}" if first == second else f"{first} with {second}"
    return f"{tiles} ({area_words(overlap['area'])})" if overlap["area"] else tiles


def _overlaps(overlaps: list[Summary]) -> Table:
    return Table(
        "Overlaps",
        [("tile", "text"), ("with", "text"), ("area (m²)", "count")],
        [[*each["scenes"], each["area"]] for each in overlaps],
    )


def rows(summary: Summary) -> list[list[Any]]:
    return [["fault"], *([fault] for fault in summary["faults"])]


KIND = Kind(
    name="check",
    heading="Faults",
    shape=Faults,
    summarise=summarise,
    later_keys={"passed_over": []},
    page=page,
    rows=rows,
)
