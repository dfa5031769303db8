"""What one frame adds to the scores."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.columns import PANOPTIC_ID
from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.rules import RULES
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally
from lidartools.kernels import statistics
from lidartools.kernels.arrays import records
from lidartools.ops.evaluate import segments
from lidartools.ops.evaluate.border import border_points
from lidartools.ops.evaluate.confusion import ONE_BIN, Confusion, new_confusion
from lidartools.ops.evaluate.packed import WordsOf, count_packed
from lidartools.ops.grids import Cartesian
from lidartools.ops.withheld import hiding_withheld

BREAKDOWNS = ("range", "scene", "frame", "instance-size")
#: Confidences are summed in fixed point, in units of this fraction of a point.
WEIGHT_UNIT = 2**24
_SELECT = "Choose other frames with --split or --scenes."


@dataclass(frozen=True)
class Scoring:
    by: tuple[str, ...] = ()
    rule: str | None = None
    range_edges: Sequence[float] = (0, 10, 20, 30, 40, 50)
    size_edges: Sequence[float] = (0, 30, 120, 480, 1920)
    voxels: float | None = None
    border: bool = False
    panoptic: bool = False
    ci: bool = False
    block_frames: int = 200
    seed: int = 0
    tags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not set(self.by) <= set(BREAKDOWNS):
            raise UsageError(f"--by takes {', '.join(BREAKDOWNS)}")
        if self.rule not in (None, *RULES):
            raise UsageError(f"--rule is one of {', '.join(RULES)}")
        if self.voxels is not None and (self.border or self.panoptic or "instance-size" in self.by):
            raise UsageError(
                "--border, --panoptic and --by instance-size score points, not --voxels"
            )
        if self.block_frames < 1 or self.seed < 0:
            raise UsageError("--block-frames must be at least 1, and --seed at least 0")

    @classmethod
    def of(cls, against: bool, **options: Any) -> "Scoring":
        """From options that are None unless stated. One that would do nothing is refused."""
        stated = {name: value for name, value in options.items() if value is not None}
        scoring = cls(**stated)
        resampled = scoring.ci or against
        needs = {
            "range_edges": ("--by range", "range" in scoring.by),
            "size_edges": ("--by instance-size", "instance-size" in scoring.by),
            "block_frames": ("--ci or --against", resampled),
            "seed": ("--ci or --against", resampled),
        }
        for name, (other, is_given) in needs.items():
            if name in stated and not is_given:
                raise UsageError(f"--{name.replace('_', '-')} does nothing without {other}")
        return scoring


class Evaluate:
    kind = "scores"

    def __init__(
        self,
        source: Source,
        scoring: Scoring,
        against: bool = False,
        words_of: WordsOf = lambda content, column: None,
    ) -> None:
        self._words_of = words_of
        label_set = source.header.label_set
        self._scoring, self._side = scoring, len(label_set) + 1
        self._rule_name = scoring.rule or label_set.rule
        if scoring.panoptic:
            self._rule_name = RULES[self._rule_name].with_panoptic or self._rule_name
        self._rule = RULES[self._rule_name]
        self._things = np.array([False, *(entry.thing for entry in label_set.classes)])
        self._edges = np.array(limits.check_edges(tuple(scoring.range_edges)))
        self._size_edges = np.array(limits.check_edges(tuple(scoring.size_edges)))
        self._grid = None if scoring.voxels is None else Cartesian.of(scoring.voxels)
        self._ranged = "range" in scoring.by
        self._weighted = self._rule.weighted and not self._grid
        self._models = ["prediction", "other_prediction"] if against else ["prediction"]
        self._knows_model = "model" in source.header.layers
        self._segmented = scoring.panoptic or "instance-size" in scoring.by
        self._counts_alone = not (
            self._segmented or scoring.border or self._grid or self._weighted or against
        )
        self.settings: dict[str, Any] = {
            **asdict(scoring),
            "by": sorted(scoring.by),
            "rule": self._rule_name,
            "range_edges": self._edges.tolist(),
            "size_edges": self._size_edges.tolist(),
            "unit": WEIGHT_UNIT if self._weighted else 1,
            "against": against,
        }

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        columns, content = self._columns(frame), hiding_withheld(frame, content)
        if self._scoring.border:
            content.hold()
        bins = len(self._edges) if self._ranged else 1
        confusions = [new_confusion(bins, self._side) for _ in self._models]
        pairs = segments.Pairs(self._scoring.panoptic) if self._segmented else None
        if not self._count_packed(frame, content, confusions[0]):
            blocks: Iterable[Block] = content.blocks(columns)
            if self._grid:
                blocks = [self._by_voxel(frame, blocks, self._grid)]
            for block in blocks:
                if self._scoring.panoptic and self._rule.panoptic_truth:
                    classes = frame.scene.source.classes
                    block = segments.with_panoptic_truth(block, classes, self._things)
                self._count(frame, block, confusions)
                if pairs:
                    pairs.add(block)

        rows = [confusion.outcomes() for confusion in confusions]
        if self._rule.unpredicted == "refused" and any(row[3].any() for row in rows):
            raise DataError(
                f"{frame.key}: labelled points are predicted as ignored, which the "
                f"{self._rule_name} rule does not allow. --rule default counts them as missed."
            )
        tally = FrameTally(counts={"confusion": confusions[0].cells()})
        tally.rows = dict(zip(("outcomes", "other_outcomes"), rows, strict=False))
        if self._knows_model:
            tally.sums["seen"] = content.layer("model")["seen"].astype(np.int64)
        if pairs and "instance-size" in self._scoring.by:
            tally.counts["by_size"] = pairs.by_size(self._size_edges, self._side)
        if pairs and self._scoring.panoptic:
            tally.sums["panoptic"] = pairs.panoptic(self._rule, self._things)
        if self._scoring.border:
            tally.counts["border"] = self._at_borders(frame, content).cells()
        return tally

    def _columns(self, frame: Frame) -> set[str]:
        scoring = self._scoring
        frame.need("label", _SELECT)
        frame.need("prediction", "Give PREDICTIONS, or name the field with --prediction-field.")
        columns = {"label", *self._models}
        if self._ranged or self._grid or scoring.border:
            frame.need("xyz", "Scores by range, by voxel and at borders need the scans too.")
            columns |= {"xyz"} if self._ranged or self._grid else set()
        if self._segmented:
            frame.need("instance", "--panoptic and --by instance-size need them.")
            columns |= {"instance", "raw_label"}
        if scoring.panoptic:
            frame.need("predicted_instance", "--panoptic needs them.")
            columns |= frame.columns & {"predicted_instance", "raw_prediction", PANOPTIC_ID.name}
        if self._weighted:
            columns |= frame.columns & {"confidence"}
        return columns

    def _count_packed(self, frame: Frame, content: Content, confusion: Confusion) -> bool:
        bins_of = partial(self._range_bins, frame) if self._ranged else None
        return self._counts_alone and count_packed(self._words_of, content, bins_of, confusion)

    def _range_bins(self, frame: Frame, xyz: Array) -> Array:
        return self._bins(frame.scene.from_sensor(xyz))

    def _bins(self, from_sensor: Array) -> Array:
        bins = np.empty(len(from_sensor), np.uint8)
        statistics.range_bins(records(from_sensor), self._edges, bins)
        return bins

    def _count(self, frame: Frame, block: Block, confusions: list[Confusion]) -> None:
        bins = ONE_BIN
        if self._ranged and self._grid:
            bins = self._bins(block["from_sensor"])
        elif self._ranged:
            bins = self._range_bins(frame, block["xyz"])
        weights = _weights(frame, block) if self._weighted else None
        for confusion, model in zip(confusions, self._models, strict=True):
            confusion.add(block["label"], block[model], bins, weights)

    def _by_voxel(self, frame: Frame, blocks: Iterable[Block], grid: Cartesian) -> Block:
        """One row for each voxel: the majority of its truth, and of those points' predictions."""
        tables = {name: grid.table(frame) for name in ("label", *self._models)}
        for block in blocks:
            xyz = frame.scene.in_metres(block["xyz"])
            for name, table in tables.items():
                table.add(xyz, block[name] * (block["label"] > 0), numbered=False)
        cells = {name: table.finish()[0] for name, table in tables.items()}
        voxels = {name: layer["label"] for name, layer in cells.items()}
        if self._ranged:
            offset = frame.scene.from_sensor(np.zeros((1, 3)))
            voxels["from_sensor"] = (cells["label"]["index"] + 0.5) * grid.size + offset
        return voxels

    def _at_borders(self, frame: Frame, content: Content) -> Confusion:
        points = content.whole({"xyz", "label", "prediction"})
        border = border_points(frame, points)
        confusion = new_confusion(1, self._side)
        confusion.add(points["label"][border], points["prediction"][border], ONE_BIN, None)
        return confusion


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
