"""The keys of a comparison. docs/comparing.md says what each means."""

from typing import Annotated, Literal, TypedDict

from lidartools.core.shapes import Length, OnePer
from lidartools.ops.summaries import Basis, ClassScores

Metric = Literal["miou", "miou_present", "accuracy", "mean_accuracy", "fwiou"]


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


class Robustness(TypedDict):
    model: str
    train: str
    min: float
    median: float
    max: float


class FittedLaw(TypedDict):
    size: float
    score: float
    exponent: float
    slope: float
    gain: float
    interval: Annotated[list[float], Length(2)] | None


class Trend(TypedDict):
    points: Annotated[list[OverSeeds], OnePer("sizes")]
    fit: FittedLaw | None
    verdict: str | None


class Curve(RunNames):
    sizes: list[float]
    seeds: Annotated[list[int], OnePer("sizes")]
    enough_runs: bool
    overall: Trend
    by_class: Annotated[dict[str, Trend], OnePer("classes")]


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
    models: list[str]
    trains: list[str]
    tests: list[str]
    cells: list[Cell]
    robustness: list[Robustness]
    curves: list[Curve]
