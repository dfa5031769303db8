"""`ask`: the points whose classes would teach the most."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Unpack

import numpy as np

from lidartools.api.options import File, LocalOptions, public
from lidartools.api.questions import check_outputs, write_questions
from lidartools.core.answers import Questions
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, log, plural
from lidartools.core.labels import LabelSet
from lidartools.core.origins import BY_MODEL, LABEL_ORIGIN
from lidartools.core.source import Source
from lidartools.learn.asking.choice import choose
from lidartools.learn.asking.guide import Guide, read_finished
from lidartools.learn.asking.nearby import ONE_SPOT
from lidartools.learn.asking.pool import mention_missing_poses, read_pool
from lidartools.learn.asking.reading import Reader, values_at
from lidartools.learn.forest import trees
from lidartools.learn.registry import find_model
from lidartools.run.cpus import usable_cpus
from lidartools.sources.answers import answer_files, read_answers
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access
from lidartools.store.models import Trained

MOST_QUESTIONS = 10_000


class Round(NamedTuple):
    questions: Questions
    #: What the numbers in `suggested` and `truth` mean: class n is `label_set.names[n - 1]`.
    label_set: LabelSet


@public
def ask(
    *sources: Input,
    count: int,
    answers: File | Sequence[File] = (),
    model: File | None = None,
    method: Literal["active", "random"] = "active",
    seed: int = 0,
    truth: bool = False,
    output: File | Sequence[File] = (),
    **options: Unpack[LocalOptions],
) -> Round:
    """The `count` points whose classes would teach the most, given the `answers` so far.

    `model`, or else the frames' own probabilities, gives a start. `truth` fills in the answers
    from the frames' labels, which nothing else reads. Each `output` ends in .csv or .html.
    """
    request, outputs = Request.of(sources, options), _as_paths(output)
    _check_options(count, seed, truth, outputs)
    trees.library()
    files = answer_files(_as_paths(answers))
    read = [*files, Path(model)] if model else files
    check_outputs(outputs, [*request.paths(), *read], count)
    trained = read_finished(Path(model)) if model else None
    whole, source = _open(request, trained, read)
    check_outputs(outputs, source.header.inputs, count)
    if truth and not any("label" in frame.columns for frame in source.frames):
        raise DataError("--truth answers from the frames' labels, and they have none. Drop it.")

    label_set, threads = source.header.label_set, request.threads or usable_cpus()
    given = read_answers(files, whole, source)
    mention_missing_poses(source.frames)
    guide = Guide(trained, label_set, threads) if trained else None
    pool, asked = read_pool(Reader(source.frames, guide, threads), given, threads)
    rows, suggested = choose(pool, asked, len(label_set), count, method == "random", seed)
    _check_enough(len(rows), count, len(pool.point))

    frames = [source.frames[number] for number in pool.frame[rows]]
    questions = Questions(
        scene=np.array([frame.scene.name for frame in frames], object),
        frame=np.array([frame.name for frame in frames], object),
        point=pool.point[rows],
        xyz=pool.xyz[rows],
        suggested=suggested,
    )
    if truth:
        questions = replace(questions, truth=_true_classes(questions, source))
    write_questions(outputs, questions, source, threads)
    return Round(questions, label_set)


def _as_paths(given: File | Sequence[File]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _check_options(count: int, seed: int, truth: bool, outputs: list[Path]) -> None:
    if not 1 <= count <= MOST_QUESTIONS:
        raise UsageError(f"--count takes 1 to {MOST_QUESTIONS:,} questions a round")
    if seed < 0:
        raise UsageError("--seed takes a number from 0 up")
    if truth and any(path.suffix.lower() == ".html" for path in outputs):
        raise UsageError("--truth leaves nothing to answer on a page. Write a .csv, or drop it.")


def _open(request: Request, trained: Trained | None, read: list[Path]) -> tuple[Source, Source]:
    """All the frames, and the selected ones. If they have no classes, they get the model's."""
    if trained:
        request = replace(request, needs_sensor=find_model(trained.model).NEEDS_SENSOR)
    whole = with_random_access(open_whole(replace(request, partly_labelled=True))).reading(read)
    if not len(whole.header.label_set):
        if trained is None:
            raise DataError(
                "the source names no classes to ask about. Give them with --label-set, such as "
                "semantickitti, asprs or a YAML file of your own."
            )
        whole = whole.with_header(label_set=trained.label_set)
    source = selected_frames(whole, request)
    if not source.frames:
        raise DataError("the source holds no frames")
    return whole, source


def _check_enough(found: int, count: int, candidates: int) -> None:
    if not candidates:
        raise DataError("the frames have no valid point to ask about")
    reason = f"every other candidate is within {ONE_SPOT:g} m of one that was asked about"
    if not found:
        raise DataError(f"there is nothing left to ask: {reason}. `annotate` takes the answers.")
    if found < count:
        log.warning("asking only %s, since %s", plural(found, "question"), reason)


def _true_classes(questions: Questions, source: Source) -> Array:
    """The only place that reads labels. A point without one, or with a model's, gets 0."""
    classes = np.zeros(len(questions), np.uint16)
    for frame in source.frames:
        if len(rows := questions.rows_of(frame)) and "label" in frame.columns:
            rows = rows[np.argsort(questions.point[rows])]
            classes[rows] = values_at(frame, "label", questions.point[rows])
            if LABEL_ORIGIN.name in frame.columns:
                origins = values_at(frame, LABEL_ORIGIN.name, questions.point[rows])
                classes[rows[np.isin(origins, BY_MODEL)]] = 0
    return classes
