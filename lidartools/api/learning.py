"""Functions that train a model, and predict with one."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.api.frames import Frames
from lidartools.core import document
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.learn.model import Training, Weights
from lidartools.learn.predict import Predict
from lidartools.learn.registry import find_model
from lidartools.learn.training import TrainingSet
from lidartools.ops.operation import add_layers
from lidartools.run.cpus import usable_cpus
from lidartools.sources.classify import classify
from lidartools.sources.opening import narrow, open_source, open_whole, settle
from lidartools.sources.request import Input, Request
from lidartools.store import atomic
from lidartools.store.models import Trained, read_model, write_model


def train(
    *sources: Input,
    output: str | os.PathLike[str],
    model: str = "forest",
    seed: int = 0,
    intensity: bool = True,
    intensity_scale: float | None = None,
    resume: bool = False,
    **options: Any,
) -> Trained:
    """Train a model and save it as `output`, or if it is stopped, as `checkpoint_of(output)`.

    Options that are not about reading frames are the model's own.
    """
    own = {k: options.pop(k) for k in list(options) if k not in Request.__dataclass_fields__}
    request, module, path = Request.of(sources, options), find_model(model), Path(output)
    if strange := sorted(own.keys() - set(module.OPTIONS)):
        raise UsageError(
            f"{model} takes no --{strange[0]}. Its options: "
            f"{listed(f'--{name}' for name in module.OPTIONS)}"
        )
    if seed < 0 or request.shard or request.scheduler:
        raise UsageError("train takes a seed from 0 up, and runs in one process")
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise UsageError(f"{path}: a model is saved as HDF5, so end its name with .h5")
    checkpoint = checkpoint_of(path)
    for target in (path, checkpoint):
        atomic.check_target(target, request.paths())

    source, threads = settle(open_source(request)), request.threads or usable_cpus()
    atomic.check_target(path, map(Path, source.files))
    clouds = TrainingSet(source, intensity, intensity_scale, threads)
    frames = [(frame.scene.name, frame.name) for frame in clouds.frames]
    label_set = source.header.label_set
    blank = Trained(
        model, label_set, seed, clouds.inputs.intensity, frames, clouds.fingerprints, {}, {}
    )
    start = _stopped_run(checkpoint, blank) if resume else None
    weights = module.train(Training(clouds, len(label_set), seed, threads, own), start)

    trained = replace(
        blank, settings=weights.settings, arrays=weights.arrays, finished=weights.finished
    )
    with atomic.replacing(path if trained.finished else checkpoint) as temporary:
        write_model(temporary, trained, source.header.commands)
    if trained.finished:
        _remove_checkpoint(checkpoint)
    return trained


def checkpoint_of(output: str | os.PathLike[str]) -> Path:
    """Beside the model and never in its place, where Make would take it for finished."""
    return Path(output).with_suffix(".checkpoint.h5")


def _stopped_run(checkpoint: Path, run: Trained) -> Weights | None:
    if not checkpoint.exists():
        log.info("there is no %s, so training starts from the beginning", checkpoint)
        return None
    found = read_model(checkpoint)
    agreement = {
        "it is a finished model": not found.finished,
        f"it is of {found.model}": found.model == run.model,
        f"it has the classes of {found.label_set.name}": found.label_set.same_classes(
            run.label_set
        ),
        "it was trained on other frames": found.fingerprints == run.fingerprints,
        f"it has seed {found.seed}": found.seed == run.seed,
        "it differs in the use of intensity": found.intensity == run.intensity,
    }
    if reasons := [reason for reason, agrees in agreement.items() if not agrees]:
        raise DataError(
            f"cannot resume from {checkpoint}: {reasons[0]}. "
            "Repeat the command that made it, or drop --resume."
        )
    return Weights(found.settings, found.arrays, finished=False)


def _remove_checkpoint(checkpoint: Path) -> None:
    """Any other file of that name is the user's."""
    with suppress(DataError):
        if not read_model(checkpoint).finished:
            checkpoint.unlink()


def predict(
    *sources: Input,
    model: str | os.PathLike[str],
    device: str | None = None,
    intensity_scale: float | None = None,
    **options: Any,
) -> Frames:
    """Add a model's `prediction` for each point. Labels are mapped into the model's classes."""
    build = partial(_predict, Path(model), device, intensity_scale)
    return Frames(Request.of(sources, options), build, (Path(model),))


def _predict(path: Path, device: str | None, scale: float | None, request: Request) -> Source:
    trained = read_model(path)
    if not trained.finished:
        raise DataError(f"{path} is a checkpoint. Finish it with `lidartools train --resume`.")
    op = Predict(trained, device, scale, request.threads or usable_cpus())
    return add_layers(narrow(_in_classes_of(trained.label_set, request), request), op)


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
