"""`train`: a segmenter from labelled frames."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from lidartools.api.options import File, LocalOptions, public
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.learn.marks import marks_of_maps
from lidartools.learn.model import Start, Training, Weights
from lidartools.learn.recorded import with_recorded
from lidartools.learn.registry import find_model
from lidartools.learn.starting import having_seen, read_first, start_from
from lidartools.learn.training import TrainingSet
from lidartools.run.cpus import usable_cpus
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic
from lidartools.store.models import Trained, read_model, write_model


@public
def train(
    *sources: Input,
    output: File,
    model: str | None = None,
    init: File | None = None,
    seed: int = 0,
    no_intensity: bool = False,
    without: str | Sequence[str] = (),
    resume: bool = False,
    trees: int | None = None,
    samples: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    device: str | None = None,
    loss: str | None = None,
    crf: bool | None = None,
    **options: Unpack[LocalOptions],
) -> Trained:
    """Train a model and save it as `output`, or if it is stopped, as `checkpoint_of(output)`.

    The model reads what the frames offer of its columns, except those named in `without`.
    `trees` and `samples` are the forest's options. `epochs`, `minutes`, `device`, `loss` and
    `resume` are the networks', and `crf` is SqueezeSegV2's.

    `model` is "forest" unless it is given. `init` is a network to fine-tune, which settles it.
    """
    offered = {
        "trees": trees,
        "samples": samples,
        "epochs": epochs,
        "minutes": minutes,
        "device": device,
        "loss": loss,
        "crf": crf,
    }
    own = {name: value for name, value in offered.items() if value is not None}
    first = None if init is None else read_first(Path(init), model, bool(without or no_intensity))
    if model is None:
        model = first.model if first else "forest"
    request, module, path = Request.of(sources, options), find_model(model), Path(output)
    if strange := sorted(own.keys() - set(module.OPTIONS)):
        raise UsageError(
            f"{model} takes no --{strange[0]}. Its options: "
            f"{listed(f'--{name}' for name in module.OPTIONS)}"
        )
    unread = _unread_columns(model, module.COLUMNS, without, no_intensity)
    if first:
        unread = set(module.COLUMNS) - set(first.columns)
    if seed < 0:
        raise UsageError("--seed takes a number from 0 up")
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise UsageError(f"{path}: a model is saved as HDF5, so end its name with .h5")
    checkpoint = checkpoint_of(path)
    for target in (path, checkpoint):
        atomic.check_target(target, [*request.paths(), *([Path(init)] if init else [])])

    request = replace(request, needs_sensor=module.NEEDS_SENSOR)
    source, threads = with_random_access(open_source(request)), request.threads or usable_cpus()
    for target in (path, checkpoint):
        atomic.check_target(target, source.header.inputs)
    clouds = TrainingSet(source, module, unread, threads)
    overview = clouds.overview
    frames = [(frame.scene.name, frame.name) for frame in clouds.frames]
    label_set = source.header.label_set
    blank = Trained(model, label_set, seed, overview.columns, frames, clouds.fingerprints, {}, {})
    marks = marks_of_maps(clouds.frames, threads)
    blank = replace(blank, domain=clouds.domain, spacing=overview.spacing, marks=marks)
    blank = with_recorded(blank, clouds.frames, source.header, threads)
    start = start_from(first, label_set, overview.columns) if first else None
    blank = having_seen(blank, first) if first else blank
    stopped = _stopped_run(checkpoint, blank, start) if resume else None
    training = Training(clouds, len(label_set), seed, threads, own, overview, clouds.sparse, start)
    weights = module.train(training, stopped)

    trained = replace(
        blank, settings=weights.settings, arrays=weights.arrays, finished=weights.finished
    )
    with atomic.replacing(path if trained.finished else checkpoint) as temporary:
        write_model(temporary, trained, source.header.commands)
    if trained.finished:
        _remove_checkpoint(checkpoint)
    return trained


def _unread_columns(
    model: str, readable: tuple[str, ...], without: str | Sequence[str], no_intensity: bool
) -> set[str]:
    names = without.split(",") if isinstance(without, str) else list(without)
    optional = [name for name in readable if name != "xyz"]
    if strange := [name for name in names if name not in optional]:
        raise UsageError(
            f"--without takes columns that {model} may read, and {strange[0]!r} is none. "
            f"They are: {listed(optional)}"
        )
    return {*names, "intensity"} if no_intensity else set(names)


def checkpoint_of(output: File) -> Path:
    """Beside the model and never in its place, where Make would take it for finished."""
    return Path(output).with_suffix(".checkpoint.h5")


def _stopped_run(checkpoint: Path, wanted: Trained, start: Start | None) -> Weights | None:
    if not checkpoint.exists():
        log.info("there is no %s, so training starts from the beginning", checkpoint)
        return None
    found = read_model(checkpoint)
    agreement = {
        "it is a finished model": not found.finished,
        f"it is of {found.model}": found.model == wanted.model,
        f"it has the classes of {found.label_set.name}": found.label_set.same_classes(
            wanted.label_set
        ),
        "it began with another --init": found.settings.get("init") == (start and start.digest),
        "it was trained on other frames": found.fingerprints == wanted.fingerprints,
        f"it has seed {found.seed}": found.seed == wanted.seed,
        f"it reads {listed(found.columns)}": found.columns == wanted.columns,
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
