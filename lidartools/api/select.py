"""`select`: the frames that best cover a source."""

from pathlib import Path
from typing import Literal, Unpack, overload

from lidartools.api.options import File, LocalOptions, Names, public
from lidartools.core.errors import UsageError, log
from lidartools.core.tally import total_rows
from lidartools.ops.select.cover import cover
from lidartools.ops.select.reasons import Reasons
from lidartools.ops.select.signature import Favoured, Signature, choose_basis
from lidartools.ops.select.space import Space
from lidartools.run.threads import run_tally
from lidartools.sources import selection
from lidartools.sources.opening import all_frames
from lidartools.sources.option_values import as_words
from lidartools.sources.request import Input, Request
from lidartools.store import atomic, lists


@overload
def select(
    *sources: Input,
    count: int,
    given: File | None = ...,
    by: str | None = ...,
    favour: Names = ...,
    why: Literal[False] = ...,
    output: File | None = ...,
    **options: Unpack[LocalOptions],
) -> list[str]: ...


@overload
def select(
    *sources: Input,
    count: int,
    given: File | None = ...,
    by: str | None = ...,
    favour: Names = ...,
    why: Literal[True],
    output: File | None = ...,
    **options: Unpack[LocalOptions],
) -> dict[str, str]: ...


@public
def select(
    *sources: Input,
    count: int,
    given: File | None = None,
    by: str | None = None,
    favour: Names = (),
    why: bool = False,
    output: File | None = None,
    **options: Unpack[LocalOptions],
) -> list[str] | dict[str, str]:
    """The `count` frames that add most to those of the list `given`, the most useful first.

    Frames that hold the classes in `favour` come first. With `why`, the result is a dict that
    gives the reason for each frame.
    """
    request = Request.of(sources, options)
    if count < 1:
        raise UsageError("--count takes at least one frame")
    source = all_frames(request)
    if output is not None:
        inputs: list[Path | str] = [*request.paths(), *source.header.inputs]
        inputs += [Path(given)] if given else []
        atomic.check_target(Path(output), inputs)
    old = selection.select(source, Request(frames_from=Path(given))).frames if given else []
    basis = choose_basis(source.frames, by)
    favoured = Favoured.of(as_words(favour), source, basis)
    log.info("choosing by %s", basis)

    op = Signature(basis, source.header.label_set.names, favoured)
    parts = list(run_tally(source, op, request.threads).scenes.values())
    keys = [f"{part.scene.name}/{name}" for part in parts for name in part.frames]
    shares, sizes, points = (total_rows(parts, name) for name in ("shares", "size", "favoured"))
    row = {key: number for number, key in enumerate(keys)}
    old_rows = [row[frame.key] for frame in old]
    favoured.check_held(points, old_rows)

    space = Space.of(shares, sizes)
    choices = cover(space, count, old_rows, points)
    names = [keys[choice.row] for choice in choices]
    chosen: list[str] | dict[str, str] = names
    if why:
        reasons = Reasons(space, shares, op.features, points, favoured.names)
        chosen = dict(zip(names, reasons.of(choices, old_rows), strict=True))
    if output is not None:
        lists.write_list(Path(output), chosen)
    return chosen
