"""`convert`: any source as frames, and frames in any format."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import File, FrameOptions, public
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.sources.opening import open_source, open_whole, selected_frames
from lidartools.sources.predictions.pairing import Match, Pairing
from lidartools.sources.request import Input, Request


@public
def open(
    *sources: Input,
    predictions: Input | None = None,
    partial: bool = False,
    match: Match = "position",
    tolerance: float | None = None,
    **options: Unpack[FrameOptions],
) -> Frames:
    """The frames of any source, with `predictions` joined to them."""
    request = Request.of(sources, options)
    if predictions is None:
        if partial or match != "position" or tolerance is not None:
            raise UsageError(
                "--partial, --match and --tolerance say how to pair with --predictions. Give that."
            )
        return Frames(request, open_source, repeatable=True)
    target = Request((predictions,)).inputs()[0][1]
    build = _WithPredictions(target, partial, match, tolerance)
    return Frames(request, build, (predictions,), repeatable=match != "nearest")


@public
def convert(
    *sources: Input,
    output: File | None,
    to: str | None = None,
    color: str | None = None,
    compress: bool = False,
    predictions: Input | None = None,
    partial: bool = False,
    match: Match = "position",
    tolerance: float | None = None,
    **options: Unpack[FrameOptions],
) -> None:
    """Write frames as our HDF5, or in another format. An `output` of None is standard output."""
    frames = open(
        *sources,
        predictions=predictions,
        partial=partial,
        match=match,
        tolerance=tolerance,
        **options,
    )
    frames.save(output, to=to, color=color, compress=compress)


@dataclass(frozen=True)
class _WithPredictions:
    target: Any
    partial: bool
    match: Match
    tolerance: float | None

    def __call__(self, request: Request) -> Source:
        pairing = Pairing(
            request, self.partial, self.match, need_labels=False, tolerance=self.tolerance
        )
        whole = open_whole(replace(request, prediction_field=None), paired=True)
        return selected_frames(whole, request, pairing.joining(whole, self.target))
