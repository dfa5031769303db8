"""What `check` found."""

from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.render.table import Page, source_notes


def page(summary: Summary) -> Page:
    faults = plural(len(summary["faults"]), "fault") if summary["faults"] else "No faults"
    title = (
        f"{faults} in {plural(summary['frames'], 'frame')}; {plural(summary['points'], 'point')} "
        "read"
    )
    return Page(title, source_notes(summary), findings=summary["faults"])


def rows(summary: Summary) -> list[list[Any]]:
    return [["fault"], *([fault] for fault in summary["faults"])]
