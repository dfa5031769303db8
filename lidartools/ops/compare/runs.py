"""Tagged scores as the runs of an experiment."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.rules import RULES
from lidartools.ops.compare.comparable import truth_of
from lidartools.ops.compare.naming import Given, run_tags
from lidartools.ops.compare.shape import OverSeeds, RunNames
from lidartools.ops.evaluate import side_by_side
from lidartools.ops.evaluate.scores import known_mean
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.summaries import as_json

_AXES = ("model", "train", "test", "size", "seed", "corruption")
#: Seeds whose training sets differ by less than this factor, as folds do, are of one size.
_SAME_SIZE = 1.1


@dataclass(frozen=True)
class Run:
    #: The file that it came from.
    label: str
    model: str
    train: str
    test: str
    size: float
    #: Whether a tag gave the size.
    sized: bool
    #: How many frames it was trained on, if that is known.
    frames: float | None
    seed: str
    #: NAME:LEVEL, or `CLEAN`.
    corruption: str
    #: Whether it was scored on frames that it trained on.
    seen: bool
    #: The overall score, then each class's IoU. NaN where undefined, or the truth lacks the class.
    scores: Array
    #: The ends of each score's interval over the test frames. NaN where it has none.
    intervals: Array


def _overall(summary: Scores, metric: str, in_mean: list[str] | None) -> float | None:
    rule, scores = RULES[summary["rule"]], dict[str, Any](summary)
    if in_mean is None or side_by_side.over_all_classes(metric, rule, summary["sparse"]):
        return scores[metric]
    return side_by_side.mean_over(scores, in_mean, metric)


def as_runs(
    results: list[Given],
    models: list[str],
    classes: list[str],
    metric: str,
    in_mean: list[str] | None,
) -> list[Run]:
    runs = [
        _as_run(given, model, classes, metric, in_mean)
        for given, model in zip(results, models, strict=True)
    ]
    series = grouped(runs, "model", "train", "test", "corruption")
    runs = [run for own in series for run in _sized(own)]
    for first, *twins in grouped(runs, *_AXES):
        if twins:
            raise DataError(
                f"{twins[0].label} and {first.label} have the same tags. Tell them apart with "
                f"`evaluate --tag KEY=VALUE`, where KEY is one of {', '.join(_AXES)}, or name "
                'their models here, as NAME=FILE or in Python as ("NAME", scores).'
            )
    return runs


def grouped(runs: list[Run], *axes: str) -> list[list[Run]]:
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(getattr(run, axis) for axis in axes), []).append(run)
    return list(groups.values())


def _as_run(
    given: Given, model: str, classes: list[str], metric: str, in_mean: list[str] | None
) -> Run:
    summary, tags, truth = given.scores, run_tags(given.scores), truth_of(given.scores)
    overall = _overall(summary, metric, in_mean)
    iou = [(summary["iou"][name] or 0.0) if name in truth else None for name in classes]
    of_classes = (summary["ci"]["iou"] if "ci" in summary else None) or {}
    intervals = [
        _overall_interval(summary, metric, overall),
        *(of_classes.get(name) if name in truth else None for name in classes),
    ]
    return Run(
        label=given.label,
        model=model,
        train=tags["train"],
        test=tags["test"],
        size=_size(given.label, tags["size"]),
        sized="size" in summary["tags"],
        frames=_frames(given.label, tags["frames"]) if tags["frames"] else None,
        seed=tags["seed"],
        corruption=tags["corruption"],
        seen=bool(summary["frames_seen_in_training"]),
        scores=np.array([overall, *iou], float),
        intervals=np.array([ends or [None, None] for ends in intervals], float),
    )


def _overall_interval(summary: Scores, metric: str, overall: float | None) -> Any:
    """The score's own interval, if it has one for a mean over the classes that are compared."""
    scores = dict[str, Any](summary)
    for name in (metric, "miou_present") if metric == "miou" else (metric,):
        if "ci" in scores and overall is not None and math.isclose(scores[name] or 0, overall):
            return scores["ci"][name]
    return None


def _sized(runs: list[Run]) -> list[Run]:
    """Without a `size` tag, one model's runs on differing numbers of frames make a curve."""
    frames = [run.frames for run in runs if run.frames]
    if not frames or any(run.sized for run in runs):
        return runs
    folds = max(frames) < _SAME_SIZE * min(frames) and len(grouped(runs, "seed")) == len(runs)
    if folds:
        return runs
    if unknown := [run.label for run in runs if not run.frames]:
        raise DataError(
            f"{unknown[0]} does not say how many frames it was trained on, as other scores of "
            f"{runs[0].model} do. Add `evaluate --tag frames=N`."
        )
    return [replace(run, size=run.frames or run.size) for run in runs]


def _size(label: str, text: str) -> float:
    try:
        size = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        size = math.nan
    if not 1e-12 < size < 1e15:
        raise DataError(f"{label} has size={text}. A size is a share or a count, above 0.")
    return size


def _frames(label: str, text: str) -> float:
    if not re.fullmatch(r"[1-9]\d{0,11}(\.0)?", text):
        raise DataError(f"{label} has frames={text}. Give a whole number above 0, as in 19130.")
    return float(text)


def balanced(runs: list[Run], tests: list[str], name: str) -> list[Run]:
    """For each model scored on all of `tests`, a run on their mix in which each counts the same."""
    trained = grouped([run for run in runs if run.test in tests], "model", "train", "size", "seed")
    return [
        replace(
            own[0],
            test=name,
            seen=any(run.seen for run in own),
            scores=known_mean(np.array([run.scores for run in own]).T),
            intervals=np.full_like(own[0].intervals, np.nan),
        )
        for own in trained
        if len(own) == len(tests) > 1
    ]


def names_of(run: Run) -> RunNames:
    return {"model": run.model, "train": run.train, "test": run.test}


def over_seeds(scores: Array) -> OverSeeds:
    known = scores[np.isfinite(scores)]
    return {
        "mean": as_json(known_mean(scores)),
        "sd": float(known.std(ddof=1)) if len(known) > 1 else None,
        "min": float(known.min()) if len(known) else None,
        "max": float(known.max()) if len(known) else None,
    }
