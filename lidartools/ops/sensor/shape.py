"""The keys of a measured sensor. docs/definitions.md says what each means."""

from typing import Annotated, TypedDict

from lidartools.core.shapes import Length, OnePer

RANGE_EDGES = (0, 5, 10, 20, 30, 50, 80)
INTENSITY_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Layout(TypedDict):
    fixed_beams: bool | None
    beam_count: int | None
    beams: list[float] | None
    fov_up: float | None
    fov_down: float | None
    fov_horizontal: float | None
    columns: int | None
    dropouts: float | None


class Profile(TypedDict):
    returns: int
    lowest: float
    highest: float
    mount_height: float | None
    range_quartiles: Annotated[list[float], Length(3)]
    returns_by_range: Annotated[list[int], Length(len(RANGE_EDGES))]
    intensity_quantiles: Annotated[list[float], Length(len(INTENSITY_SHARES))] | None


class Intensity(TypedDict):
    scale: float | None
    shares: list[float]
    quantiles: Annotated[list[float], OnePer("shares")]


class Density(TypedDict):
    edges: Annotated[list[float], Length(len(RANGE_EDGES))]
    returns: Annotated[list[float], OnePer("edges")]
    per_square_metre: Annotated[list[float | None], OnePer("edges")]


class MeasuredSensor(Layout):
    mixed: bool
    mount_height: float | None
    frames_measured: int
    returns: int | None
    intensity: Intensity | None
    density: Density | None
