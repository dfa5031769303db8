"""Tagged scores as the runs of an experiment, checked to be comparable."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.tally import Summary
from lidartools.ops.evaluate.scores import known_mean

_AXES = ("model", "train", "test", "size", "seed")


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


def shared_classes(results: list[tuple[str, Summary]]) -> list[str]:
    """The classes of all the results. Refuses any that cannot stand side by side."""
    first_label, first = results[0]
    tests: dict[str, tuple[str, Summary]] = {}
    for label, summary in results:
        if summary["kind"] != "scores" or summary.get("info"):
            raise DataError(f"{label} holds no scores. Give files that `evaluate -o` wrote.")
        if "shard" in summary:
            raise DataError(f"{label} is one shard of a score. Merge the shards first.")
        # A sparse label set shows only the classes that occur, which predictions can change.
        for key in ("label_set" if first.get("sparse") else "classes", "rule", "voxel_size"):
            if summary[key] != first[key]:
                raise DataError(
                    f"{label} and {first_label} differ in their {key.replace('_', ' ')}. "
                    "Score both with the same --labels, --rule and --voxels."
                )
        other_label, other = tests.setdefault(test_of(summary), (label, summary))
        if _truth(summary) != _truth(other):
            raise DataError(
                f"{label} and {other_label} were scored on different frames. Score both on the "
                "same, or name the two test sets, as with `evaluate --tag test=rural`."
            )
    return list(dict.fromkeys(name for _, summary in results for name in summary["classes"]))


def test_of(summary: Summary) -> str:
    return str(summary["tags"].get("test", "all"))


def _truth(summary: Summary) -> tuple[str, dict[str, int]]:
    """The digest knows frames by name, and the supports tell apart datasets that share names."""
    return summary["frames_digest"], {k: n for k, n in summary["support"].items() if n}


def as_runs(results: list[tuple[str, Summary]], classes: list[str], metric: str) -> list[Run]:
    runs: dict[tuple[object, ...], Run] = {}
    for label, summary in results:
        tags = summary["tags"]
        model = tags.get("model") or (summary.get("model") or {}).get("model", "model")
        # Any other tag that varies, such as a loss, makes a model of its own.
        variant = [
            f"{key}={value}"
            for key, value in sorted(tags.items())
            if key not in _AXES and any(other["tags"].get(key) != value for _, other in results)
        ]
        iou = [summary["iou"][name] if summary["support"].get(name) else None for name in classes]
        run = Run(
            label, " ".join([model, *variant]), str(tags.get("train", "all")), test_of(summary),
            _size(label, tags.get("size", "1")), str(tags.get("seed", "0")),
            np.array([summary[metric], *iou], float),
        )  # fmt: skip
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


def plain_tests(results: list[tuple[str, Summary]]) -> list[str]:
    """The test sets, without any that only pools others."""
    tests = {test_of(summary): summary for _, summary in results}

    def pools(whole: Summary) -> bool:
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
