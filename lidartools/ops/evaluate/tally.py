"""What one frame adds to the scores: its blocks go past a few counters for each model."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from lidartools.core.columns import PANOPTIC_ID, PREDICTED
from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.rules import RULES
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally
from lidartools.kernels import statistics
from lidartools.kernels.arrays import records
from lidartools.ops.evaluate import segments
from lidartools.ops.evaluate.border import count_at_borders
from lidartools.ops.evaluate.calibration import CalibrationCounter
from lidartools.ops.evaluate.confusion import ConfusionCounter
from lidartools.ops.evaluate.ground.tally import GroundCounter, is_placed
from lidartools.ops.evaluate.model_labels import count_model_labels
from lidartools.ops.evaluate.model_tally import FIRST, OTHER
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.evaluate.packed import WordsOf, count_packed
from lidartools.ops.evaluate.regions.search import RegionSearch
from lidartools.ops.grids import Cartesian
from lidartools.ops.withheld import hiding_withheld

#: Confidences are summed in fixed point, in units of this fraction of a point.
WEIGHT_UNIT = 2**24
_SELECT = "Choose other frames with --split or --scenes."


class Counter(Protocol):
    """Counts one thing of one model in one frame."""

    def add(self, block: Block) -> None:
        """The block has the model's columns by their plain names, and any `range_bin`, `weight`."""

    def finish(self) -> FrameTally: ...


