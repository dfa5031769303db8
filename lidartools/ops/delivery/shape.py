"""The keys that maps add to a description and to a check. docs/definitions.md explains them."""

from typing import Annotated, TypedDict

from lidartools.core.shapes import Length

#: Least x, least y, greatest x and greatest y, in the map's own coordinates.
Bounds = Annotated[list[float], Length(4)]


class Void(TypedDict):
    area: float
    #: A place within it, in the map's own coordinates, at the usual height of the nearest frame.
    at: Annotated[list[float], Length(3)]
    scene: str
    frame: str


class Patch(TypedDict):
    bounds: Bounds
    points: int
    area: float
    density: float | None
    unclassified_share: float


class Ground(TypedDict):
    points: int
    area: float
    overlap_area: float
    density: float | None
    unclassified_share: float
    voids: int
    void_area: float
    smallest_void: float
    largest_voids: list[Void]
    by_return: list[int]
    first_return_density: float | None
    multiple_return_share: float | None


class TileGround(Ground):
    bounds: Bounds
    crs: str | None
    crs_name: str
    #: By frame, if the scene has several.
    patches: dict[str, Patch]


class CrsGroup(TypedDict):
    crs_name: str
    scenes: list[str]


class DeliveryGround(Ground):
    #: The commonest first. Scenes that state none are in no group.
    crs_groups: list[CrsGroup]


class OddTiles(TypedDict):
    """Names of scenes or, where a scene has several frames, scene/frame."""

    other_crs: list[str]
    no_crs: list[str]
    unclassified: list[str]
    sparse: list[str]
    empty: list[str]


class Overlap(TypedDict):
    #: One scene twice, if its frames overlap each other.
    scenes: Annotated[list[str], Length(2)]
    #: None for maps in degrees.
    area: float | None
