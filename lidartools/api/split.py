"""`split`: lists of frames to train and test on."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from lidartools.api.options import File, LocalOptions, Names, public
from lidartools.core.errors import DataError, UsageError, listed, log, plural
from lidartools.core.source import Source
from lidartools.ops.split.lists import divide_groups, grouped, make_lists
from lidartools.ops.split.places import on_the_ground
from lidartools.ops.split.remarks import mention_missing, mention_shares
from lidartools.ops.split.rule import Splitting
from lidartools.ops.split.survey import Survey, survey_frame
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.sources.opening import all_frames
from lidartools.sources.option_values import as_words
from lidartools.sources.request import Input, Request
from lidartools.store import atomic, lists


@public
def split(
    *sources: Input,
    output: File | None = None,
    test: float | None = None,
    valid: float | None = None,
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
    **options: Unpack[LocalOptions],
) -> dict[str, list[str]]:
    """Lists of frames by name, saved in the folder `output`.

    `group` and `mix` are dicts, or strings as on the command line: "urban=00,05".
    """
    request = Request.of(sources, options)
    rule = Splitting(
        test=Splitting.test if test is None else test,
        valid=valid,
        test_scenes=as_words(test_scenes),
        groups=_by_name("--group", group),
        mixes=_by_name("--mix", mix),
        equal=equal,
        within=within,
        gap=gap,
        sizes=Splitting.sizes if sizes is None else tuple(sizes),
        repeats=repeats,
        stretch=Splitting.stretch if stretch is None else stretch,
        seed=Splitting.seed if seed is None else seed,
    )
    if test is not None and rule.test_scenes:
        raise UsageError("--test and --test-scenes both say what to hold out. Give one of them.")
    if repeats == 0 and (sizes is not None or (stretch is not None and not equal)):
        raise UsageError("--sizes and --stretch shape the subsets, and --repeats 0 makes none")
    if seed is not None and rule.test_scenes and not (repeats or equal or valid):
        raise UsageError("--test-scenes and --repeats 0 leave nothing for --seed to choose")
    if output is not None:
        lists.check_folder(Path(output), request.paths())
    source = all_frames(request)
    if output is not None:
        atomic.check_target(Path(output), source.header.inputs, folder=True)
    survey = _survey(source, rule, request.threads)
    if gap is not None and not (within or survey.placed.any()):
        raise UsageError("--gap parts the ground of maps, or with --within the stretches of drives")
    made = _lists(survey, rule)
    used = {key for keys in made.values() for key in keys}
    if lost := [frame.key for frame in source.frames if frame.key not in used]:
        log.info(
            "in no list (unlabelled, ungrouped, in a gap or cut by --equal): %s, such as %s",
            plural(len(lost), "frame"),
            listed(lost[:2]),
        )
    if output is not None:
        lists.write_lists(Path(output), made)
    return made


def _survey(source: Source, rule: Splitting, threads: int | None) -> Survey:
    """Read the labelled frames once. Those that turn out to be empty are left out."""
    frames = [frame for frame in source.frames if "label" in frame.columns]
    label_set = source.header.label_set
    work = partial(survey_frame, len(label_set), rule)
    with Progress(len(frames)) as progress:
        surveys = list(map_frames(frames, work, threads, progress))
    if not any(found.counts[1:].any() for found in surveys):
        raise DataError("no frame has labels to train or test on. See --label-field.")
    counts, extents = map(np.array, zip(*surveys, strict=True))
    survey = Survey.of(frames, counts, label_set.names, on_the_ground(frames, extents, rule))
    return survey.take(np.flatnonzero(survey.points))


def _lists(survey: Survey, rule: Splitting) -> dict[str, list[str]]:
    groups = grouped(survey, rule)
    division = divide_groups(survey, groups, rule)
    made = make_lists(survey, groups, division, rule)
    for group, rows in groups.items():
        mention_shares(group, survey.take(rows), division[rows], rule)
        mention_missing(group, survey, rows, made, rule)
    return {name: [survey.frames[row].key for row in rows] for name, rows in made.items()}


def _by_name(option: str, given: Mapping[str, Names] | Names) -> dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        return {str(name): as_words(members) for name, members in given.items()}
    pairs = [pair.partition("=") for pair in ([given] if isinstance(given, str) else given)]
    named = {name: as_words(members) for name, _, members in pairs if members}
    if len(named) < len(pairs):
        raise UsageError(f"each {option} is NAME=A,B,..., with a name of its own")
    return named
