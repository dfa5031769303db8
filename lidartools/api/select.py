"""`select`: the frames that best cover a source."""

from pathlib import Path
from typing import Unpack

from lidartools.api.options import File, LocalOptions, public
from lidartools.core.errors import UsageError, log
from lidartools.core.tally import total_rows
from lidartools.ops import select as choosing
from lidartools.run.threads import run_tally
from lidartools.sources import selection
from lidartools.sources.opening import all_frames
from lidartools.sources.request import Input, Request
from lidartools.store import atomic, lists


@public
def select(
    *sources: Input,
    count: int,
    given: File | None = None,
    by: str | None = None,
    output: File | None = None,
    **options: Unpack[LocalOptions],
) -> list[str]:
    """The `count` frames that add most to those of the list `given`, the most useful first."""
    request = Request.of(sources, options)
    if count < 1:
        raise UsageError("--count takes at least one frame")
    source = all_frames(request)
    if output is not None:
        inputs: list[Path | str] = [*request.paths(), *source.header.inputs]
        inputs += [Path(given)] if given else []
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
