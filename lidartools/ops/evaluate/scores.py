"""From a confusion matrix to scores, under a benchmark's rule."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.rules import Rule
from lidartools.core.tally import Summary
from lidartools.ops.summaries import ShownClasses, as_json, ratio

PER_CLASS = ("iou", "precision", "recall", "f1")
OVERALL = ("miou", "miou_present", "accuracy", "mean_accuracy", "fwiou")


def outcomes(confusion: Array) -> Array:
    """Rows of TP, FP, FN and, among the FN, points predicted as ignored; a column per class."""
    scored = confusion[1:]
    hits = confusion.diagonal()[1:]
    return np.array([hits, scored.sum(axis=0)[1:] - hits, scored.sum(axis=1) - hits, scored[:, 0]])


def measure(counts: Array, rule: Rule) -> dict[str, Array]:
    """Every score of `outcomes` [..., 4, K], with NaN where one is undefined."""
    hits, false, missed, unpredicted = np.moveaxis(counts, -2, 0)
    if rule.unpredicted == "dropped":
        missed, unpredicted = missed - unpredicted, 0 * unpredicted
    support, union = hits + missed, hits + missed + false
    iou = ratio(hits, union.astype(np.float32).astype(np.float64) if rule.float32_union else union)
    recall = ratio(hits, support)
    points = support.sum(axis=-1)
    anything = np.where(points > 0, 1, np.nan)
    in_mean = iou if rule.absent is None else np.where(union > 0, iou, rule.absent)
    counted = points - unpredicted.sum(axis=-1) if rule.accuracy_of_predicted else points
    return {
        "iou": iou,
        "precision": ratio(hits, hits + false),
        "recall": recall,
        "f1": ratio(2 * hits, hits + union),
        "support": support,
        "miou": anything * known_mean(in_mean),
        "miou_present": known_mean(np.where(support > 0, iou, np.nan)),
        "accuracy": anything * np.nan_to_num(ratio(hits.sum(axis=-1), counted)),
        "mean_accuracy": anything
        * known_mean(np.nan_to_num(recall) if rule.recall_of_all else recall),
        "fwiou": ratio(np.nansum(support * iou, axis=-1), points),
    }


def known_mean(values: Array) -> Array:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def score(confusion: Array, rule: Rule, shown: ShownClasses, unit: int = 1) -> Summary:
    """The scores of a matrix over the shown classes, whose entries are in 1 / `unit` points."""
    scores = measure(outcomes(confusion) // unit, rule)
    return {
        "confusion": (confusion // unit).tolist(),
        **{name: shown.by_name(scores[name]) for name in (*PER_CLASS, "support")},
        **{name: as_json(scores[name]) for name in OVERALL},
        "classes_present": int(np.count_nonzero(scores["support"])),
        "labelled_points": int(scores["support"].sum()),
    }
