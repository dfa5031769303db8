"""Calibration: whether a model is right as often as its probabilities say.

A point's confidence is the probability of its predicted class. Every float16 is a whole number of
2^-24, so the sums are exact, and the same in any grouping.
"""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.tally import Counts, FrameTally
from lidartools.ops.evaluate.model_tally import ModelTally
from lidartools.ops.evaluate.shape import Calibration, ErrorDetection, Reliability
from lidartools.ops.summaries import as_json, ratio

BINS = 10
_UNIT = 2**24
#: Points are ranked in this many steps of confidence, which is all that float16 has from 0.5 up.
_LEVELS = 2048
#: For each bin of each part: its points, those that are right, and their summed confidence.
_SUMS = 3


class CalibrationCounter:
    def __init__(self) -> None:
        self._counts: dict[str, Counts] = {}

    def add(self, block: Block) -> None:
        rows = _rows_with_probability(block)
        self._add("without_probability", np.array([np.count_nonzero(block["label"]) - len(rows)]))
        if not len(rows):
            return
        predicted = block["prediction"][rows].astype(np.int64)
        right = predicted == block["label"][rows]
        stated = block["probability"][rows, predicted - 1].astype(np.float64)
        confidence = (np.clip(np.nan_to_num(stated), 0, 1) * _UNIT).astype(np.int64)
        self._add("calibration_by_class", _sum_by_bin(predicted, confidence, right))
        if "range_bin" in block:
            ranges = block["range_bin"][rows].astype(np.int64)
            self._add("calibration_by_range", _sum_by_bin(ranges, confidence, right))
        self._add("confidence_levels", np.bincount(confidence * _LEVELS // _UNIT * 2 + right))

    def _add(self, name: str, sums: Array) -> None:
        flat = sums.reshape(-1).astype(np.int64)
        (keys,) = flat.nonzero()
        self._counts.setdefault(name, Counts()).add(keys, flat[keys])

    def finish(self) -> FrameTally:
        return FrameTally(counts={name: counts.totals() for name, counts in self._counts.items()})


def _rows_with_probability(block: Block) -> Array:
    """The labelled points that have a predicted class, and probabilities that are not all zero."""
    if "probability" not in block:
        return np.zeros(0, np.int64)
    (rows,) = np.nonzero((block["label"] > 0) & (block["prediction"] > 0))
    probability = block["probability"]
    has_any = probability[rows, block["prediction"][rows] - 1] != 0
    has_any[~has_any] = probability[rows[~has_any]].any(axis=1)
    return rows[has_any]


def _sum_by_bin(parts: Array, confidence: Array, right: Array) -> Array:
    """An array [part x bin, _SUMS]. A block's sums stay far below 2^53, so floats hold them."""
    cells = parts * BINS + np.minimum(confidence * BINS // _UNIT, BINS - 1)
    return np.column_stack([np.bincount(cells, weights) for weights in (None, right, confidence)])


def summarise_calibration(model: ModelTally) -> Calibration | None:
    """None for an other model that gave no probabilities."""
    side, edges = len(model.tally.header.label_set) + 1, model.settings["range_edges"]
    by_class = _as_array(model, "calibration_by_class", (side, BINS, _SUMS))
    by_range = _as_array(model, "calibration_by_range", (len(edges), BINS, _SUMS))
    if model.model and not by_class.any():
        return None
    calibration: Calibration = {
        **_reliability(by_class.sum(axis=0)),
        "without_probability": model.count("without_probability"),
        "by_class": {
            name: _reliability(by_class[number])
            for name, number in zip(model.shown.names, model.shown.numbers, strict=True)
        },
        "error_detection": _detection(*_as_array(model, "confidence_levels", (_LEVELS + 1, 2)).T),
    }
    every_point_has_a_range = np.array_equal(by_range.sum(axis=0), by_class.sum(axis=0))
    if every_point_has_a_range and by_range.any():
        calibration["by_range"] = [
            {"from": low, "to": high, **_reliability(sums)}
            for low, high, sums in zip(edges, [*edges[1:], None], by_range, strict=True)
        ]
    return calibration


def _as_array(model: ModelTally, name: str, shape: tuple[int, ...]) -> Array:
    keys, counts = model.counts(name)
    sums = np.zeros(shape, np.int64)
    sums.reshape(-1)[keys] = counts
    return sums


def _reliability(sums: Array) -> Reliability:
    points, right, confidence = sums[:, 0], sums[:, 1], sums[:, 2] / _UNIT
    means, accuracies = as_json(ratio(confidence, points)), as_json(ratio(right, points))
    return {
        "points": int(points.sum()),
        "ece": as_json(ratio(np.abs(confidence - right).sum(), points.sum())),
        "confidence": as_json(ratio(confidence.sum(), points.sum())),
        "accuracy": as_json(ratio(right.sum(), points.sum())),
        "bins": [
            {
                "from": number / BINS,
                "to": (number + 1) / BINS,
                "points": int(points[number]),
                "confidence": means[number],
                "accuracy": accuracies[number],
            }
            for number in range(BINS)
        ],
    }


def _detection(wrong: Array, right: Array) -> ErrorDetection:
    """From the points at each level of confidence, the lowest first. Ties share their rank."""
    occurring = wrong + right > 0
    wrong, right = wrong[occurring].astype(np.float64), right[occurring].astype(np.float64)
    found, flagged = np.cumsum(wrong), np.cumsum(wrong + right)
    pairs_in_order = (right * (found - wrong / 2)).sum()
    shares_of_points = np.linspace(0, wrong.sum() + right.sum(), 101)
    curve = np.interp(shares_of_points, np.append(0, flagged), np.append(0, found))
    return {
        "auroc": as_json(ratio(pairs_in_order, wrong.sum() * right.sum())),
        "average_precision": as_json(ratio((wrong * found / flagged).sum(), wrong.sum())),
        "errors_found": as_json(ratio(curve, wrong.sum()).round(6)),
    }
