"""What the forest sees of a cloud: local shape at several scales, heights, and its channels.

The cloud is thinned to cells, and again to cells of twice the size, and so on. Each level's
shapes are worked out for its own few points, and handed down to the finest cells.

`choose` settles the features for some frames, and `describe` works them out for one cloud.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.shapes import misfit
from lidartools.kernels.forest import sum_in_block
from lidartools.kernels.forest_cells import describe_heights
from lidartools.kernels.forest_shapes import SHAPES, describe_shapes
from lidartools.learn import channels
from lidartools.learn.forest import terrain
from lidartools.learn.forest.cells import Described, Grid, Part, as_bytes
from lidartools.learn.model import SPACINGS, ModelInput, Overview

#: The finest cells, in metres. All points of one get the same features.
CELL = 0.1
#: In a scan, the cell size of each level in metres. A shape is that of 3 x 3 x 3 cells.
_SCAN_LEVELS = (CELL, 0.2, 0.4, 0.8, 1.6, 3.2)
#: And the widths of the upright columns in which heights are measured.
_SCAN_COLUMNS = (0.25, 1.0, 3.0)
#: In a map, the same in multiples of its spacing.
_MAP_LEVELS, _MAP_COLUMNS = (1, 2, 4, 8, 16, 32), (2, 4, 16)
_HEIGHTS = ("above_lowest", "below_highest", "column_height", "above_ground", "below_skyline")
#: The values whose range depends on the sensor, and may be a small part of their scale.
_STRETCHED = ("intensity", "brightness", "redness", "greenness", "nir", "ndvi")


class _Settings(TypedDict):
    """Forests of scans alone, as all were up to release 0.2.0, have just the names."""

    features: list[str]
    columns: NotRequired[list[str]]
    spacing: NotRequired[float | None]
    stretches: NotRequired[dict[str, list[float]]]


@dataclass(frozen=True)
class Features:
    """Which features a forest has."""

    #: The columns that they are made from.
    columns: tuple[str, ...] = ("xyz", "intensity")
    #: Between a map's points, in metres. None for the fixed scales of scans.
    spacing: float | None = None
    #: The median and the spread of some values, which are stretched to fill their bytes.
    stretches: dict[str, list[float]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return names_of(self, describe)

    def settings(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            "features": self.names,
            "columns": list(self.columns),
            "spacing": self.spacing,
            "stretches": self.stretches,
        }

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Features":
        if not misfit(settings, _Settings):
            columns = tuple(settings.get("columns", cls.columns))
            found = cls(columns, settings.get("spacing"), settings.get("stretches", {}))
            sound = all(len(pair) == 2 and pair[1] > 0 for pair in found.stretches.values())
            if sound and found.spacing in (None, *SPACINGS) and found.names == settings["features"]:
                return found
        raise DataError("the forest was made with other features than these. Train it again.")


#: `describe`, or a function that adds features to its own.
Describe = Callable[[ModelInput, Features], Described]


def names_of(features: Features, describe: Describe) -> list[str]:
    """They are found by describing one point, so they cannot fall out of step with the values."""
    zero = np.zeros(1, np.float32)
    own = dict.fromkeys(channels.names_from(features.columns), zero)
    return describe(ModelInput(np.zeros((1, 3)), zero, zero, False, None, own), features).names


def choose(overview: Overview) -> Features:
    """The features that suit some frames."""
    stretches = {}
    for name, values in overview.sample.items():
        if name in _STRETCHED and (overview.spacing or name != "intensity"):
            low, median, high = np.quantile(values, (0.1, 0.5, 0.9)).tolist()
            stretches[name] = [median, (high - low) / 2 or float(np.ptp(values)) or 1.0]
    return Features(overview.columns, overview.spacing, stretches)


def reach(spacing: float | None) -> float:
    """How many metres along x and y a cell's features look."""
    if spacing is None:
        # A block spans two cells from any point of its middle one. The columns are narrower.
        return 2 * _SCAN_LEVELS[-1]
    return spacing * max(2 * _MAP_LEVELS[-1], terrain.REACH)


