"""`unproject`: a layer's classes, brought back to the points."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import (
    File,
    FrameOptions,
    public,
)
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.ops import unproject as way_back
from lidartools.ops.operation import add_layers
from lidartools.ops.unproject import Voting
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.predictions.layers import LayerPredictions
from lidartools.sources.request import Input, Request


@public
def unproject(
    source: Input = "-",
    predictions: File | None = None,
    *,
    truth: bool = False,
    layer: str | None = None,
    method: str = Voting.method,
    k: int = Voting.k,
    window: int = Voting.window,
    sigma: float = Voting.sigma,
    cutoff: float = Voting.cutoff,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Give each point a prediction from classes per pixel, cell, voxel or sample."""
    if truth and predictions is not None:
        raise UsageError("give PREDICTIONS or --truth, not both")
    rule = Voting(method, k, window, sigma, cutoff)
    request = Request.of([source], options)
    if truth and (request.prediction_ids or request.prediction_field):
        raise UsageError(
            "--truth reads no predictions, so drop --prediction-ids and --prediction-field"
        )
    path = None if predictions is None else Path(predictions)
    build = partial(_unproject, path, truth, layer, rule)
    return Frames(request, build, (path,) if path else ())


def _unproject(
    path: Path | None, truth: bool, named: str | None, rule: Voting, request: Request
) -> Source:
    whole = open_whole(replace(request, prediction_field=None))
    source = selected_frames(whole, request)
    layer = way_back.choose_layer(source.header, named, rule.method)
    if truth:
        place = f"the truth, through the layer {layer}"
        op = way_back.Unproject(layer, way_back.true_classes, rule, False, place)
    else:
        model = LayerPredictions(path, layer, whole, source, request)
        source = model.examine(source)
        op = way_back.Unproject(layer, model, rule, model.scored, model.place)
    return add_layers(source, op).noting(f"unproject {layer} truth={truth} {rule}")
