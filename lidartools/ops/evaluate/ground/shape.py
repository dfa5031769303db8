"""The keys of scores on the ground. docs/maps.md says what each means."""

from typing import Annotated, NotRequired, TypedDict

from lidartools.core.shapes import Length
from lidartools.ops.summaries import ClassScores

#: West, south, east and north, in the map's own coordinates.
Bounds = Annotated[list[float], Length(4)]


class TileScores(TypedDict):
    scene: str
    frame: str
    bounds: Bounds
    #: Its position in `tile_crs`.
    crs: int | None
    labelled_points: int
    accuracy: float | None
    fwiou: float | None
    miou_present: float | None
    iou: ClassScores


class WorstCell(TypedDict):
    scene: str
    frame: str
    centre: Annotated[list[float], Length(2)]
    points: int
    accuracy: float
    truth: str
    predicted: str | None


class ErrorMap(TypedDict):
    size: float
    crs: str | None
    bounds: Bounds
    rows: int
    columns: int
    filled_cells: int
    worst: list[WorstCell]
    #: Accuracy in whole percent, north first, in squares of `overview_cells` cells on a side.
    overview: list[list[int | None]]
    overview_cells: int


class GroundScores(TypedDict):
    tiles: NotRequired[list[TileScores]]
    tile_crs: NotRequired[list[str]]
    map: NotRequired[ErrorMap]
