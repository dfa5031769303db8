"""`view`: frames in 3D on a page, or from above in a picture."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from lidartools.api import convert
from lidartools.api.options import File, SourceOptions, public
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.source import Source
from lidartools.ops.view.gathering import Position
from lidartools.ops.view.ground import is_map
from lidartools.ops.view.values import OF_PREDICTIONS
from lidartools.render.output import PICTURES
from lidartools.sources.measuring import with_measured_sensors
from lidartools.sources.predictions.pairing import Match
from lidartools.sources.request import Input
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic

PAGE_POINTS = 2_000_000
MOST_PAGE_POINTS = 10_000_000


@public
def view(
    *sources: Input,
    output: File,
    color: str | None = None,
    predictions: Input | None = None,
    match: Match = "position",
    tolerance: float | None = None,
    frame: str | None = None,
    at: Sequence[float] | None = None,
    reach: float | None = None,
    max_points: int | None = None,
    **options: Unpack[SourceOptions],
) -> None:
    """Write the selected frames as a 3D page (.html), or a picture from above (.png, .svg, .pdf).

    A picture shows the first scan, or all the tiles of a map.
    """
    path = Path(output)
    format = path.suffix.lower()[1:]
    if predictions is not None:
        color = color or "prediction"
    _check_options(path, format, reach, max_points)
    if format != "html" and predictions is not None and color not in OF_PREDICTIONS:
        raise UsageError("--predictions shows only with --color error, prediction or probability")
    place = _position(at)
    scene = (frame or "").rpartition("/")[0]
    names_scenes = any(map(options.get, ("scenes", "split", "frames_from")))
    if scene and predictions is not None and not names_scenes:
        # Other scenes then need no predictions, and cause no warning.
        options["scenes"] = [scene]
    partial = predictions is not None and match != "nearest"
    frames = convert.open(
        *sources,
        predictions=predictions,
        partial=partial,
        match=match,
        tolerance=tolerance,
        **options,
    )
    atomic.check_target(path, frames.paths())

    if format == "html":
        from lidartools.api.view_page import page

        source = _opened(_named(frames.source(), frame), path)
        content = page(source, color, place, reach, max_points or PAGE_POINTS)
    else:
        from lidartools.api.view_picture import picture

        source = with_measured_sensors(frames.source(), stated=False)
        source = _opened(_first_scan_or_maps(_named(source, frame)), path)
        content = picture(source, format, color, place, reach, bool(options.get("sensor")))
    with atomic.replacing(path) as temporary:
        temporary.write_bytes(content)


def _check_options(path: Path, format: str, reach: float | None, max_points: int | None) -> None:
    if format not in ("html", *PICTURES):
        raise UsageError(f"{path}: view writes .html, or draws .png, .svg or .pdf")
    if reach is not None and not 0 < reach <= 1e8:
        raise UsageError("--reach is a length above 0, in metres")
    if max_points is not None and format != "html":
        raise UsageError("--max-points is for a page. Write a .html file, or leave it out.")
    if max_points is not None and not 1 <= max_points <= MOST_PAGE_POINTS:
        raise UsageError(f"--max-points is from 1 to the limit of {MOST_PAGE_POINTS:,}")


def _position(at: Sequence[float] | None) -> Position | None:
    if at is None:
        return None
    if len(at) != 3 or not all(map(math.isfinite, at)):
        raise UsageError("--at is three numbers, X,Y,Z, in the frame's own coordinates")
    return float(at[0]), float(at[1]), float(at[2])


def _named(source: Source, key: str | None) -> Source:
    """Only the frame with this key, if one is given."""
    if key is None:
        return source
    keys: list[str] = []

    def only_that(part: Source) -> Source:
        keys.extend(frame.key for frame in part.frames)
        return replace(part, frames=[frame for frame in part.frames if frame.key == key])

    def check() -> None:
        if key not in keys:
            raise DataError(f"--frame {key} is none of the selected frames: {listed(keys, 3)}")

    return source.each(only_that).finally_checking(check)


def _first_scan_or_maps(source: Source) -> Source:
    """All that a picture needs, so that no more of a pipe is held."""
    starts_with_map: bool | None = None

    def needed(part: Source) -> Source:
        nonlocal starts_with_map
        if starts_with_map is None and part.frames:
            starts_with_map = is_map(part.frames[0].scene)
            return part if starts_with_map else replace(part, frames=part.frames[:1])
        return part if starts_with_map else replace(part, frames=[])

    return source.each(needed)


def _opened(source: Source, output: Path) -> Source:
    """Read to the end of a pipe, so that a stage that failed upstream fails this one."""
    source = with_random_access(source)
    atomic.check_target(output, source.header.inputs)
    if not source.frames:
        raise DataError("there is no frame to draw")
    for frame in source.frames:
        frame.need("xyz", "There is nothing to draw.")
    return source
