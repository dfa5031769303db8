"""`predict`: a model's class for each point."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from lidartools.api.frames import Frames
from lidartools.api.options import File, FrameOptions, public
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.label_files import load_label_set
from lidartools.core.label_maps import map_classes, map_ids
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Source
from lidartools.learn.predict import Predict
from lidartools.learn.recorded import seen_if_recorded
from lidartools.learn.registry import find_model
from lidartools.ops.operation import add_layers
from lidartools.run.tiles import with_tiles
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.store.models import read_model


@public
def predict(
    *sources: Input,
    model: File,
    device: str | None = None,
    probabilities: bool = False,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add a model's `prediction` for each point, and with `probabilities` its `probability`.

    Labels are mapped into the model's classes, or with `labels`, both into those.
    """
    build = partial(_predict, Path(model), device, probabilities)
    return Frames(Request.of(sources, options), build, (Path(model),))


def _predict(path: Path, device: str | None, probabilities: bool, request: Request) -> Source:
    if request.prediction_ids:
        raise UsageError("predict replaces any earlier predictions, so drop --prediction-ids")
    trained = read_model(path)
    if not trained.finished:
        raise DataError(
            f"{path} is a checkpoint. Finish it: repeat the train command, with --resume."
        )
    wanted = load_label_set(request.labels) if request.labels else trained.label_set
    renumbered = None
    if not wanted.same_classes(trained.label_set):
        if probabilities:
            raise UsageError(
                f"the model's probabilities are of the classes of {trained.label_set.name}. Leave "
                f"out --labels or --probabilities, or train with --labels {request.labels}."
            )
        renumbered = _renumbering(trained.label_set, wanted, str(request.labels))
    op = Predict(trained, device, probabilities, renumbered)
    request = replace(request, needs_sensor=find_model(trained.model).NEEDS_SENSOR)
    source = selected_frames(open_whole(request, of_model=trained.label_set), request)
    return seen_if_recorded(add_layers(with_tiles(source, op.tiles, request.threads), op), trained)


def _renumbering(own: LabelSet, wanted: LabelSet, stated: str) -> Array:
    """The class in `wanted` of each of the model's classes, from 0 to K."""
    model = Provenance("the model", "model", own, own.ids)
    advice = f"Leave out --labels, or train with --labels {stated}."
    try:
        classes = map_classes(model, own, map_ids(model, own, wanted))
    except DataError:
        raise UsageError(
            f"the model's classes ({own.name}) have no map into {wanted.name}. {advice}"
        ) from None
    if unclear := [name for name, to in zip(own.names, classes[1:], strict=True) if to is None]:
        raise UsageError(
            f"{wanted.name} has no single class for the model's {listed(unclear)}. {advice}"
        )
    return np.array([0, *classes[1:]], np.uint16)
