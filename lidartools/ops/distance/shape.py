"""The keys of distances. docs/definitions.md says what each means."""

from typing import Annotated, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Length, OnePer
from lidartools.ops.sensor.shape import INTENSITY_SHARES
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
    #: For each scene, each class's share of its voxels.
    descriptors: NotRequired[
        Annotated[list[Annotated[list[float], OnePer("classes")]], OnePer("scenes")]
    ]
    #: For each source, each class's share of its voxels.
    source_shares: NotRequired[dict[str, Annotated[dict[str, float], OnePer("classes")]]]


class Traits(TypedDict):
    frames: int
    beam_count: int | None
    lowest: float
    highest: float
    mount_height: float | None
    returns: int
    range_quartiles: Annotated[list[float], Length(3)]
    intensity_quantiles: Annotated[list[float], Length(len(INTENSITY_SHARES))] | None


class Pair(TypedDict):
    sources: Annotated[list[str], Length(2)]
    distance: float
    aspects: dict[str, float | None]
    differs: list[str]


class Naming(TypedDict):
    frames: dict[str, int]
    too_few: list[str]
    held_out: dict[str, str]
    accuracy: float | None
    chance: float | None
    confusion: dict[str, dict[str, int]]


class GeometryDistances(Basis):
    kind: Literal["geometry"]
    group: str | None
    scenes: list[str]
    scene_sources: Annotated[list[str], OnePer("scenes")]
    left_out: list[str]
    intensity_by: Literal["scale", "brightest"]
    distance: Matrix
    aspects: dict[str, Matrix]
    traits: Annotated[dict[str, Traits], OnePer("scenes")]
    source_traits: dict[str, Traits]
    between_sources: list[Pair]
    name_that_dataset: Naming | None
