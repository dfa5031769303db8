"""Tagged scores as the runs of an experiment, checked to be comparable."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.rules import RULES
from lidartools.ops.evaluate import side_by_side
from lidartools.ops.evaluate.scores import known_mean
from lidartools.ops.evaluate.shape import Scores

_AXES = ("model", "train", "test", "size", "seed")
#: Scores, each with the name of its file.
Named = list[tuple[str, Scores]]


@dataclass(frozen=True)
class Run:
    #: The file that it came from.
    label: str
    model: str
    train: str
    test: str
    size: float
    seed: str
    #: The overall score, then each class's IoU. NaN where undefined, or the truth lacks the class.
    scores: Array


def all_classes(results: Named) -> list[str]:
    """The classes of all the results. Refuses any that cannot stand side by side."""
    first_label, first = results[0]
    tests: dict[str, tuple[str, Scores]] = {}
    for label, summary in results:
        if summary["rule"] not in RULES:
            raise DataError(f"{label} has the rule {summary['rule']}, which this release lacks")
        for what, value in _terms(summary).items():
            if value != _terms(first)[what]:
                raise DataError(
                    f"{label} and {first_label} differ in their {what}. "
                    "Score both with the same --labels, --rule and --voxels."
                )
        other_label, other = tests.setdefault(test_of(summary), (label, summary))
        if not _same_truth(summary, other):
            raise DataError(
                f"{label} and {other_label} were scored on different frames. Score both on the "
                "same, or name the two test sets, as with `evaluate --tag test=rural`."
            )
    return list(dict.fromkeys(name for _, summary in results for name in summary["classes"]))


def _terms(summary: Scores) -> dict[str, object]:
    # A sparse label set shows only the classes that occur, which predictions can change.
    classes = summary["label_set"] if summary["sparse"] else summary["classes"]
    return {"classes": classes, "rule": summary["rule"], "voxel size": summary["voxel_size"]}


def test_of(summary: Scores) -> str:
    return str(summary["tags"].get("test", "all"))


def _truth(summary: Scores) -> dict[str, int]:
    return side_by_side.true_points(summary, summary["classes"])


def _same_truth(first: Scores, second: Scores) -> bool:
    """The digest knows frames by name, and the points tell apart datasets that share names."""
    ours, theirs = _truth(first), _truth(second)
    # Each cell of a weighted matrix is rounded down.
    slack = len(first["confusion"]) if RULES[first["rule"]].weighted else 0
    return first["frames_digest"] == second["frames_digest"] and all(
        abs(ours.get(name, 0) - theirs.get(name, 0)) <= slack for name in ours | theirs
    )


def classes_in_mean(results: Named, metric: str) -> list[str] | None:
    """The one list that every run's mean is over. None if `metric` is no mean over classes."""
    first = results[0][1]
    if metric not in side_by_side.MEANS:
        return None
    if side_by_side.over_all_classes(metric, RULES[first["rule"]], first["sparse"]):
        return first["classes"]
    truths = [_truth(summary) for _, summary in results]
    shared = side_by_side.held_by_all(truths)
    if any(truths) and not shared:
        raise DataError(
            "no class is in every test set, so no mean over classes can be compared. "
            "Compare each test set alone, or give --metric accuracy."
        )
    return shared


def _overall(summary: Scores, metric: str, in_mean: list[str] | None) -> float | None:
    rule, scores = RULES[summary["rule"]], dict[str, Any](summary)
    if in_mean is None or side_by_side.over_all_classes(metric, rule, summary["sparse"]):
        return scores[metric]
    return side_by_side.mean_over(scores, in_mean, metric)


def as_runs(
    results: Named, classes: list[str], metric: str, in_mean: list[str] | None
) -> list[Run]:
    runs: dict[tuple[object, ...], Run] = {}
    for label, summary in results:
        tags = summary["tags"]
        model = tags.get("model") or (summary["model"] or {}).get("model", "model")
        # Any other tag that varies, such as a loss, makes a model of its own.
        variant = [
            f"{key}={value}"
            for key, value in sorted(tags.items())
            if key not in _AXES and any(other["tags"].get(key) != value for _, other in results)
        ]
        truth = _truth(summary)
        iou = [(summary["iou"][name] or 0.0) if name in truth else None for name in classes]
        run = Run(
            label=label,
            model=" ".join([str(model), *variant]),
            train=str(tags.get("train", "all")),
            test=test_of(summary),
            size=_size(label, tags.get("size", "1")),
            seed=str(tags.get("seed", "0")),
            scores=np.array([_overall(summary, metric, in_mean), *iou], float),
        )
        first = runs.setdefault(tuple(getattr(run, axis) for axis in _AXES), run)
        if first is not run:
            raise DataError(
                f"{label} and {first.label} have the same tags. Tell them apart with "
                f"`evaluate --tag KEY=VALUE`, where KEY is one of {', '.join(_AXES)}."
            )
    return list(runs.values())


def _size(label: str, tag: object) -> float:
    text = str(tag)
    try:
        size = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        size = math.nan
    if not 1e-12 < size < 1e15:
        raise DataError(f"{label} has size={text}. A size is a share or a count, above 0.")
    return size


def plain_tests(results: Named) -> list[str]:
    """The test sets, without any that only pools others."""
    tests = {test_of(summary): summary for _, summary in results}

    def pools(whole: Scores) -> bool:
        parts = [
            part
            for part in tests.values()
            if part["frames"] < whole["frames"] and set(part["scenes"]) <= set(whole["scenes"])
        ]
        covered = {scene for part in parts for scene in part["scenes"]} == set(whole["scenes"])
        return (
            covered and sum(part["labelled_points"] for part in parts) == whole["labelled_points"]
        )

    return [name for name, summary in tests.items() if name != "mix" and not pools(summary)]


def balanced(runs: list[Run], tests: list[str], name: str) -> list[Run]:
    """For each model scored on all of `tests`, a run on their mix in which each counts the same."""
    trained: dict[tuple[object, ...], list[Run]] = {}
    for run in runs:
        if run.test in tests:
            trained.setdefault((run.model, run.train, run.size, run.seed), []).append(run)
    return [
        replace(own[0], test=name, scores=known_mean(np.array([run.scores for run in own]).T))
        for own in trained.values()
        if len(own) == len(tests) > 1
    ]
