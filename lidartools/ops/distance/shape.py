"""The keys of distances. docs/definitions.md says what each means."""

from typing import Annotated, Literal, TypedDict

from lidartools.core.shapes import Length, OnePer
from lidartools.ops.summaries import Basis, Color

Matrix = Annotated[list[Annotated[list[float | None], OnePer("scenes")]], OnePer("scenes")]


class Spread(TypedDict):
    pairs: int
    mean: float
    deviation: float
    min: float
    q1: float
    median: float
    q3: float
    max: float


class Noise(TypedDict):
    distance: Spread | None
    jensen_shannon: Spread | None


class NoiseFloor(Noise):
    scenes: dict[str, Noise]


class BetweenSources(TypedDict):
    sources: Annotated[list[str], Length(2)]
    distance: Spread | None
    dynamic_distance: Spread | None
    instance_distance: Spread | None
    jensen_shannon: Spread | None


class Extreme(TypedDict):
    largest_z: float
    in_scene: str
    points_there: int


class Distances(Basis):
    kind: Literal["distances"]
    label_set: str
    classes: list[str]
    dynamic_classes: list[str]
    colors: dict[str, Color]
    voxel_size: float
    group: str | None
    scenes: list[str]
    scene_sources: Annotated[list[str], OnePer("scenes")]
    left_out: list[str]
    standardised_over: int
    distance: Matrix
    dynamic_distance: Matrix
    instance_distance: Matrix
    jensen_shannon: Matrix
    between_sources: list[BetweenSources]
    noise_floor: NoiseFloor | None
    z_scores: Annotated[list[Annotated[list[float | None], OnePer("classes")]], OnePer("scenes")]
    class_points: Annotated[list[Annotated[list[int], OnePer("classes")]], OnePer("scenes")]
    class_extremes: Annotated[dict[str, Extreme], OnePer("classes")] | None
