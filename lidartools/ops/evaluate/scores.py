"""From a confusion matrix to scores, under a benchmark's rule."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.rules import Rule
from lidartools.ops.evaluate.shape import Headline, MatrixScores, Mistake
from lidartools.ops.evaluate.side_by_side import MEANS, over_all_classes
from lidartools.ops.summaries import ShownClasses, as_json, ratio

_CONFUSIONS = 10


def outcomes(confusion: Array, unmatched: Array | int = 0) -> Array:
    """Rows of TP, FP, FN and, among the FN, points predicted as ignored; a column per class.

    `unmatched` counts the points of column 0 for which no prediction was found. They were not
    predicted as ignored, and so are missed under every rule.
    """
    scored = confusion[1:]
    hits = confusion.diagonal()[1:]
    false, missed = scored.sum(axis=0)[1:] - hits, scored.sum(axis=1) - hits
    return np.array([hits, false, missed, scored[:, 0] - unmatched])


def measure(counts: Array, rule: Rule) -> dict[str, Array]:
    """Every score of `outcomes` [..., 4, K], with NaN where one is undefined."""
    hits, false, missed, unpredicted = np.moveaxis(counts, -2, 0)
    if rule.unpredicted == "dropped":
        missed, unpredicted = missed - unpredicted, np.zeros_like(unpredicted)
    support, union = hits + missed, hits + missed + false
    iou = ratio(hits, union.astype(np.float32).astype(np.float64) if rule.float32_union else union)
    recall = ratio(hits, support)
    points = support.sum(axis=-1)
    in_mean = iou if rule.absent is None else np.where(union > 0, iou, rule.absent)
    counted = points - unpredicted.sum(axis=-1) if rule.accuracy_of_predicted else points
    accuracy = np.nan_to_num(ratio(hits.sum(axis=-1), counted))
    mean_recall = known_mean(np.nan_to_num(recall) if rule.recall_of_all else recall)
    return {
        "iou": iou,
        "precision": ratio(hits, hits + false),
        "recall": recall,
        "f1": ratio(2 * hits, hits + union),
        "support": support,
        "miou": np.where(points > 0, known_mean(in_mean), np.nan),
        "miou_present": known_mean(np.where(support > 0, iou, np.nan)),
        "accuracy": np.where(points > 0, accuracy, np.nan),
        "mean_accuracy": np.where(points > 0, mean_recall, np.nan),
        "fwiou": ratio(np.nansum(support * iou, axis=-1), points),
    }


def known_mean(values: Array) -> Array:
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def on_one_list(
    scores: dict[str, Array], held: Array, rule: Rule, sparse: bool
) -> dict[str, Array]:
    """With means that can stand beside another model's. `held` marks the truth's classes."""
    return scores | {
        metric: known_mean(np.nan_to_num(scores[per_class][..., held]))
        for metric, per_class in MEANS.items()
        if not over_all_classes(metric, rule, sparse)
    }


def headline(scores: dict[str, Array], shown: ShownClasses) -> Headline:
    return {
        "iou": shown.by_name(scores["iou"]),
        "miou": as_json(scores["miou"]),
        "miou_present": as_json(scores["miou_present"]),
        "accuracy": as_json(scores["accuracy"]),
        "mean_accuracy": as_json(scores["mean_accuracy"]),
        "fwiou": as_json(scores["fwiou"]),
    }


def score(
    confusion: Array, rule: Rule, shown: ShownClasses, unit: int = 1, unmatched: Array | int = 0
) -> MatrixScores:
    """The scores of a matrix over the shown classes, whose entries are in 1 / `unit` points."""
    scores = measure(outcomes(confusion, unmatched) // unit, rule)
    return {
        "confusion": [(row // unit).tolist() for row in confusion],
        **headline(scores, shown),
        "precision": shown.by_name(scores["precision"]),
        "recall": shown.by_name(scores["recall"]),
        "f1": shown.by_name(scores["f1"]),
        "support": shown.by_name(scores["support"]),
        "classes_present": int(np.count_nonzero(scores["support"])),
        "labelled_points": int(scores["support"].sum()),
    }


def commonest_confusions(confusion: Array, names: list[str]) -> list[Mistake]:
    errors = confusion.copy()
    np.fill_diagonal(errors, 0)
    errors[0] = 0
    (cells,) = errors.reshape(-1).nonzero()
    largest = cells[np.argsort(-errors.reshape(-1)[cells], kind="stable")[:_CONFUSIONS]]
    return [
        {
            "truth": names[truth - 1],
            "predicted": names[predicted - 1] if predicted else None,
            "points": int(errors[truth, predicted]),
            "share_of_class": float(errors[truth, predicted] / confusion[truth].sum()),
            "share_of_errors": float(errors[truth, predicted] / errors.sum()),
        }
        for truth, predicted in zip(*np.divmod(largest, len(errors)), strict=True)
    ]
