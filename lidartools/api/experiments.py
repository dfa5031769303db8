"""Functions that plan an experiment's frames, and compare its scores."""

import os
from pathlib import Path
from typing import Any

from lidartools.api.result import Result
from lidartools.api.saved import results_only, well_formed
from lidartools.core.errors import DataError, UsageError, listed, log, plural
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header, Source
from lidartools.core.tally import total_rows
from lidartools.ops import select as choosing
from lidartools.ops import split as splitting
from lidartools.ops.compare import summary as comparing
from lidartools.run.threads import run_tally
from lidartools.sources import selection
from lidartools.sources.opening import open_source, settle
from lidartools.sources.request import Input, Request
from lidartools.store import atomic, lists

File = str | os.PathLike[str]


def split(*sources: Input, output: File | None = None, **options: Any) -> dict[str, list[str]]:
    """Lists of frames by name, saved in the folder `output`. Options are those of `Splitting`."""
    own = {k: options.pop(k) for k in splitting.Splitting.__dataclass_fields__ if k in options}
    rule, request = splitting.Splitting(**own), Request.of(sources, options)
    if "gap" in own and not rule.within:
        raise UsageError("--gap parts stretches of one scene, so it needs --within")
    if output is not None:
        lists.check_folder(Path(output), request.paths())
    frames = _all_frames(request).frames
    labelled = [frame for frame in frames if "label" in frame.columns]
    if not labelled:
        raise DataError("no frame has labels to train or test on. See --label-field.")
    made = splitting.split(labelled, rule)
    used = {key for keys in made.values() for key in keys}
    if lost := [frame.key for frame in frames if frame.key not in used]:
        log.info(
            "in no list (unlabelled, ungrouped, in a gap or cut by --equal): %s, such as %s",
            plural(len(lost), "frame"),
            listed(lost[:2]),
        )
    if output is not None:
        lists.write_lists(Path(output), made)
    return made


def select(
    *sources: Input,
    count: int,
    given: File | None = None,
    by: str | None = None,
    output: File | None = None,
    **options: Any,
) -> list[str]:
    """The `count` frames that add most to those of the list `given`, the most useful first."""
    request = Request.of(sources, options)
    if count < 1:
        raise UsageError("--count takes at least one frame")
    source = _all_frames(request)
    if output is not None:
        inputs = [*request.paths(), *map(Path, source.files), *([Path(given)] if given else [])]
        atomic.check_target(Path(output), inputs)
    old = selection.select(source, Request(frames_from=Path(given))).frames if given else []
    basis = choosing.choose_basis(source.frames, by)
    log.info("choosing by %s", basis)
    op = choosing.Signature(basis, len(source.header.label_set))
    parts = list(run_tally(source, op, request.threads).scenes.values())
    keys = [f"{part.scene.name}/{name}" for part in parts for name in part.frames]
    row = {key: number for number, key in enumerate(keys)}
    rows = choosing.cover(total_rows(parts, "shares"), count, [row[frame.key] for frame in old])
    chosen = [keys[number] for number in rows]
    if output is not None:
        lists.write_list(Path(output), chosen)
    return chosen


def _all_frames(request: Request) -> Source:
    if request.shard or request.scheduler:
        raise UsageError("lists of frames are made from all the frames, in one process")
    source = settle(open_source(request))
    if not source.frames:
        raise DataError("the source holds no frames")
    return source


def compare(*scores: Input | Result, metric: str = "miou", **options: Any) -> Result:
    """Set tagged scores side by side: tables, robustness and learning curves."""
    request = Request.of(scores, options)
    results = [(item.label, result.summary) for item, result in results_only(request)]
    for label, summary in results:
        with well_formed(label):
            comparing.compare([(label, summary)], metric)
    with well_formed("a score"):
        summary = comparing.compare(results, metric)
    return Result(summary, Header(NO_LABELS, commands=(request.command,)), inputs=request.paths())
