"""`evaluate`: scores of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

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
from lidartools.sources.predictions import Pairing
from lidartools.sources.request import Input, Request, as_words


@public
def evaluate(
    truth: Input = "-",
    predictions: Input | None = None,
    *,
    against: Input | None = None,
    partial: bool = False,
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
    tags: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> Result[Scores]:
    """Score predictions, by default the frames' own."""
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
        tags=dict(tags or {}),
    )
    plan = _Evaluation(predictions, against, partial, scoring)
    others = [other for other in (predictions, against) if other is not None]
    if [truth, *others].count("-") > 1:
        raise UsageError("standard input can be given only once")
    return run(Request.of([truth], options), plan, others)


class _Evaluation:
    def __init__(
        self, predictions: Input | None, against: Input | None, partial: bool, scoring: Scoring
    ) -> None:
        self._models = [
            None if m is None else Request((m,)).inputs()[0] for m in (predictions, against)
        ]
        self._partial, self._scoring = partial, scoring

    def __call__(self, request: Request) -> Job:
        first, second = self._models
        whole = open_whole(replace(request, prediction_field=None) if first else request)
        pairing = Pairing(request, self._partial, need_labels=True)
        steps = [pairing.joining(whole, first[1]) if first else pairing.own]
        steps += [pairing.joining(whole, second[1], other=True)] if second else []
        source = selected_frames(whole, request, *steps)
        if not source.frames and not source.header.shard:
            raise DataError("no frame has both labels and predictions")
        return Job(
            source,
            Evaluate(source, self._scoring, second is not None, label_words_of),
            pairing.remarks,
        )
