"""Opening what the user names, and joining several sources into one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
from lidartools.core.sensor import AUTO
from lidartools.core.source import Source
from lidartools.formats.detect import open_foreign
from lidartools.formats.reading import Reading
from lidartools.sources.classify import classify
from lidartools.sources.columns import with_named_fields, without_labels, without_unwanted_fields
from lidartools.sources.foreign_labels import for_model
from lidartools.sources.joining import Consistency, join
from lidartools.sources.label_sets import common_label_set, native_label_sets
from lidartools.sources.probabilities import find_scores, with_own_scores
from lidartools.sources.request import FrameSupplier, Request
from lidartools.sources.selection import counts_from_end, select, take_shard
from lidartools.sources.spooling import with_random_access
from lidartools.store.sniff import is_ours


def open_source(request: Request) -> Source:
    whole = open_whole(request)
    has_ids = any("raw_prediction" in frame.columns for frame in whole.frames)
    if (
        request.prediction_ids
        and whole.frames
        and not (has_ids or find_scores(whole, request.prediction_field))
    ):
        raise UsageError("the frames hold no predicted ids for --prediction-ids to read. Drop it.")
    return selected_frames(whole, request)


def all_frames(request: Request) -> Source:
    """The selected frames, for a command that needs them all at once and in any order."""
    if request.shard or request.scheduler:
        raise UsageError("lists of frames are made from all the frames, in one process")
    source = with_random_access(open_source(request))
    if not source.frames:
        raise DataError("the source holds no frames")
    return source


def selected_frames(whole: Source, request: Request, *steps: Callable[[Source], Source]) -> Source:
    """Select frames, change the list by `steps`, and take a shard of what is left."""
    source = select(whole, request).each(_refuse_faults)
    source = with_random_access(source) if request.shard else source
    for step in steps:
        source = source.each(step)
    return take_shard(source, request)


def open_whole(
    request: Request, infer: bool = True, of_model: LabelSet | None = None, paired: bool = False
) -> Source:
    """Every frame of every source, with classes. `infer` allows a pass to find the label set.

    Unless the user asks for others, the classes are those `of_model`, if given. `paired` says
    that predictions will be joined to the frames, which --label-type may be meant for.
    """
    inputs = request.inputs()
    check_names(request)
    if sum(target is None for _, target in inputs) > 1:
        raise UsageError("standard input can be given only once")
    reading = request.reading()
    opened = [_open_one(target, reading) for _, target in inputs]
    if paired:
        reading.take("label_type")
    _refuse_unused(reading.untaken, inputs)
    if request.points_only:
        opened = [source.each(without_labels) for source in opened]
    natives = native_label_sets(opened, request, infer)
    of_model = None if request.labels else of_model
    target = common_label_set(opened, natives, request) if of_model is None else of_model
    parts = []
    for (stated, path), source, native in zip(inputs, opened, natives, strict=True):
        name = stated or (
            default_name(path) if len(inputs) > 1 and not isinstance(path, FrameSupplier) else None
        )
        if of_model is not None:
            source = source.each(partial(for_model, of_model, native))
            native = None
        source = source.each(_Preparation(request, target, native, name))
        if request.sensor == AUTO or request.needs_sensor:
            from lidartools.sources.measuring import with_measured_sensors

            source = with_measured_sensors(source, request.sensor == AUTO)
        parts.append(source)
    source = join(parts).each(Consistency(request.command)).noting(*request.choices())
    if source.header.continues and (paired or counts_from_end(request)):
        source = with_random_access(source)
    return source.reading(request.paths())


def _refuse_unused(options: list[str], inputs: list[tuple[str | None, Any]]) -> None:
    if options:
        flag = "--from" if options[0] == "format" else f"--{options[0].replace('_', '-')}"
        names = listed(
            target if isinstance(target, Path) else default_name(target) for _, target in inputs
        )
        raise UsageError(
            f"{flag} has no meaning for {names}. Drop it or, for frames that lidartools wrote, "
            "give it to the command that read the original files."
        )


def check_names(request: Request) -> None:
    """Sources are pooled by name, which only the user may make equal."""
    first: dict[str, Path] = {}
    for stated, path in request.inputs():
        if isinstance(path, Path) and not stated:
            name = default_name(path)
            if first.setdefault(name, path) is not path:
                raise DataError(
                    f"the name {name} is given twice, by {first[name]} and {path}. "
                    "If they are different data, name each source, as in a=PATH b=PATH."
                )


def default_name(target: Any) -> str:
    if not isinstance(target, Path):
        return "stdin" if target is None else "frames"
    path = target.resolve() if target.name in ("", "..") else target
    if path.is_dir():
        # The folders that every download has say nothing of which one it is.
        parts = [part for part in path.absolute().parts if part not in ("sequences", "dataset")]
        return parts[-1]
    return path.stem


def read_stored(target: Path | None) -> Any:
    """Frames or results that we wrote. h5py loads only now: a dataset folder needs none."""
    from lidartools.store.reading import read_contents

    return read_contents(target)


def is_stored(target: Any) -> bool:
    if isinstance(target, Path) and not target.exists():
        raise DataError(f"{target} does not exist")
    return target is None or (isinstance(target, Path) and is_ours(target))


def _open_one(target: Any, reading: Reading) -> Source:
    if isinstance(target, FrameSupplier):
        return with_named_fields(target.source(), reading)
    if isinstance(target, Source):
        return with_named_fields(target, reading)
    if isinstance(target, Mapping):
        raise UsageError("this reads frames, and was given a result. Give what that was made from.")
    if not is_stored(target):
        return without_unwanted_fields(open_foreign(target, reading), reading)
    contents = read_stored(target)
    if isinstance(contents, list):
        raise DataError(
            f"{target or 'standard input'} holds a result, and this command reads frames. "
            "Give what that was made from, or show it with `lidartools report`."
        )
    return with_named_fields(contents, reading)


class _Preparation:
    """Names one source's scenes and gives its frames classes."""

    def __init__(
        self, request: Request, target: LabelSet, native: LabelSet | None, name: str | None
    ) -> None:
        self._request, self._target, self._native, self._name = request, target, native, name
        self._first: LabelSet | None = None
        facts = {
            "origin": request.origin,
            "sensor": request.named_sensor(),
            "intensity_scale": request.intensity_scale,
        }
        self._facts: dict[str, Any] = {name: value for name, value in facts.items() if value}

    def __call__(self, source: Source) -> Source:
        request, own = self._request, source.header.label_set
        self._first = own if self._first is None else self._first
        if not (request.labels or request.label_set or own.same_classes(self._first)):
            raise DataError(
                f"the pipe holds different label sets ({self._first.name}, {own.name}). "
                "Map them into one, for example with --labels common."
            )
        if self._facts:
            source = source.with_scenes(self._with_facts)
        if self._name:
            several = len({scene.source.name for scene in source.scenes.values()}) > 1
            source = source.with_scenes(lambda scene: self._renamed(scene, several))
        source = classify(
            source, self._target, request.prediction_ids, self._native, request.ignore_ids or ()
        )
        return with_own_scores(source, request.prediction_ids, request.prediction_field)

    def _with_facts(self, scene: Scene) -> Scene:
        # A cloud that was seen from (0, 0, 0) is a scan, whose points there are missing returns.
        return replace(scene, **self._facts, scan=scene.scan or self._request.origin == (0, 0, 0))

    def _renamed(self, scene: Scene, several: bool) -> Scene:
        name = f"{self._name}/{scene.source.name}" if several else str(self._name)
        source = replace(scene.source, name=name)
        return replace(scene, name=f"{self._name}/{scene.name}", source=source)


def _refuse_faults(source: Source) -> Source:
    if faults := [frame.fault for frame in source.frames if frame.fault]:
        more = f" ({len(faults) - 1:,} more like it; `lidartools check` lists all)"
        raise DataError(faults[0] + more if faults[1:] else faults[0])
    return source
