"""What a GIS opens: a north-up image on the ground, and rectangles with values."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lidartools.core.content import Array
from lidartools.core.footprints import Footprint


@dataclass(frozen=True)
class Raster:
    """Only the cells that hold something are kept, as a survey may be a thin line."""

    shape: tuple[int, int]
    #: Of each such cell, with north in row 0.
    rows: Array
    columns: Array
    #: Their values, by the name of the band. NaN is no value.
    bands: dict[str, Array]
    #: The north-west corner, and a cell's edge, in metres.
    corner: tuple[float, float]
    size: float
    #: Metres per unit of the CRS, in x and y.
    units: tuple[float, float]
    crs: str | None
    #: The name of each id, for the bands in `class_bands`.
    classes: dict[int, str] = field(default_factory=dict)
    class_bands: tuple[str, ...] = ()


class Feature(NamedTuple):
    footprint: Footprint
    #: Numbers, text or None, under the same names in every feature.
    values: dict[str, Any]
