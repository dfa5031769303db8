"""`convert`: any source as frames, and frames in any format."""

from dataclasses import replace
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import (
    FrameOptions,
    public,
)
from lidartools.core.source import Source
from lidartools.sources.opening import open_source, open_whole, selected_frames
from lidartools.sources.predictions import Pairing
from lidartools.sources.request import Input, Request


@public
def open(
    *sources: Input,
    predictions: Input | None = None,
    partial: bool = False,
    **options: Unpack[FrameOptions],
) -> Frames:
    """The frames of any source, with `predictions` joined to them. Saving them is `convert`."""
    request = Request.of(sources, options)
    if predictions is None:
        return Frames(request, open_source)
    return Frames(request, _WithPredictions(predictions, partial), (predictions,))


class _WithPredictions:
    def __init__(self, predictions: Input, partial: bool) -> None:
        self._target, self._partial = Request((predictions,)).inputs()[0][1], partial

    def __call__(self, request: Request) -> Source:
        pairing = Pairing(request, self._partial, need_labels=False)
        whole = open_whole(replace(request, prediction_field=None))
        return selected_frames(whole, request, pairing.joining(whole, self._target))
