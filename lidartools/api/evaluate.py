"""`evaluate`: scores of predictions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from lidartools.api.options import File, Options, public
from lidartools.api.other_model import OtherModel, model_names
from lidartools.api.result import Result, run
from lidartools.api.view_command import view_command
from lidartools.core.errors import DataError, UsageError
from lidartools.formats.label_words import label_words_of
from lidartools.ops.evaluate.against import NAME_REMARKS
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.evaluate.regions.listing import VIEW_REMARK
from lidartools.ops.evaluate.regions.search import tiles_for
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.evaluate.tally import Evaluate
from lidartools.ops.margins import without_margins
from lidartools.run.job import Job
from lidartools.run.tiles import with_tiles
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.option_values import as_words
from lidartools.sources.predictions.pairing import Match, Pairing, check_match
from lidartools.sources.request import Input, Request


@public
def evaluate(
    truth: Input = "-",
    predictions: Input | None = None,
    *,
    against: Input | None = None,
    against_ids: File | None = None,
    against_field: str | None = None,
    partial: bool = False,
    match: Match = "position",
    tolerance: float | None = None,
    by: str | Sequence[str] = (),
    range_edges: Sequence[float] | None = None,
    size_edges: Sequence[float] | None = None,
    regions: int | None = None,
    region_cell: float | None = None,
    rule: str | None = None,
    voxels: float | None = None,
    border: bool = False,
    panoptic: bool = False,
    calibration: bool = False,
    ci: bool = False,
    block_frames: int | None = None,
    block_size: float | None = None,
    map: float | None = None,
    seed: int | None = None,
    tag: str | Sequence[str] | Mapping[str, Any] = (),
    tags: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> Result[Scores]:
    """Score predictions, by default the frames' own.

    `tag` takes KEY=VALUE as the command does, or a mapping; `tags` is the result's name for them.
    """
    scoring = Scoring.of(
        against=against is not None,
        by=as_words(by),
        rule=rule,
        range_edges=range_edges,
        size_edges=size_edges,
        regions=regions,
        region_cell=region_cell,
        voxels=voxels,
        border=border,
        panoptic=panoptic,
        calibration=calibration,
        ci=ci,
        block_frames=block_frames,
        block_size=block_size,
        map=map,
        seed=seed,
        tags=_as_tags(tags or {}) | _as_tags(tag),
    )
    if predictions is None and against is None and match != "position":
        raise UsageError(
            "--match says how to pair with PREDICTIONS, and the frames carry their own"
        )
    check_match(match, tolerance)
    other = OtherModel.of(against, against_ids, against_field)
    others = [given for given in (predictions, against) if given is not None]
    if [truth, *others].count("-") > 1:
        raise UsageError("standard input can be given only once")

    request, remarks = Request.of([truth], options), {}
    if other:
        names = model_names(request, predictions, other, scoring.tags.get("model"))
        remarks = {key: {name} for key, name in zip(NAME_REMARKS, names, strict=True)}
        others += other.files()
    if "region" in scoring.by:
        remarks[VIEW_REMARK] = {json.dumps(view_command(request, predictions, match, tolerance))}
    plan = _Evaluation(_target(predictions), other, partial, match, tolerance, scoring, remarks)
    return run(request, plan, others)


def _as_tags(given: str | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {str(key): str(value) for key, value in given.items()}
    pairs = given if isinstance(given, list | tuple) else [given]
    parts = (str(pair).partition("=") for pair in pairs)
    tags = {key: value for key, _, value in parts if key and value}
    if len(tags) < len(pairs):
        raise UsageError("each --tag is KEY=VALUE, with a key of its own")
    return tags


def _target(predictions: Input | None) -> tuple[Any, ...]:
    """Nothing, or what to open: a path, frames, or None for standard input."""
    return () if predictions is None else (Request((predictions,)).inputs()[0][1],)


@dataclass(frozen=True)
class _Evaluation:
    predictions: tuple[Any, ...]
    other: OtherModel | None
    partial: bool
    match: Match
    tolerance: float | None
    scoring: Scoring
    #: What the result says of the arguments: the models' names, and a `view` command.
    remarks: dict[str, set[str]]

    def __call__(self, request: Request) -> Job:
        request = replace(request, needs_sensor=self.scoring.border)
        pairing = self._pairing(request)
        if self.predictions:
            whole = open_whole(replace(request, prediction_field="none"), paired=True)
            steps = [pairing.joining(whole, *self.predictions)]
        else:
            whole, steps = open_whole(request), [pairing.own]
        if self.other:
            its_pairing = self._pairing(self.other.request(request))
            its_pairing.remarks = pairing.remarks
            steps.append(self.other.joining(its_pairing, whole))
        source = selected_frames(whole, request, *steps)
        if not source.frames and not source.header.shard:
            raise DataError("no frame has both labels and predictions")
        if "region" in self.scoring.by:
            tiles = tiles_for(self.scoring)
            source = with_tiles(source.each(without_margins), tiles, request.threads)
        pairing.remarks |= self.remarks
        op = Evaluate(source, self.scoring, bool(self.other), label_words_of)
        # The frames of maps share one index of the nearest predictions.
        return Job(source, op, pairing.remarks, repeatable=self.match != "nearest")

    def _pairing(self, request: Request) -> Pairing:
        return Pairing(request, self.partial, self.match, True, self.tolerance)
