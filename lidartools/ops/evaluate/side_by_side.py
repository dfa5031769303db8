"""Means that stand side by side are over one list of classes.

A benchmark's own mean may skip a class that is in neither truth nor predictions. A few stray points
then add an IoU of 0 to one model's mean and not to another's, which outweighs any real difference.
"""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from lidartools.core.rules import Rule

#: The scores that are means over classes, and the score of a class that each is a mean of.
MEANS = {"miou": "iou", "miou_present": "iou", "mean_accuracy": "recall"}
Scored = Mapping[str, Any]


def over_all_classes(metric: str, rule: Rule, sparse: bool) -> bool:
    """Whether the benchmark's own mean already has one list, whatever the predictions are.

    Of a sparse label set, a result has only the classes that occur, so the list is never fixed.
    """
    counts_absent = {"miou": rule.absent is not None, "mean_accuracy": rule.recall_of_all}
    return counts_absent.get(metric, False) and not sparse


def true_points(scores: Scored, classes: list[str]) -> dict[str, int]:
    """The points of each class that the truth holds. Under some rules, support is fewer."""
    totals = zip(classes, map(sum, scores["confusion"][1:]), strict=True)
    return {name: points for name, points in totals if points}


def held_by_all(truths: Iterable[Iterable[str]]) -> list[str]:
    """The classes that each truth holds, leaving out truths with no labelled point."""
    first, *others = [names for names in map(list, truths) if names] or [[]]
    shared = set(first).intersection(*others)
    return [name for name in first if name in shared]


def mean_over(scores: Scored, classes: list[str], metric: str = "miou") -> float | None:
    """A mean over classes that the truth holds. One that a rule dropped whole counts as 0."""
    if not classes or not scores["labelled_points"]:
        return None
    return fmean(scores[MEANS[metric]][name] or 0.0 for name in classes)


def shared_by_parts(parts: Iterable[Scored]) -> list[str]:
    """The classes that have support in every part of a breakdown."""
    return held_by_all([name for name, n in part["support"].items() if n] for part in parts)
