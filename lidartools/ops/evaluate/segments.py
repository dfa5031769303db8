"""Scores that depend on instances: panoptic quality, and accuracy by instance size."""

import numpy as np

from lidartools.core.columns import PANOPTIC_ID
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, listed
from lidartools.core.rules import Rule
from lidartools.core.tally import FrameTally, one_count
from lidartools.kernels import labels
from lidartools.ops.evaluate.confusion import unmatched_points
from lidartools.ops.evaluate.scores import known_mean
from lidartools.ops.evaluate.shape import Panoptic
from lidartools.ops.summaries import ShownClasses, as_json

#: Matched IoUs are summed in fixed point, in units of this fraction.
_IOU_UNIT = 2**36
_CLASS_SHIFT = 51
_INSTANCE = 0xFFFFFFFF
#: The predicted segment of unmatched points, whose class is 0.
_UNMATCHED = 1


def _segment(classes: Array, raw: Array, instance: Array) -> Array:
    """One key of class, raw id and instance: road and lane marking are two segments of road."""
    ids = (raw.astype(np.int64) & 0x7FFFF) << 32 | np.maximum(instance, 0)
    return classes.astype(np.int64) << _CLASS_SHIFT | ids


def with_panoptic_truth(block: Block, classes: dict[int, int], things: Array) -> Block:
    """The block with the classes of nuScenes' panoptic files. `classes` has each raw id's."""
    if PANOPTIC_ID.name not in block:
        outside = things[block["label"]] & (block["instance"] <= 0)
        return {**block, "label": np.where(outside, 0, block["label"]).astype(np.uint16)}
    raw = block[PANOPTIC_ID.name]
    if unknown := set(np.flatnonzero(np.bincount(raw)).tolist()) - classes.keys():
        raise DataError(
            f"the panoptic files hold id {listed(sorted(unknown))}, which the label set lacks. "
            "Name the right one with --label-set."
        )
    table = np.array(
        [classes.get(raw_id, 0) for raw_id in range(int(raw.max(initial=0)) + 1)], "u2"
    )
    return {**block, "label": table[raw], "raw_label": raw}


class Pairs:
    """How many labelled points each true segment shares with each predicted one."""

    def __init__(self, with_instances: bool) -> None:
        self._with_instances = with_instances
        self._found: list[Array] = []

    def add(self, block: Block) -> None:
        truth = _segment(block["label"], block["raw_label"], block["instance"])
        predicted = block["prediction"].astype(np.int64) << _CLASS_SHIFT
        if "unmatched" in block:
            predicted[unmatched_points(block)] = _UNMATCHED
        if self._with_instances:
            raw = block.get("raw_prediction", block["prediction"])
            predicted = _segment(block["prediction"], raw, block["predicted_instance"])
        self._found.append(labels.count_pairs(truth, predicted, np.ones(len(truth), np.int64)))

    def _pairs(self) -> Array:
        pairs = labels.count_pairs(*np.concatenate(self._found).T.copy())
        return pairs[pairs[:, 0] >> _CLASS_SHIFT > 0]


class SizeCounter(Pairs):
    def __init__(self, edges: Array, side: int) -> None:
        super().__init__(with_instances=False)
        self._edges, self._side = edges, side

    def finish(self) -> FrameTally:
        """Sparse confusion matrices of the points of true instances, binned by their size."""
        pairs, side = self._pairs(), self._side
        truth, predicted, shared = pairs[pairs[:, 0] & _INSTANCE > 0].T
        _, owner, sizes = _sizes(truth, shared)
        bins = np.searchsorted(self._edges, sizes[owner], side="right") - 1
        cells = (bins * side + (truth >> _CLASS_SHIFT)) * side + (predicted >> _CLASS_SHIFT)
        tally = FrameTally(counts={"by_size": (cells, shared)})
        if (unmatched := predicted == _UNMATCHED).any():
            tally.counts["by_size_unmatched"] = (cells[unmatched], shared[unmatched])
        return tally


class PanopticCounter(Pairs):
    def __init__(self, rule: Rule, side: int, with_instances: bool) -> None:
        super().__init__(with_instances)
        self._rule, self._side = rule, side

    def finish(self) -> FrameTally:
        """Rows of TP, FP, FN and summed IoU, with a column per class."""
        pairs = self._pairs()
        truth, predicted, shared = pairs.T
        true_side, predicted_side = _sizes(truth, shared), _sizes(predicted, shared)
        union = true_side[2][true_side[1]] + predicted_side[2][predicted_side[1]] - shared
        classes = truth >> _CLASS_SHIFT
        matched = (classes == predicted >> _CLASS_SHIFT) & (2 * shared > union)

        sums = np.zeros((4, self._side), np.int64)
        np.add.at(sums[0], classes[matched], 1)
        for row, (keys, owner, sizes) in ((1, predicted_side), (2, true_side)):
            unmatched = sizes >= self._rule.min_segment
            unmatched[owner[matched]] = False
            np.add.at(sums[row], keys[unmatched] >> _CLASS_SHIFT, 1)
        overlaps = np.rint(shared[matched] / union[matched] * _IOU_UNIT).astype(np.int64)
        np.add.at(sums[3], classes[matched], overlaps)
        tally = FrameTally(sums={"panoptic": sums})
        if not self._with_instances:
            tally.counts["frames_without_instances"] = one_count(1)
        return tally


def _sizes(keys: Array, shared: Array) -> tuple[Array, Array, Array]:
    """The distinct segments, each pair's segment, and each segment's points."""
    distinct, owner = np.unique(keys, return_inverse=True)
    return distinct, owner, np.bincount(owner, shared).astype(np.int64)


def summarise_panoptic(sums: Array, iou: dict[str, float | None], shown: ShownClasses) -> Panoptic:
    """Both benchmarks average over all classes, an absent one counting as 0."""
    hits, false, missed, overlap = sums[:, shown.numbers]
    sq = overlap / _IOU_UNIT / np.maximum(hits, 1)
    rq = hits / np.maximum(hits + false / 2 + missed / 2, 0.5)
    pq = sq * rq
    things = np.array([entry.thing for entry in shown.classes], bool)
    semantic = np.array([value or 0.0 for value in iou.values()])
    occurs = hits + false + missed > 0
    return {
        "pq_dagger": as_json(known_mean(np.where(things, pq, semantic))),
        "pq": as_json(known_mean(pq)),
        "pq_things": as_json(known_mean(pq[things])),
        "pq_stuff": as_json(known_mean(pq[~things])),
        "class_pq": shown.by_name(np.where(occurs, pq, np.nan)),
        "sq": as_json(known_mean(sq)),
        "sq_things": as_json(known_mean(sq[things])),
        "sq_stuff": as_json(known_mean(sq[~things])),
        "class_sq": shown.by_name(np.where(occurs, sq, np.nan)),
        "rq": as_json(known_mean(rq)),
        "rq_things": as_json(known_mean(rq[things])),
        "rq_stuff": as_json(known_mean(rq[~things])),
        "class_rq": shown.by_name(np.where(occurs, rq, np.nan)),
        "matched": shown.by_name(hits),
        "false": shown.by_name(false),
        "missed": shown.by_name(missed),
    }