def describe(cloud: ModelInput, features: Features) -> Described:
    return next(describe_shifted(cloud, features, [0.0]))


def describe_shifted(
    cloud: ModelInput, features: Features, shifts: Iterable[float]
) -> Iterator[Described]:
    """The same finest cells, with all other grids moved by each of some shares of the coarsest."""
    xyz = cloud.xyz.astype(np.float64)
    finest = Grid(xyz, CELL)
    xyz = finest.centroids(xyz)
    given = {"intensity": cloud.intensity}
    given |= {name: cloud.channels[name] for name in channels.names_from(features.columns)}
    values = _means(finest, given)
    for name in values.keys() & features.stretches.keys():
        values[name] = _stretched(values[name], *features.stretches[name])
    coarsest = features.spacing * _MAP_LEVELS[-1] if features.spacing else _SCAN_LEVELS[-1]
    for shift in shifts:
        yield _describe_cells(finest, xyz + shift * coarsest, values, features.spacing)


def _describe_cells(finest: Grid, xyz: Array, values: Block, spacing: float | None) -> Described:
    parts = [Part(list(values), _signed_bytes(np.array(list(values.values()))))]
    parts += _levels(finest, xyz, values, spacing)
    for width in [spacing * times for times in _MAP_COLUMNS] if spacing else _SCAN_COLUMNS:
        parts.append(Part([f"{name} {width:g}" for name in _HEIGHTS], heights(xyz, width)))
    if spacing:
        parts += terrain.describe(xyz, values, spacing)
    return Described(finest, parts)


def _levels(finest: Grid, xyz: Array, values: Block, spacing: float | None) -> list[Part]:
    """The shape and the mean channels of the block about each cell, at each size."""
    z, grid, ancestor, parts = xyz[:, 2], finest, None, []
    for size in [spacing * times for times in _MAP_LEVELS] if spacing else _SCAN_LEVELS:
        if size > CELL:
            grid = Grid(xyz, size)
            xyz, values = grid.centroids(xyz), _means(grid, values)
            ancestor = grid.cell_of if ancestor is None else grid.cell_of[ancestor]
        shapes = np.empty((len(SHAPES), len(grid)), np.uint8)
        describe_shapes(xyz, values["intensity"], grid.starts, grid.stops, size, shapes)
        parts.append(Part([f"{name} {size:g}" for name in SHAPES], shapes, ancestor))
        if others := {f"{name} {size:g}": v for name, v in values.items() if name != "intensity"}:
            table = np.column_stack(list(others.values()))
            sums = np.empty_like(table)
            sum_in_block(table, grid.starts, grid.stops, sums)
            means = sums.T / shapes[SHAPES.index("cells")]
            parts.append(Part(list(others), np.ascontiguousarray(_signed_bytes(means)), ancestor))
        if spacing and ancestor is not None:
            rise = (z - xyz[ancestor, 2]) / size
            parts.append(Part([f"above_centroid {size:g}"], as_bytes(rise + 0.5)[None]))
    return parts


def _means(grid: Grid, values: Block) -> Block:
    return {name: grid.mean(own).astype(np.float32) for name, own in values.items()}


def _stretched(values: Array, median: float, spread: float) -> Array:
    """From -1 to 1, with most of that range near the median."""
    return (values - median) / (np.abs(values - median) + spread)


def _signed_bytes(values: Array) -> Array:
    return as_bytes((values + 1) / 2)


def heights(xyz: Array, width: float) -> Array:
    """Each point's place in its own upright column, and among the 3 x 3 columns about it."""
    grid, z = Grid(xyz[:, :2], width), xyz[:, 2].astype(np.float32)
    found = np.empty((len(_HEIGHTS), len(z)), np.uint8)
    describe_heights(z, grid.cell_of, grid.starts, grid.stops, found)
    return found
