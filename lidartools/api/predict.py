"""`predict`: a model's class for each point."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import File, FrameOptions, public
from lidartools.core import document
from lidartools.core.errors import DataError, UsageError
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.learn.predict import Predict
from lidartools.ops.operation import add_layers
from lidartools.run.cpus import usable_cpus
from lidartools.sources.classify import classify
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.store.models import read_model


@public
def predict(
    *sources: Input,
    model: File,
    device: str | None = None,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add a model's `prediction` for each point. Labels are mapped into the model's classes."""
    build = partial(_predict, Path(model), device)
    return Frames(Request.of(sources, options), build, (Path(model),))


def _predict(path: Path, device: str | None, request: Request) -> Source:
    trained = read_model(path)
    if not trained.finished:
        raise DataError(f"{path} is a checkpoint. Finish it with `lidartools train --resume`.")
    op = Predict(trained, device, request.intensity_scale, request.threads or usable_cpus())
    return add_layers(selected_frames(_in_classes_of(trained.label_set, request), request), op)


def _in_classes_of(label_set: LabelSet, request: Request) -> Source:
    if request.labels and not load_label_set(request.labels).same_classes(label_set):
        raise UsageError(
            f"the model predicts the classes of {label_set.name}. "
            f"Give --labels {request.labels} to the command after predict."
        )
    built_in = label_set.name in document.built_in("label_sets")
    if not request.labels and built_in and load_label_set(label_set.name) == label_set:
        # By name, sources of different label sets can be joined.
        request = replace(request, labels=label_set.name)

    def mapped(part: Source) -> Source:
        if part.header.label_set.same_classes(label_set):
            return part
        return classify(part, label_set, request.prediction_ids)

    return open_whole(request).each(mapped)
