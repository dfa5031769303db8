"""`view`: a picture of a frame."""

from pathlib import Path
from typing import Unpack

from lidartools.api import convert
from lidartools.api.options import File, SourceOptions, public
from lidartools.core.errors import DataError, UsageError
from lidartools.ops import snapshot
from lidartools.render.output import PICTURES
from lidartools.sources.measuring import with_measured_sensors
from lidartools.sources.predictions.pairing import Match
from lidartools.sources.request import Input
from lidartools.store import atomic


@public
def view(
    *sources: Input,
    output: File,
    color: str | None = None,
    predictions: Input | None = None,
    match: Match = "position",
    reach: float | None = None,
    **options: Unpack[SourceOptions],
) -> None:
    """Draw the first selected frame to a .png, .svg or .pdf."""
    from lidartools.render.figures import frame, sheet

    if predictions is not None:
        color = color or "prediction"
        if color not in ("prediction", "error"):
            raise UsageError("--predictions shows only with --color prediction or --color error")
    path = Path(output)
    frames = convert.open(
        *sources, predictions=predictions, partial=predictions is not None, match=match, **options
    )
    format = path.suffix.lower()[1:]
    if format not in PICTURES:
        raise UsageError(f"{path}: view draws .png, .svg or .pdf")
    atomic.check_target(path, frames.paths())
    picture, project = None, bool(options.get("sensor"))
    # To the end of a pipe, so that a stage that failed upstream fails this one.
    for source in with_measured_sensors(frames.source(), stated=False).parts():
        atomic.check_target(path, source.header.inputs)
        if source.frames and picture is None:
            first = source.frames[0]
            panels = frame.figures(
                snapshot.take(first, source.header, color, project, reach), source.header.label_set
            )
            caption = ["Synthetic data"] if first.scene.source.synthetic else []
            picture = sheet.save(panels, format, caption)
    if picture is None:
        raise DataError("there is no frame to draw")
    with atomic.replacing(path) as temporary:
        temporary.write_bytes(picture)
