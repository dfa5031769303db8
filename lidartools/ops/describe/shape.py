"""The keys of a description. docs/definitions.md says what each means."""

from typing import Annotated, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Among, Length, OnePer
from lidartools.ops.delivery.shape import DeliveryGround, OddTiles, TileGround
from lidartools.ops.sensor.shape import Profile
from lidartools.ops.summaries import Basis, ClassCounts, ClassScores, ClassShares, Heading


class Ranges(TypedDict):
    edges: list[float]
    points: Annotated[list[int], OnePer("edges")] | None
    cumulative_point_share: Annotated[list[float | None], OnePer("edges")] | None
    voxels: Annotated[list[int], OnePer("edges")]
    cumulative_voxel_share: Annotated[list[float | None], OnePer("edges")]


class Totals(TypedDict):
    frames: int
    points: int
    voxels: int
    all_points: int
    invalid_points: int
    withheld_points: NotRequired[int]
    unlabelled_points: int
    unlabelled_share: float | None
    class_points: ClassCounts
    class_shares: ClassShares | None
    descriptor: ClassShares | None
    instance_frames: int
    instances_per_frame: Annotated[dict[str, float], Among("classes")] | None
    range: Ranges | None


class Stretch(TypedDict):
    first: str
    last: str
    frames: int
    voxels: int
    descriptor: ClassShares | None


class SceneTotals(Totals):
    source: str
    split: str | None
    stretches: list[Stretch]
    scans: NotRequired[list[Profile]]
    ground: NotRequired[TileGround | None]


class OverallTotals(Totals):
    ground: NotRequired[DeliveryGround | None]


class Whereabouts(TypedDict):
    scene: str
    frame: str
    #: In a map's own coordinates, for a class that is rare in that frame.
    at: Annotated[list[float], Length(3)] | None


class Instances(TypedDict):
    count: int
    frames_by_count: list[int]
    median_points: float
    share_under_120: float
    size_edges: list[int]
    by_size: Annotated[list[int], OnePer("size_edges")]


class Coverage(TypedDict):
    points: int
    frames: int
    scenes: int
    objects: int | None
    thin: list[str]
    #: The frame in which the class fills the most voxels.
    most_in: NotRequired[Whereabouts | None]


class ClassWeights(TypedDict):
    rangenet: ClassScores
    randlanet: ClassScores
    inverse_sqrt: ClassScores


class Channels(TypedDict):
    order: list[str]
    mean: list[float | None]
    deviation: list[float | None]


class SceneSet(Heading, Basis):
    """The part of a description that `distance` reads."""

    voxel_size: float
    scenes: dict[str, SceneTotals]


class Description(SceneSet):
    kind: Literal["description"]
    total: OverallTotals
    odd_tiles: NotRequired[OddTiles | None]
    instances: Annotated[dict[str, Instances], Among("classes")]
    coverage: Annotated[dict[str, Coverage], OnePer("classes")]
    class_weights: ClassWeights | None
    channels: dict[str, Channels]
