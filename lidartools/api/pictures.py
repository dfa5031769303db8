"""Functions that draw: a frame, and a page of results."""

import os
from pathlib import Path
from typing import Any

from lidartools.api import layers
from lidartools.api.result import Result
from lidartools.api.saved import results_only, well_formed
from lidartools.core.errors import DataError, UsageError
from lidartools.core.sensor import load_sensor
from lidartools.ops import snapshot
from lidartools.render.output import PICTURES
from lidartools.sources.request import Input, Request
from lidartools.store import atomic


def view(
    *sources: Input,
    output: str | os.PathLike[str],
    color: str | None = None,
    sensor: str | Path | None = None,
    reach: float | None = None,
    **options: Any,
) -> None:
    """Draw the first selected frame to a .png, .svg or .pdf."""
    from lidartools.render.figures import frame, sheet

    path, frames = Path(output), layers.open(*sources, partial=True, **options)
    format = path.suffix.lower()[1:]
    if format not in PICTURES:
        raise UsageError(f"{path}: view draws .png, .svg or .pdf")
    atomic.check_target(path, frames.paths())
    named = load_sensor(sensor) if sensor else None
    picture = None
    # To the end of a pipe, so that a stage that failed upstream fails this one.
    for source in frames.source().run():
        if source.frames and picture is None:
            first = source.frames[0]
            panels = frame.figures(
                snapshot.take(first, source.header, color, named, reach), source.header.label_set
            )
            picture = sheet.save(panels, format, "Synthetic data" * first.scene.source.synthetic)
    if picture is None:
        raise DataError("there is no frame to draw")
    with atomic.replacing(path) as temporary:
        temporary.write_bytes(picture)


def report(
    *results: Input | Result, output: str | os.PathLike[str], title: str = "LiDAR data report"
) -> None:
    """Write one self-contained HTML page."""
    from lidartools.render.report import as_html

    path, request = Path(output), Request(results)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: a report ends in .html")
    atomic.check_target(path, request.paths())
    found = results_only(request)
    with well_formed("one of the results"):
        page = as_html([(given.name, result.summary) for given, result in found], title)
    with atomic.replacing(path) as temporary:
        temporary.write_text(page, "utf-8")
