"""`annotate`: labels from answers, corrections, boxes, other frames and predictions."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from lidartools.api import labellers
from lidartools.api.annotate_options import Wanted
from lidartools.api.frames import Frames
from lidartools.api.options import File, FrameOptions, Names, public
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.source import Source
from lidartools.formats.export.common import layers_of
from lidartools.learn.registry import find_model
from lidartools.ops.annotate.apply import Annotate
from lidartools.ops.annotate.labeller import Labeller
from lidartools.run.output import Totals
from lidartools.sources.boxes import DrawnBoxes, from_boxes, open_boxes
from lidartools.sources.classify import classify
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.predictions.pairing import Match
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import take_shard
from lidartools.sources.spooling import with_random_access
from lidartools.store.models import read_model


@public
def annotate(
    *sources: Input,
    answers: File | Sequence[File] = (),
    model: File | None = None,
    seed: int | None = None,
    corrections: File | Sequence[File] = (),
    boxes: File | None = None,
    box_classes: Names | Mapping[str, str] | None = None,
    propagate: bool = False,
    keyframes: File | int | slice | None = None,
    neighbours: int | None = None,
    accept_predictions: bool = False,
    predictions: Input | None = None,
    partial: bool = False,
    match: Match = "position",
    tolerance: float | None = None,
    accept_share: float | None = None,
    min_probability: float | None = None,
    replace: bool = False,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add labels, and the column `label_origin`, which says where each came from.

    `save` returns counts of points under ("annotate", NAME). NAME is "points", "kept",
    "kept_from_model" (those of them that a model made), "overruled", "unlabelled" or an origin in
    lower case, such as "propagated".
    """
    wanted = Wanted(
        answers=_as_paths(answers),
        model=None if model is None else Path(model),
        seed=seed,
        corrections=_as_paths(corrections),
        boxes=None if boxes is None else Path(boxes),
        box_classes=box_classes,
        propagate=propagate,
        keyframes=keyframes,
        neighbours=neighbours,
        accept_predictions=accept_predictions,
        predictions=predictions,
        partial=partial,
        match=match,
        tolerance=tolerance,
        accept_share=accept_share,
        min_probability=min_probability,
        replace=replace,
    )
    wanted.check()
    plan = _Annotation(wanted)
    reads = () if predictions is None else (predictions,)
    return Frames(Request.of(sources, options), plan, reads, counted=plan.take_totals)


def _as_paths(given: File | Sequence[File]) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | os.PathLike) else tuple(map(Path, given))


class _Annotation:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._counts: dict[str, Counter[str]] = {}
        self._box_warnings: Callable[[], list[str]] = list

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts afresh."""
        return _Annotation, (self._wanted,)

    def take_totals(self) -> Totals:
        """What became of the points that were read since the last call."""
        for warning in self._box_warnings():
            log.warning("%s", warning)
        totals: Totals = Counter()
        while self._counts:
            _, counts = self._counts.popitem()
            totals.update({("annotate", name): count for name, count in counts.items()})
        return totals

    def __call__(self, request: Request) -> Source:
        wanted = self._wanted
        drawn = None
        if wanted.boxes:
            drawn = open_boxes(wanted.boxes, wanted.box_classes, request.channel)
        whole = _open(request, wanted, drawn)
        if not wanted.replace:
            _refuse_unclassified_as_class(whole)
        # Labellers learn from all the selected frames, so that every shard has the same ones.
        unsharded = replace(request, shard=None)
        placed = labellers.with_neighbours(whole, wanted)
        source = selected_frames(placed, unsharded)
        chosen: list[Labeller] = []
        if wanted.accept_predictions:
            source, accepting = labellers.of_predictions(source, placed, request, wanted)
            chosen.append(accepting)
        _check_classes(source)
        if wanted.answers:
            source, answering = labellers.of_answers(source, whole, unsharded, wanted)
            chosen.insert(0, answering)
        # What these give is also carried to other frames.
        carried: list[Labeller] = []
        if wanted.corrections:
            source, correcting = labellers.of_corrections(source, whole, request, wanted)
            carried.append(correcting)
        if drawn:
            carried.append(from_drawn := from_boxes(drawn, whole, source))
            self._box_warnings = from_drawn.warnings
        op = Annotate(carried, source.header.label_set, wanted.replace)
        if wanted.propagate:
            source, op = labellers.with_propagation(op, source, whole, wanted)
        op = replace(op, labellers=op.labellers + chosen, min_probability=wanted.min_probability)

        if layers := [name for name in layers_of(source) if name != "model"]:
            log.warning("left out, as they were made of the old labels: %s", listed(layers))
        source = take_shard(source.noting(wanted.choices()), request)
        return op.apply(source, self._counts)


def _open(request: Request, wanted: Wanted, drawn: DrawnBoxes | None) -> Source:
    """Every frame, in the classes that the new labels will have."""
    trained = read_model(wanted.model) if wanted.model else None
    needs_sensor = trained is not None and find_model(trained.model).NEEDS_SENSOR
    request = replace(request, partly_labelled=True, needs_sensor=needs_sensor)
    if wanted.predictions is not None:
        request = replace(request, prediction_field=None)
    whole = open_whole(request, paired=wanted.predictions is not None)
    if request.shard or not wanted.streams:
        whole = with_random_access(whole)
    if not len(whole.header.label_set) and trained:
        whole = classify(whole, trained.label_set, None, trained.label_set)
    if not len(whole.header.label_set) and drawn:
        whole = classify(whole, drawn.label_set(), None, drawn.label_set())
    if drawn:
        whole = labellers.relying_on(whole, "boxes", drawn.files)
    return whole.each(lambda part: _with_unclassified(part, wanted.replace))


def _with_unclassified(part: Source, discarded: bool) -> Source:
    """A LAS file may hold codes that --label-set lacks: 0 and 1, or any that are discarded."""
    codes = set(range(256) if discarded else (0, 1))
    sources = [s.source for s in part.scenes.values() if "las_envelope" in s.extras]
    known = {raw_id for source in sources for raw_id in source.classes}
    if not sources or part.header.label_set.inferred or codes <= known:
        return part
    return classify(part, part.header.label_set, None, ignored=codes - known)


def _refuse_unclassified_as_class(whole: Source) -> None:
    """LAS files that hold only code 1 were never classified, whatever --label-set says of 1."""
    if whole.streamed or not whole.frames or not all(map(_is_all_code_1, whole.frames)):
        return
    own = whole.frames[0].scene.source.label_set
    raise DataError(
        f"every point has code 1, which in LAS means unclassified, and in {own.name} is "
        f"{own.names[own.ids[1] - 1]}. To label them all anew, add --replace."
    )


def _is_all_code_1(frame: Frame) -> bool:
    own = frame.scene.source.label_set
    if own.family == "asprs" or not own.ids.get(1) or "las_envelope" not in frame.scene.extras:
        return False
    if frame.fault or "raw_label" not in frame.columns or LABEL_ORIGIN.name in frame.columns:
        return False
    return all((block["raw_label"] == 1).all() for block in frame.open().blocks({"raw_label"}))


def _check_classes(source: Source) -> None:
    if not len(source.header.label_set):
        raise DataError(
            "the source names no classes to label with. Give them with --label-set, such as "
            "semantickitti, asprs or a YAML file of your own."
        )
