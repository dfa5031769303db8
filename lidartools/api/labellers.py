"""Setting up each source of labels for `annotate`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.api.annotate_options import Wanted
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.ops.annotate import predictions
from lidartools.ops.annotate.apply import Annotate
from lidartools.ops.annotate.corrections import Correct
from lidartools.ops.annotate.labeller import Labeller
from lidartools.ops.annotate.predictions import AcceptPredictions
from lidartools.ops.annotate.propagate import NEIGHBOURS, Propagate, window_for
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.run.windows import with_windows
from lidartools.sources.answers import answer_files
from lidartools.sources.correction_proof import find_misfits, refuse_misfits
from lidartools.sources.corrections import read_corrections
from lidartools.sources.identity import digest
from lidartools.sources.opening import selected_frames
from lidartools.sources.predictions.pairing import Pairing
from lidartools.sources.request import Request
from lidartools.sources.selection import select, take_shard
from lidartools.sources.spooling import with_random_access

#: Thresholds are set from at most this many frames, evenly spread, since every shard reads them.
_JUDGED_FRAMES = 200
_FIXED = ", or fix the threshold with --min-probability"


def relying_on(source: Source, what: str, files: list[Path]) -> Source:
    """No output may replace these files, and shards must have read the same."""
    contents = digest("".join(digest(file.read_bytes()) for file in files))
    return source.reading(files).noting(f"{what}={contents}")


def of_answers(
    source: Source, whole: Source, request: Request, wanted: Wanted
) -> tuple[Source, Labeller]:
    from lidartools.learn.asking.labeller import from_answers

    _refuse_shard(whole, "--answers learns from all the frames", "")
    files = answer_files(wanted.answers)
    if not files:
        raise DataError(
            f"{listed(wanted.answers, 3)} holds no .csv file. Move the answers there: the page of "
            "questions saves them among your browser's downloads."
        )
    selected = selected_frames(whole, request)
    labeller = from_answers(
        files, whole, selected, model=wanted.model, seed=wanted.seed or 0, threads=request.threads
    )
    return relying_on(source, "answers", [*files, *filter(None, [wanted.model])]), labeller


def of_corrections(
    source: Source, whole: Source, request: Request, wanted: Wanted
) -> tuple[Source, Labeller]:
    """Each shard proves that the corrections fit its own frames, before it writes any."""
    by_frame = read_corrections(wanted.corrections, whole, source)
    own = {frame.key for frame in take_shard(source, request).frames} & by_frame.keys()
    frames = [frame for frame in whole.frames if frame.key in own]
    label_set = whole.header.label_set
    with Progress(len(frames)) as progress:
        find = partial(find_misfits, by_frame, label_set)
        refuse_misfits(list(map_frames(frames, find, request.threads, progress)))
    source = relying_on(source, "corrections", list(wanted.corrections))
    return source, Correct(by_frame, source.header.label_set)


def _refuse_shard(source: Source, reason: str, other_way: str) -> None:
    if source.header.shard:
        raise DataError(
            f"{reason}, and the input is one shard of them. Merge the shards first, or give "
            f"--shard to this command and not to an earlier one{other_way}."
        )


def with_neighbours(whole: Source, wanted: Wanted) -> Source:
    if not wanted.propagate:
        return whole
    if whole.frames and all(frame.place().pose is None for frame in whole.frames):
        raise DataError(
            "--propagate carries labels between the scans of a drive through their poses, and the "
            "frames have none. Estimate them with `lidartools register`, or give --poses FILE."
        )
    return with_windows(whole, window_for(wanted.neighbours or NEIGHBOURS))


def with_propagation(
    op: Annotate, source: Source, whole: Source, wanted: Wanted
) -> tuple[Source, Annotate]:
    """`op` so far gives the labels that are carried. It comes back with one more labeller."""
    if not source.header.label_set.same_classes(whole.header.label_set):
        raise DataError("the predictions have ids that the labels lack. Give --label-set.")
    is_keyframe: Callable[[Frame], bool] = _any_frame
    if selection := wanted.keyframe_selection():
        keys = _keyframes(whole, selection)
        is_keyframe = partial(_is_among, frozenset(keys))
        source = source.reading([Path(selection.frames_from)] if selection.frames_from else [])
        source = source.noting(f"keyframes={digest(repr(keys))}")
    present = set[str]().union(*{frame.columns for frame in whole.frames if is_keyframe(frame)})
    if not (op.labellers or "label" in present or whole.streamed):
        raise DataError(
            f"--propagate found no labels to carry: no {'keyframe' if selection else 'frame'} "
            "has any. Label some frames first, or add --boxes."
        )
    # --replace spares what is to be carried, unless only boxes were named as that.
    if selection or not op.labellers:
        op = replace(op, spares=is_keyframe)
    gives_instances = "instance" in present or any(each.gives_instances for each in op.labellers)
    return source, replace(
        op, labellers=[*op.labellers, Propagate(op, is_keyframe, gives_instances)]
    )


def _keyframes(whole: Source, selection: Request) -> list[str]:
    try:
        return [frame.key for frame in select(whole, selection).frames]
    except DataError as error:
        raise DataError(f"--keyframes: {str(error).replace('--frames', 'It')}") from None


def _any_frame(frame: Frame) -> bool:
    return True


def _is_among(keys: frozenset[str], frame: Frame) -> bool:
    return frame.key in keys


def of_predictions(
    source: Source, whole: Source, request: Request, wanted: Wanted
) -> tuple[Source, Labeller]:
    """The selected frames with their predictions, and what accepts those."""
    pairing = Pairing(
        request, wanted.partial, wanted.match, False, wanted.tolerance, keeps_unpaired=True
    )
    if wanted.predictions is None:
        source = source.each(partial(_with_own_predictions, pairing))
    else:
        target = Request((wanted.predictions,)).inputs()[0][1]
        source = source.each(pairing.joining(whole, target))
    present = set[str]().union(*{frame.columns for frame in source.frames})
    has_probabilities, thresholds = "probability" in present, None
    if source.frames and not has_probabilities:
        _refuse_thresholds(wanted)
    if has_probabilities and wanted.min_probability is None and wanted.accept_share != 1:
        source = with_random_access(source)
        _refuse_shard(source, "thresholds by class are set from all the frames", _FIXED)
        thresholds = _thresholds(source, wanted.accept_share or predictions.SHARE, request.threads)
    return source, AcceptPredictions(thresholds, has_probabilities, "predicted_instance" in present)


def _with_own_predictions(pairing: Pairing, part: Source) -> Source:
    """Frames without predictions pass through."""
    predicted = [frame for frame in part.frames if "prediction" in frame.columns]
    if len(predicted) == len(part.frames):
        return pairing.own(part)
    if not predicted:
        others = listed((c.field or c.name for c in part.header.columns.values()), 40)
        raise DataError(
            "the frames hold no predictions to accept. Give --predictions PATH, or pipe them from "
            "`lidartools predict`, or name their field with --prediction-field. Their other "
            f"fields: {others or 'none'}."
        )
    if not part.streamed:
        # This refuses ids that another reading fits far better.
        pairing.own(replace(part, frames=predicted))
    return part


def _refuse_thresholds(wanted: Wanted) -> None:
    by_probability = wanted.min_probability is not None and not wanted.answers
    if by_probability or wanted.accept_share is not None:
        flag = "--min-probability" if by_probability else "--accept-share"
        raise UsageError(
            f"{flag} needs probabilities, and the predictions are classes alone. Run `lidartools "
            f"predict --probabilities`, or leave out {flag} to accept them all."
        )


def _thresholds(source: Source, share: float, threads: int | None) -> Array:
    frames = [frame for frame in source.frames if "probability" in frame.columns]
    frames = frames[:: -(-len(frames) // _JUDGED_FRAMES)]
    count = partial(predictions.count_confidence, len(source.header.label_set))
    with Progress(len(frames)) as progress:
        counts = np.asarray(sum(map_frames(frames, count, threads, progress)))
    log.info(
        "accepting predictions of probability %g or more, and the likeliest %.0f%% of each class. "
        "--accept-share 1 accepts all.",
        *(predictions.SURE, 100 * share),
    )
    return predictions.thresholds_for(counts, share)
