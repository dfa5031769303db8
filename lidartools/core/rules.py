"""How each benchmark turns a confusion matrix into its headline scores."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Rule:
    #: The IoU that a class in neither truth nor predictions brings to the mean; None skips it.
    absent: float | None = None
    #: What becomes of a labelled point that is predicted as ignored.
    unpredicted: Literal["missed", "dropped", "refused"] = "missed"
    #: Whether accuracy's denominator leaves those points out.
    accuracy_of_predicted: bool = False
    #: Whether the mean class accuracy counts classes that the truth lacks, as 0.
    recall_of_all: bool = False
    float32_union: bool = False
    #: Whether a point counts by the confidence of its label.
    weighted: bool = False
    #: Unmatched panoptic segments with fewer points are neither missed nor false.
    min_segment: int = 50
    #: Whether the truth is that of panoptic files, which ignore things outside every object.
    panoptic_truth: bool = False
    #: The rule that takes this one's place when panoptic scores are asked for.
    with_panoptic: str = ""


RULES = {
    "default": Rule(),
    "semantickitti": Rule(absent=0.0, accuracy_of_predicted=True),
    "bonnetal": Rule(absent=0.0, unpredicted="dropped"),
    "nuscenes": Rule(unpredicted="refused", float32_union=True, with_panoptic="nuscenes-panoptic"),
    "nuscenes-panoptic": Rule(absent=0.0, min_segment=15, panoptic_truth=True),
    "semantic3d": Rule(absent=0.0),
    "kitti360": Rule(weighted=True),
    "scannet": Rule(),
    "waymo": Rule(absent=1.0),
    "pointcept": Rule(absent=0.0, recall_of_all=True),
    "mmdetection3d": Rule(unpredicted="refused"),
    "open3d-ml": Rule(unpredicted="refused"),
    "torchmetrics": Rule(),
}
