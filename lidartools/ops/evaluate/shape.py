"""The keys of scores. docs/scores.md says what each means."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Among, Length, OnePer
from lidartools.ops.evaluate.ground.shape import GroundScores
from lidartools.ops.summaries import Basis, ClassCounts, ClassScores, Heading

Interval = Annotated[list[float | None], Length(2)]
#: With the ignored class first, on both axes.
Matrix = Annotated[list[Annotated[list[int], OnePer("classes", 1)]], OnePer("classes", 1)]


class Overall(TypedDict):
    miou: float | None
    miou_present: float | None
    accuracy: float | None
    mean_accuracy: float | None
    fwiou: float | None


class Headline(Overall):
    iou: ClassScores


class MatrixScores(Headline):
    confusion: Matrix
    precision: ClassScores
    recall: ClassScores
    f1: ClassScores
    support: ClassCounts
    classes_present: int
    labelled_points: int


class PartScores(MatrixScores):
    miou_shared: NotRequired[float | None]


BinEdges = TypedDict("BinEdges", {"from": float, "to": float | None})


class BinScores(PartScores, BinEdges):
    pass


class SceneScores(PartScores):
    frames: int


class FrameScores(TypedDict):
    scene: str
    frame: str
    labelled_points: int
    classes_present: int
    fwiou: NotRequired[float | None]
    miou_present: float | None
    miou: float | None
    accuracy: float | None


class Mistake(TypedDict):
    truth: str
    predicted: str | None
    points: int
    share_of_class: float
    share_of_errors: float


class Bootstrap(TypedDict):
    level: float
    blocks: int
    #: None for blocks of ground, which have the next two.
    block_frames: int | None
    block_size: NotRequired[float]
    alike_over: NotRequired[float | None]
    seed: int


class Intervals(Bootstrap):
    problem: str | None
    miou: Interval | None
    miou_present: Interval | None
    accuracy: Interval | None
    mean_accuracy: Interval | None
    fwiou: Interval | None
    iou: Annotated[dict[str, Interval | None], OnePer("classes")] | None


class Panoptic(TypedDict):
    pq_dagger: float | None
    pq: float | None
    pq_things: float | None
    pq_stuff: float | None
    class_pq: ClassScores
    sq: float | None
    sq_things: float | None
    sq_stuff: float | None
    class_sq: ClassScores
    rq: float | None
    rq_things: float | None
    rq_stuff: float | None
    class_rq: ClassScores
    matched: ClassCounts
    false: ClassCounts
    missed: ClassCounts


class ConfidenceBin(BinEdges):
    points: int
    confidence: float | None
    accuracy: float | None


class Reliability(TypedDict):
    points: int
    ece: float | None
    confidence: float | None
    accuracy: float | None
    bins: Annotated[list[ConfidenceBin], Length(10)]


class RangeReliability(Reliability, BinEdges):
    pass


class ErrorDetection(TypedDict):
    auroc: float | None
    average_precision: float | None
    #: The share of all errors that lie among the least confident 0%, 1%, ... 100% of points.
    errors_found: Annotated[list[float | None], Length(101)]


class Calibration(Reliability):
    without_probability: int
    by_class: Annotated[dict[str, Reliability], Among("classes")]
    by_range: NotRequired[list[RangeReliability]]
    error_detection: ErrorDetection


class Region(TypedDict):
    scene: str
    frame: str
    centre: Annotated[list[float], Length(3)]
    points: int
    truth: str
    predicted: str | None
    #: In metres, along x, y and z.
    extent: Annotated[list[float], Length(3)]
    #: How many of its points the other model gets right.
    other_right: NotRequired[int]


class RegionSearch(TypedDict):
    #: The edges of the cells that were used, in metres.
    cells: list[float]
    #: The words of the `view` command that reads the same frames and predictions.
    view: list[str]


class Breakdowns(TypedDict, total=False):
    """What options add for each model."""

    by_range: list[BinScores]
    by_instance_size: list[BinScores]
    by_scene: dict[str, SceneScores]
    by_frame: list[FrameScores]
    border: MatrixScores
    panoptic: Panoptic
    calibration: Calibration


class OtherScores(Headline, total=False):
    """Results of release 0.2.0 have the other model's headline alone."""

    confusion: Matrix
    precision: ClassScores
    recall: ClassScores
    f1: ClassScores
    support: ClassCounts
    classes_present: int
    labelled_points: int
    confusions: list[Mistake]


class Against(Breakdowns):
    #: What the first model and the other are called.
    names: NotRequired[Annotated[list[str], Length(2)]]
    scored: NotRequired[str]
    unmatched: NotRequired[int]
    other: OtherScores
    difference: Headline
    ci: Intervals


class Scores(Heading, Basis, MatrixScores, Breakdowns, GroundScores):
    kind: Literal["scores"]
    rule: str
    voxel_size: float | None
    tags: dict[str, Any]
    scored: str
    scenes: list[str]
    frames: int
    frames_digest: str
    left_out: list[str]
    missing: list[str]
    partial: bool
    model: dict[str, Any] | None
    frames_seen_in_training: int | None
    confusions: list[Mistake]
    unmatched: NotRequired[int]
    #: The points whose true label a model made, as `annotate` records it.
    model_labelled_points: NotRequired[int]
    by_region: NotRequired[list[Region]]
    region_search: NotRequired[RegionSearch]
    ci: NotRequired[Intervals]
    against: NotRequired[Against]
