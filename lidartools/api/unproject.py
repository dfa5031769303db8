"""`unproject`: a layer's classes, brought back to the points."""

from functools import partial
from pathlib import Path
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import (
    FrameOptions,
    public,
)
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.ops import unproject as way_back
from lidartools.ops.operation import add_layers
from lidartools.sources.layer_predictions import LayerPredictions
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request


@public
def unproject(
    source: Input = "-",
    predictions: str | Path | None = None,
    *,
    truth: bool = False,
    layer: str | None = None,
    method: str = "pixel",
    k: int = 5,
    window: int = 5,
    sigma: float = 1.0,
    cutoff: float = 1.0,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Give each point a prediction from classes per pixel, cell, voxel or sample."""
    if truth and predictions is not None:
        raise UsageError("give PREDICTIONS or --truth, not both")
    rule = way_back.Voting(method, k, window, sigma, cutoff)
    path = None if predictions is None else Path(predictions)
    build = partial(_unproject, path, truth, layer, rule)
    return Frames(Request.of([source], options), build, (path,) if path else ())


def _unproject(
    path: Path | None, truth: bool, named: str | None, rule: way_back.Voting, request: Request
) -> Source:
    whole = open_whole(request)
    source = selected_frames(whole, request)
    layer = way_back.choose_layer(source.header, named, rule.method)
    classes = (
        way_back.true_classes
        if truth
        else LayerPredictions(path, layer, whole, source, request.prediction_ids)
    )
    predicted = add_layers(source, way_back.Unproject(layer, classes, rule))
    return predicted.noting(f"unproject {layer} truth={truth} {rule}")
