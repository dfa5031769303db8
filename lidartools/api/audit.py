"""`audit`: labels that are probably wrong."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Unpack

from lidartools.api.options import Names, Options, public
from lidartools.api.result import Result, run
from lidartools.api.view_command import view_command
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.source import Source
from lidartools.ops.audit.cells import COLUMNS, WINDOW, pose_of
from lidartools.ops.audit.evidence import KINDS, Evidence, Inquiry, Unusable
from lidartools.ops.audit.neighbours import NO_NEIGHBOURS
from lidartools.ops.audit.shape import Suspects
from lidartools.ops.audit.tally import Audit, needs_windows
from lidartools.ops.context import Tiles
from lidartools.ops.evaluate.regions.listing import VIEW_REMARK
from lidartools.run.cpus import usable_cpus
from lidartools.run.job import Job
from lidartools.run.tiles import with_tiles
from lidartools.run.windows import with_windows
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.option_values import as_words
from lidartools.sources.predictions.pairing import Match, Pairing, check_match
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import take_shard
from lidartools.sources.spooling import with_random_access

MOST_SUSPECTS = 1_000
SEED = 0
#: The kinds of evidence that learn from all the frames before they examine any.
_PREPARED = ("model", "objects")


@public
def audit(
    *sources: Input,
    evidence: Names = (),
    predictions: Input | None = None,
    partial: bool = False,
    match: Match = "position",
    tolerance: float | None = None,
    count: int = 100,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result[Suspects]:
    """The `count` likeliest wrong regions, and the frames that are wrong as a whole.

    `evidence` chooses among neighbours, model, objects and frames. By default it is all that the
    data allows. `predictions`, with probabilities, take the place of the cross-validated model.
    """
    stated = list(as_words(evidence))
    _check_options(stated, count, seed, predictions is not None)
    if predictions is None and (partial or match != "position" or tolerance is not None):
        raise UsageError(
            "--partial, --match and --tolerance say how to pair with --predictions. Give that."
        )
    check_match(match, tolerance)
    request, reads = Request.of(sources, options), () if predictions is None else (predictions,)
    view = view_command(request, None, match, None) if len(sources) == 1 else []
    targets = tuple(Request((given,)).inputs()[0][1] for given in reads)
    if None in targets and any(target is None for _, target in request.inputs()):
        raise UsageError("standard input can be given only once")
    plan = _Plan(stated, targets, (partial, match, tolerance), count, seed or SEED, view)
    result = run(request, plan, reads)
    if not request.shard:
        _check_result(result.summary, stated)
    return result


def _check_options(stated: list[str], count: int, seed: int | None, predictions: bool) -> None:
    if unknown := [kind for kind in stated if kind not in KINDS]:
        raise UsageError(f"--evidence takes {listed(KINDS)}, and not {listed(unknown)}")
    if not 1 <= count <= MOST_SUSPECTS:
        raise UsageError(f"--count takes 1 to {MOST_SUSPECTS:,} suspects")
    uses_model = not stated or "model" in stated
    if predictions and not uses_model:
        raise UsageError("--predictions are the evidence called model. Add that to --evidence.")
    if seed is not None and (predictions or not uses_model):
        raise UsageError("--seed is for the model that audit trains, and it trains none. Drop it.")
    if seed is not None and seed < 0:
        raise UsageError("--seed takes a number from 0 up")


def _check_result(found: Suspects, stated: list[str]) -> None:
    """What a pipe holds is known only at its end."""
    if not found["frames"]:
        raise _no_labels()
    if "neighbours" in stated and "neighbours" in found["evidence_not_used"]:
        raise _cannot_use("neighbours", found["evidence_not_used"]["neighbours"])


def _no_labels() -> DataError:
    return DataError(
        "no selected frame has both points and labels to audit. If the labels are in a field of "
        "another name, give it with --label-field."
    )


def _cannot_use(kind: str, reason: str) -> DataError:
    return DataError(f"the evidence called {kind} cannot be used: {reason}")


@dataclass(frozen=True)
class _Plan:
    stated: list[str]
    #: Nothing, or what to open: a path, frames, or None for standard input.
    predictions: tuple[Any, ...]
    #: --partial, --match and --tolerance.
    pairing: tuple[bool, Match, float | None]
    count: int
    seed: int
    view: list[str]

    def __call__(self, request: Request) -> Job:
        wanted = [kind for kind in KINDS if kind in (self.stated or KINDS)]
        source = self._open(request, wanted)
        if "neighbours" in self.stated and _lacks_poses(source):
            raise _cannot_use("neighbours", NO_NEIGHBOURS)
        prepared, not_used = self._prepare(source, request, wanted)
        source = take_shard(source, request)
        if tiles := [evidence.tiles for evidence in prepared.values() if evidence.tiles]:
            source = with_tiles(source, _serving_all(tiles), request.threads)
        chosen = [kind for kind in wanted if kind not in not_used]
        op = Audit(source.header.label_set, chosen, prepared, not_used, self.count)
        return Job(source, op, {VIEW_REMARK: {json.dumps(self.view)}})

    def _open(self, request: Request, wanted: list[str]) -> Source:
        """The selected frames that have labels, of all shards."""
        if self.predictions:
            whole = open_whole(replace(request, prediction_field="none"), paired=True)
        else:
            whole = open_whole(request)
        if request.shard or any(kind in _PREPARED for kind in wanted):
            whole = with_random_access(whole)
        if needs_windows(wanted):
            whole = with_windows(whole, WINDOW)
        steps: list[Callable[[Source], Source]] = [_labelled]
        if self.predictions:
            partial, match, tolerance = self.pairing
            pairing = Pairing(request, partial, match, False, tolerance, keeps_unpaired=True)
            steps.append(pairing.joining(whole, *self.predictions))
        source = selected_frames(whole, replace(request, shard=None), *steps)
        if not (source.frames or source.streamed):
            raise _no_labels()
        return source

    def _prepare(
        self, source: Source, request: Request, wanted: list[str]
    ) -> tuple[dict[str, Evidence], dict[str, str]]:
        """The evidence that is ready, and why each other kind is not used."""
        sharded = bool(request.shard or request.scheduler)
        threads = request.threads or usable_cpus()
        inquiry = Inquiry(source, bool(self.predictions), sharded, self.seed, threads)
        prepared: dict[str, Evidence] = {}
        not_used = {kind: "--evidence does not name it" for kind in KINDS if kind not in wanted}
        for kind in [kind for kind in wanted if kind in _PREPARED]:
            try:
                if source.header.shard:
                    raise Unusable("the input is a shard; give --shard to audit itself")
                prepared[kind] = _prepared(kind, inquiry)
            except Unusable as reason:
                if self.stated or (kind == "model" and self.predictions):
                    raise _cannot_use(kind, str(reason)) from None
                not_used[kind] = str(reason)
        return prepared, not_used


def _prepared(kind: str, inquiry: Inquiry) -> Evidence:
    # These load SciPy and the forest, which the other evidence does without.
    from lidartools.learn.auditing.evidence import model_evidence
    from lidartools.learn.auditing.objects import object_evidence

    return model_evidence(inquiry) if kind == "model" else object_evidence(inquiry)


def _lacks_poses(source: Source) -> bool:
    return not source.streamed and all(pose_of(frame) is None for frame in source.frames)


def _labelled(part: Source) -> Source:
    return replace(part, frames=[frame for frame in part.frames if frame.columns >= COLUMNS])


def _serving_all(tiles: list[Tiles]) -> Tiles:
    return Tiles(
        max(each.halo for each in tiles),
        frozenset().union(*(each.columns for each in tiles)),
        min(each.points for each in tiles),
    )
