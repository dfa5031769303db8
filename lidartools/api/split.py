"""`split`: lists of frames to train and test on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from lidartools.api.options import File, SourceOptions, public
from lidartools.core.errors import DataError, UsageError, listed, log, plural
from lidartools.ops import split as splitting
from lidartools.ops.split import Splitting
from lidartools.sources.opening import all_frames
from lidartools.sources.request import Input, Request, as_words
from lidartools.store import lists


@public
def split(
    *sources: Input,
    output: File | None = None,
    test: float = Splitting.test,
    test_scenes: Sequence[str] = (),
    groups: Mapping[str, Sequence[str]] | None = None,
    mixes: Mapping[str, Sequence[str]] | None = None,
    equal: bool = False,
    within: bool = False,
    gap: float | None = None,
    sizes: Sequence[float] = Splitting.sizes,
    repeats: int = Splitting.repeats,
    stretch: int = Splitting.stretch,
    seed: int = Splitting.seed,
    **options: Unpack[SourceOptions],
) -> dict[str, list[str]]:
    """Lists of frames by name, saved in the folder `output`."""
    request = Request.of(sources, options)
    rule = Splitting(
        test=test,
        test_scenes=as_words(test_scenes),
        groups={name: as_words(scenes) for name, scenes in (groups or {}).items()},
        mixes={name: as_words(parts) for name, parts in (mixes or {}).items()},
        equal=equal,
        within=within,
        gap=Splitting.gap if gap is None else gap,
        sizes=tuple(sizes),
        repeats=repeats,
        stretch=stretch,
        seed=seed,
    )
    if gap is not None and not within:
        raise UsageError("--gap parts stretches of one scene, so it needs --within")
    if output is not None:
        lists.check_folder(Path(output), request.paths())
    frames = all_frames(request).frames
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