class Evaluate:
    kind = "scores"

    def __init__(
        self,
        source: Source,
        scoring: Scoring,
        against: bool = False,
        words_of: WordsOf = lambda content, column: None,
    ) -> None:
        label_set = source.header.label_set
        self._words_of, self._scoring, self._side = words_of, scoring, len(label_set) + 1
        self._rule_name = scoring.rule or label_set.rule
        if scoring.panoptic:
            self._rule_name = RULES[self._rule_name].with_panoptic or self._rule_name
        self._rule = RULES[self._rule_name]
        self._things = np.array([False, *(entry.thing for entry in label_set.classes)])
        self._grid = None if scoring.voxels is None else Cartesian.of(scoring.voxels)
        self._weighted = self._rule.weighted and not self._grid
        self._models = [FIRST, OTHER] if against else [FIRST]
        self._knows_model = "model" in source.header.layers
        self._regions = RegionSearch(scoring, against) if "region" in scoring.by else None
        self.settings = scoring.as_settings() | {
            "rule": self._rule_name,
            "unit": WEIGHT_UNIT if self._weighted else 1,
            "against": against,
        }
        self._edges = np.array(self.settings["range_edges"])

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        self._check_columns(frame)
        content = hiding_withheld(frame, content)
        has_origins = LABEL_ORIGIN.name in frame.columns
        if self._scoring.border or self._regions or has_origins:
            content.hold()
        tally = self._count(frame, content)
        if has_origins:
            tally.include(count_model_labels(content))
        self._refuse_unpredicted(frame, tally)
        if self._knows_model:
            tally.sums["seen"] = content.layer("model")["seen"].astype(np.int64)
        if self._scoring.border:
            tally.include(count_at_borders(frame, content, self._models, self._side))
        if self._regions:
            tally.include(self._regions.tally(frame, content))
        return tally

    def _count(self, frame: Frame, content: Content) -> FrameTally:
        counters = {model: self._counters(frame, model) for model in self._models}
        if not self._count_packed(frame, content, counters[FIRST]):
            for block in self._blocks(frame, content):
                for model in self._models:
                    for counter in counters[model]:
                        counter.add(block if model == FIRST else _as_first(block))
        tally = FrameTally()
        for model in self._models:
            for counter in counters[model]:
                tally.include(counter.finish(), model)
        return tally

    def _counters(self, frame: Frame, model: str) -> list[Counter]:
        scoring, side = self._scoring, self._side
        bins = len(self._edges) if "range" in scoring.by else 1
        counters: list[Counter] = [ConfusionCounter(bins, side)]
        if "instance-size" in scoring.by:
            counters.append(segments.SizeCounter(np.array(self.settings["size_edges"]), side))
        if scoring.panoptic:
            with_instances = f"{model}predicted_instance" in frame.columns
            counters.append(segments.PanopticCounter(self._rule, side, with_instances))
        if scoring.calibration:
            counters.append(CalibrationCounter())
        if is_placed(frame, scoring):
            counters.append(GroundCounter(frame, scoring, with_map=model == FIRST))
        return counters

    def _check_columns(self, frame: Frame) -> None:
        scoring = self._scoring
        frame.need("label", _SELECT)
        frame.need("prediction", "Give PREDICTIONS, or name the field with --prediction-field.")
        if {"range", "region"} & set(scoring.by) or self._grid or scoring.border:
            frame.need("xyz", "Scores by range, region, voxel and at borders need the scans too.")
        if scoring.panoptic or "instance-size" in scoring.by:
            frame.need("instance", "--panoptic and --by instance-size need them.")
        if scoring.panoptic:
            frame.need("predicted_instance", "--panoptic needs them.")
        if scoring.calibration and "probability" not in frame.columns:
            raise DataError(
                f"{frame.key} has predicted classes but no probabilities, which --calibration "
                "needs. Give logits or probabilities [N, K] as PREDICTIONS, or run "
                "`lidartools predict --probabilities`."
            )

    def _columns(self, frame: Frame) -> set[str]:
        """What the counters read."""
        scoring, columns, of_each_model = self._scoring, {"label"}, {"prediction", "unmatched"}
        if self._grid or self._is_ranged(frame) or is_placed(frame, scoring):
            columns.add("xyz")
        if scoring.panoptic or "instance-size" in scoring.by:
            columns |= {"instance", "raw_label"}
        if scoring.panoptic:
            columns |= frame.columns & {PANOPTIC_ID.name}
            of_each_model |= {"predicted_instance", "raw_prediction"}
        if scoring.calibration:
            of_each_model.add("probability")
        if self._weighted:
            columns |= frame.columns & {"confidence"}
        predicted = {model + column for model in self._models for column in of_each_model}
        return columns | (frame.columns & predicted)

    def _is_ranged(self, frame: Frame) -> bool:
        """Calibration is by range wherever the frame has ranges, and --by range insists on them."""
        has_ranges = "xyz" in frame.columns and (frame.scene.scan or frame.scene.origin is not None)
        return "range" in self._scoring.by or (self._scoring.calibration and has_ranges)

    def _count_packed(self, frame: Frame, content: Content, counters: list[Counter]) -> bool:
        """Whether one model's confusion is all there is to count, and the shortcut counted it."""
        counter, *more = counters
        if more or len(self._models) > 1 or self._grid or self._weighted:
            return False
        if "unmatched" in frame.columns:
            return False
        assert isinstance(counter, ConfusionCounter)
        bins_of = partial(self._range_bins, frame) if self._is_ranged(frame) else None
        return count_packed(self._words_of, content, bins_of, counter.confusion)

    def _blocks(self, frame: Frame, content: Content) -> Iterator[Block]:
        """What is scored: the frame's points or voxels, with their range bins and weights."""
        blocks = content.blocks(self._columns(frame))
        if self._grid:
            yield self._by_voxel(frame, blocks, self._grid)
            return
        for block in blocks:
            if self._scoring.panoptic and self._rule.panoptic_truth:
                classes = frame.scene.source.classes
                block = segments.with_panoptic_truth(block, classes, self._things)
            if self._is_ranged(frame):
                block = {**block, "range_bin": self._range_bins(frame, block["xyz"])}
            if self._weighted:
                block = {**block, "weight": _weights(frame, block)}
            yield block

    def _range_bins(self, frame: Frame, xyz: Array) -> Array:
        return self._bins(frame.scene.from_sensor(xyz))

    def _bins(self, from_sensor: Array) -> Array:
        bins = np.empty(len(from_sensor), np.uint8)
        statistics.range_bins(records(from_sensor), self._edges, bins)
        return bins

    def _by_voxel(self, frame: Frame, blocks: Iterable[Block], grid: Cartesian) -> Block:
        """One row for each voxel: the majority of its truth, and of those points' predictions."""
        predicted = {model + n for model in self._models for n in ("prediction", "unmatched")}
        names = ["label", *(predicted & frame.columns)]
        tables = {name: grid.table(frame) for name in names}
        for block in blocks:
            xyz = frame.scene.in_metres(block["xyz"])
            for name, table in tables.items():
                classes = block[name].astype(np.uint16, copy=False) * (block["label"] > 0)
                table.add(xyz, classes, numbered=False)
        cells = {name: table.finish()[0] for name, table in tables.items()}
        voxels = {name: layer["label"] for name, layer in cells.items()}
        if self._is_ranged(frame):
            offset = frame.scene.from_sensor(np.zeros((1, 3)))
            voxels["range_bin"] = self._bins((cells["label"]["index"] + 0.5) * grid.size + offset)
        return voxels

    def _refuse_unpredicted(self, frame: Frame, tally: FrameTally) -> None:
        if self._rule.unpredicted != "refused":
            return
        if any(tally.rows[f"{model}outcomes"][3].any() for model in self._models):
            raise DataError(
                f"{frame.key}: labelled points are predicted as ignored, which the "
                f"{self._rule_name} rule does not allow. --rule default counts them as missed."
            )


def _as_first(block: Block) -> Block:
    """The block with the other model's columns in place of the first's."""
    shared = {name: values for name, values in block.items() if name not in PREDICTED}
    return shared | {name: block[OTHER + name] for name in PREDICTED if OTHER + name in block}


def _weights(frame: Frame, block: Block) -> Array:
    confidence = block.get("confidence", np.ones(1))
    usable = np.isfinite(confidence) & (confidence >= 0)
    if (~usable & (block["label"] > 0)).any():
        raise DataError(
            f"{frame.key}: labelled points have a negative or non-finite confidence, which this "
            "rule weighs them by. --rule default counts each point once."
        )
    weights: Array = np.rint(np.where(usable, confidence, 0) * np.float64(WEIGHT_UNIT))
    return weights.astype(np.int64)
