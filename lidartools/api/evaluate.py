"""`evaluate`: scores of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from lidartools.api.options import (
    Options,
    public,
)
from lidartools.api.result import Job, Result, run
from lidartools.core.errors import DataError, UsageError
from lidartools.formats.label_words import label_words_of
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.evaluate.tally import Evaluate, Scoring
from lidartools.sources.opening import (
    open_whole,
    selected_frames,
)
from lidartools.sources.option_values import as_words
from lidartools.sources.predictions.pairing import Match, Pairing
from lidartools.sources.request import Input, Request


@public
def evaluate(
    truth: Input = "-",
    predictions: Input | None = None,
    *,
    against: Input | None = None,
    partial: bool = False,
    match: Match = "position",
    by: str | Sequence[str] = (),
    range_edges: Sequence[float] | None = None,
    size_edges: Sequence[float] | None = None,
    rule: str | None = None,
    voxels: float | None = None,
    border: bool = False,
    panoptic: bool = False,
    ci: bool = False,
    block_frames: int | None = None,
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
        voxels=voxels,
        border=border,
        panoptic=panoptic,
        ci=ci,
        block_frames=block_frames,
        seed=seed,
        tags=_as_tags(tags or {}) | _as_tags(tag),
    )
    if predictions is None and against is None and match != "position":
        raise UsageError(
            "--match says how to pair with PREDICTIONS, and the frames carry their own"
        )
    plan = _Evaluation(_target(predictions), _target(against), partial, match, scoring)
    others = [other for other in (predictions, against) if other is not None]
    if [truth, *others].count("-") > 1:
        raise UsageError("standard input can be given only once")
    return run(Request.of([truth], options), plan, others)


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
    against: tuple[Any, ...]
    partial: bool
    match: Match
    scoring: Scoring

    def __call__(self, request: Request) -> Job:
        request = replace(request, needs_sensor=self.scoring.border)
        pairing = Pairing(request, self.partial, self.match, need_labels=True)
        if self.predictions:
            whole = open_whole(replace(request, prediction_field="none"), paired=True)
            steps = [pairing.joining(whole, *self.predictions)]
        else:
            whole, steps = open_whole(request), [pairing.own]
        steps += [pairing.joining(whole, target, other=True) for target in self.against]
        source = selected_frames(whole, request, *steps)
        if not source.frames and not source.header.shard:
            raise DataError("no frame has both labels and predictions")
        op = Evaluate(source, self.scoring, bool(self.against), label_words_of)
        return Job(source, op, pairing.remarks)
