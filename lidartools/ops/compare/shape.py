"""The keys of a comparison. docs/comparing.md says what each means."""

from typing import Annotated, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Length, OnePer
from lidartools.ops.summaries import Basis, ClassScores

Metric = Literal["miou", "miou_present", "accuracy", "mean_accuracy", "fwiou"]
Interval = Annotated[list[float], Length(2)]
#: Its upper end is null where no amount of data is sure to be enough.
OpenInterval = Annotated[list[float | None], Length(2)]


class RunNames(TypedDict):
    model: str
    train: str
    test: str


class OverSeeds(TypedDict):
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None


class Cell(RunNames, OverSeeds):
    size: float
    seeds: int
    iou: ClassScores
    frames: NotRequired[int | None]
    seen_in_training: NotRequired[bool]
    iou_sd: NotRequired[ClassScores]
    interval: NotRequired[Interval | None]
    iou_interval: NotRequired[Annotated[dict[str, Interval | None], OnePer("classes")]]


class PublishedRow(TypedDict):
    model: str
    test: str
    mean: float | None
    sd: float | None
    iou: ClassScores
    iou_sd: ClassScores
    #: Whether `mean` is over the same classes as the means that were scored here.
    same_classes: bool


class Robustness(TypedDict):
    model: str
    train: str
    min: float
    median: float
    max: float


class UnderCorruption(TypedDict):
    #: The score at each level, as a mean over seeds.
    levels: dict[str, float | None]
    #: These three are null unless the model was scored at every level that any model was.
    mean: float | None
    resilience_rate: float | None
    corruption_error: float | None


class Resilience(RunNames):
    clean: float | None
    by_corruption: dict[str, UnderCorruption]
    #: Robo3D's mRR and mCE, as shares.
    mean_resilience_rate: float | None
    mean_corruption_error: float | None


class FittedLaw(TypedDict):
    size: float
    score: float
    exponent: float
    slope: float
    gain: float
    interval: Interval | None


class Gain(TypedDict):
    gain: float
    interval: Interval | None


class MoreRuns(TypedDict):
    size: float
    frames: int | None
    runs: int


class Trend(TypedDict):
    points: Annotated[list[OverSeeds], OnePer("sizes")]
    fit: FittedLaw | None
    verdict: str | None
    more: NotRequired[Gain | None]


class Curve(RunNames):
    sizes: list[float]
    seeds: Annotated[list[int], OnePer("sizes")]
    enough_runs: bool
    overall: Trend
    by_class: Annotated[dict[str, Trend], OnePer("classes")]
    frames: NotRequired[Annotated[list[int], OnePer("sizes")] | None]
    runs_to_settle: NotRequired[list[MoreRuns] | None]
    reaches_target: NotRequired[bool | None]
    size_needed: NotRequired[float | None]
    size_needed_interval: NotRequired[OpenInterval | None]
    frames_needed: NotRequired[int | None]
    frames_needed_interval: NotRequired[OpenInterval | None]


class Comparison(Basis):
    kind: Literal["comparison"]
    label_set: str
    classes: list[str]
    rule: str
    voxel_size: float | None
    metric: Metric
    classes_in_mean: list[str] | None
    scored: str
    left_out: list[str]
    missing: list[str]
    results: int
    seen_in_training: list[str]
    #: The results whose truth a model made, wholly or in part.
    model_labelled: list[str]
    models: list[str]
    trains: list[str]
    tests: list[str]
    cells: list[Cell]
    robustness: list[Robustness]
    #: On each test set, the first is the baseline of the corruption errors.
    resilience: list[Resilience]
    curves: list[Curve]
    published: list[PublishedRow]
    target: float | None
    more: int | None
