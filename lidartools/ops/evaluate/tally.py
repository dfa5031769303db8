"""What one frame adds to the scores."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.rules import RULES
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally
from lidartools.kernels import labels, statistics
from lidartools.kernels.arrays import records
from lidartools.ops.evaluate import segments
from lidartools.ops.evaluate.border import border_points
from lidartools.ops.evaluate.scores import outcomes
from lidartools.ops.grids import Cartesian
from lidartools.ops.withheld import hiding_withheld

BREAKDOWNS = ("range", "scene", "frame", "instance-size")
#: Confidences are summed in fixed point, in units of this fraction of a point.
WEIGHT_UNIT = 2**24

#: Gives a column as the words of a .label file and the class of each id, where it has that form.
WordsOf = Callable[[Content, str], tuple[Array, Any] | None]
_ONE_BIN = np.zeros(0, np.uint8)
_WIDEST_FUSED = 64
_SELECT = "Choose other frames with --split or --scenes."


@dataclass(frozen=True)
class Scoring:
    by: tuple[str, ...] = ()
    rule: str | None = None
    range_edges: tuple[float, ...] = (0, 10, 20, 30, 40, 50)
    size_edges: tuple[float, ...] = (0, 30, 120, 480, 1920)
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
        self._rule = RULES[self._rule_name]
        self._things = np.array([False, *(entry.thing for entry in label_set.classes)])
        self._edges = np.array(limits.check_edges(scoring.range_edges))
        self._size_edges = np.array(limits.check_edges(scoring.size_edges))
        self._grid = None if scoring.voxels is None else Cartesian.of(scoring.voxels)
        self._ranged = "range" in scoring.by
        self._weighted = self._rule.weighted and not self._grid
        self._models = ("prediction", "other_prediction")[: 1 + against]
        self._knows_model = "model" in source.header.layers
        self._plain = not (scoring.panoptic or scoring.border or "instance-size" in scoring.by)
        simple = self._plain and not (self._grid or self._weighted or against)
        self._may_fuse = simple and self._side <= _WIDEST_FUSED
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
        matrices = np.zeros((len(self._models), bins, self._side, self._side), np.int64)
        pairs = None if self._plain else segments.Pairs(self._scoring.panoptic)
        blocks = () if self._count_packed(frame, content, matrices) else content.blocks(columns)
        for block in self._by_voxel(frame, blocks, self._grid) if self._grid else blocks:
            self._count(frame, block, matrices)
            if pairs and "instance" in block:
                pairs.add(block)

        rows = [outcomes(model[0] if bins == 1 else model.sum(axis=0)) for model in matrices]
        if self._rule.unpredicted == "refused" and any(row[3].any() for row in rows):
            raise DataError(
                f"{frame.key}: labelled points are predicted as ignored, which the "
                f"{self._rule_name} rule does not allow. --rule default counts them as missed."
            )
        tally = FrameTally(counts={"confusion": _sparse(matrices[0])})
        tally.rows = dict(zip(("outcomes", "other_outcomes"), rows, strict=False))
        if self._knows_model:
            tally.sums["seen"] = content.layer("model")["seen"].astype(np.int64)
        if pairs:
            self._add_extras(tally, frame, content, pairs)
        return tally

    def _columns(self, frame: Frame) -> set[str]:
        scoring = self._scoring
        frame.need("label", _SELECT)
        frame.need("prediction", "Give PREDICTIONS, or name the field with --prediction-field.")
        columns = {"label", *self._models}
        if self._ranged or self._grid or scoring.border:
            frame.need("xyz", "Scores by range, by voxel and at borders need the scans too.")
            columns |= {"xyz"} if self._ranged or self._grid else set()
        if scoring.panoptic or "instance-size" in scoring.by:
            frame.need("instance", "--panoptic and --by instance-size need them.")
            columns |= {"instance", "raw_label"}
        if scoring.panoptic:
            frame.need("predicted_instance", "--panoptic needs them.")
            columns |= frame.columns & {"predicted_instance", "raw_prediction"}
        return columns | frame.columns & {"confidence"} if self._weighted else columns

    def _count_packed(self, frame: Frame, content: Content, matrices: Array) -> bool:
        """Count .label files without decoding them first. False leaves it all to `_count`."""
        truth = self._words_of(content, "label") if self._may_fuse else None
        predicted = truth and self._words_of(content, "prediction")
        if not truth or not predicted or len(truth[0]) != len(predicted[0]):
            return False
        bins = _ONE_BIN
        if self._ranged:
            bins = self._bins(frame.scene.from_sensor(content.whole({"xyz"})["xyz"]))
            if len(bins) != len(truth[0]):
                return False
        return labels.count_packed(*truth, *predicted, bins, self._side, matrices.reshape(-1))

    def _bins(self, from_sensor: Array) -> Array:
        bins = np.empty(len(from_sensor), np.uint8)
        statistics.range_bins(records(from_sensor), self._edges, bins)
        return bins

    def _count(self, frame: Frame, block: Block, matrices: Array) -> None:
        truth, bins = block["label"], _ONE_BIN
        if self._ranged:
            bins = self._bins(
                block["from_sensor"] if self._grid else frame.scene.from_sensor(block["xyz"])
            )
        for matrix, model in zip(matrices, self._models, strict=True):
            if not self._weighted:
                labels.count_confusion(truth, block[model], bins, self._side, matrix.reshape(-1))
                continue
            cells: Any = bins if self._ranged else 0, truth, block[model]
            np.add.at(matrix, cells, _weights(frame, block))

    def _by_voxel(self, frame: Frame, blocks: Any, grid: Cartesian) -> list[Block]:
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
        return [voxels]

    def _add_extras(
        self, tally: FrameTally, frame: Frame, content: Content, pairs: segments.Pairs
    ) -> None:
        if "instance-size" in self._scoring.by:
            tally.counts["by_size"] = pairs.by_size(self._size_edges, self._side)
        if self._scoring.panoptic:
            tally.sums["panoptic"] = pairs.panoptic(self._rule, self._things)
        if self._scoring.border:
            points = content.whole({"xyz", "label", "prediction"})
            border = border_points(frame, points)
            matrix = np.zeros(self._side**2, np.int64)
            truth, predicted = points["label"][border], points["prediction"][border]
            labels.count_confusion(truth, predicted, _ONE_BIN, self._side, matrix)
            tally.counts["border"] = _sparse(matrix)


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


def _sparse(matrices: Array) -> tuple[Array, Array]:
    flat = matrices.reshape(-1)
    (cells,) = flat.nonzero()
    return cells, flat[cells]
