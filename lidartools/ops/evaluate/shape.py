"""The keys of scores. docs/scores.md says what each means."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Length, OnePer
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
    block_frames: int
    seed: int


class Intervals(Bootstrap):
    problem: str | None
    miou: Interval | None
    miou_present: Interval | None
    accuracy: Interval | None
    mean_accuracy: Interval | None
    fwiou: Interval | None
    iou: Annotated[dict[str, Interval | None], OnePer("classes")] | None


class Against(TypedDict):
    scored: NotRequired[str]
    other: Headline
    difference: Headline
    ci: Intervals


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


class Scores(Heading, Basis, MatrixScores):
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
    by_range: NotRequired[list[BinScores]]
    by_instance_size: NotRequired[list[BinScores]]
    by_scene: NotRequired[dict[str, SceneScores]]
    by_frame: NotRequired[list[FrameScores]]
    border: NotRequired[MatrixScores]
    panoptic: NotRequired[Panoptic]
    ci: NotRequired[Intervals]
    against: NotRequired[Against]
