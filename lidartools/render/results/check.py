"""What `check` found."""

from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.ops.check import Faults, summarise
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.table import Page


def page(summary: Summary) -> Page:
    faults = plural(len(summary["faults"]), "fault") if summary["faults"] else "No faults"
    title = (
        f"{faults} in {plural(summary['frames'], 'frame')}; {plural(summary['points'], 'point')} "
        "read"
    )
    return Page(title, basis_notes(summary), findings=summary["faults"])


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
