"""`split`: lists of frames to train and test on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from lidartools.api.options import File, Names, SourceOptions, public
from lidartools.core.errors import DataError, UsageError, listed, log, plural
from lidartools.ops import split as splitting
from lidartools.ops.split import Splitting
from lidartools.sources.opening import all_frames
from lidartools.sources.option_values import as_words
from lidartools.sources.request import Input, Request
from lidartools.store import atomic, lists


@public
def split(
    *sources: Input,
    output: File | None = None,
    test: float | None = None,
    test_scenes: Names = (),
    group: Mapping[str, Names] | Names = (),
    mix: Mapping[str, Names] | Names = (),
    equal: bool = False,
    within: bool = False,
    gap: float | None = None,
    sizes: Sequence[float] | None = None,
    repeats: int = Splitting.repeats,
    stretch: int | None = None,
    seed: int | None = None,
    **options: Unpack[SourceOptions],
) -> dict[str, list[str]]:
    """Lists of frames by name, saved in the folder `output`.

    `group` and `mix` are dicts, or strings as on the command line: "urban=00,05".
    """
    request = Request.of(sources, options)
    rule = Splitting(
        test=Splitting.test if test is None else test,
        test_scenes=as_words(test_scenes),
        groups=_by_name("--group", group),
        mixes=_by_name("--mix", mix),
        equal=equal,
        within=within,
        gap=Splitting.gap if gap is None else gap,
        sizes=Splitting.sizes if sizes is None else tuple(sizes),
        repeats=repeats,
        stretch=Splitting.stretch if stretch is None else stretch,
        seed=Splitting.seed if seed is None else seed,
    )
    if gap is not None and not within:
        raise UsageError("--gap parts stretches of one scene, so it needs --within")
    if test is not None and rule.test_scenes:
        raise UsageError("--test and --test-scenes both say what to hold out. Give one of them.")
    if repeats == 0 and (sizes is not None or (stretch is not None and not equal)):
        raise UsageError("--sizes and --stretch shape the subsets, and --repeats 0 makes none")
    if seed is not None and rule.test_scenes and not (repeats or equal):
        raise UsageError("--test-scenes and --repeats 0 leave nothing for --seed to choose")
    if output is not None:
        lists.check_folder(Path(output), request.paths())
    source = all_frames(request)
    if output is not None:
        atomic.check_target(Path(output), source.header.inputs, folder=True)
    frames = source.frames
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


def _by_name(option: str, given: Mapping[str, Names] | Names) -> dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        return {str(name): as_words(members) for name, members in given.items()}
    pairs = [pair.partition("=") for pair in ([given] if isinstance(given, str) else given)]
    named = {name: as_words(members) for name, _, members in pairs if members}
    if len(named) < len(pairs):
        raise UsageError(f"each {option} is NAME=A,B,..., with a name of its own")
    return named
