"""What the forest sees of a cloud: local shape at several scales, height and intensity.

The cloud is thinned to cells, and again to cells of twice the size, and so on. Each level's
shapes are worked out for its own few points, and handed down to the finest cells.
"""

from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels.forest import BITS, SHAPES, describe_shapes, find_adjacent
from lidartools.learn.model import ModelInput

#: The cell size of each level, in metres. A shape is that of 3 x 3 x 3 cells.
LEVELS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
#: The widths of the upright columns in which heights are measured.
COLUMN_WIDTHS = (0.25, 1.0, 3.0)
_HEIGHTS = ("above_lowest", "below_highest", "column_height", "above_ground", "below_skyline")

NAMES = (
    "intensity",
    *(f"{name} {size:g}" for size in LEVELS for name in SHAPES),
    *(f"{name} {width:g}" for width in COLUMN_WIDTHS for name in _HEIGHTS),
)


class Grid:
    """The occupied cells in order, and the block about each. Two axes make upright columns."""

    def __init__(self, coordinates: Array, size: float) -> None:
        """Points must lie within 2 ** (BITS - 1) cells of the origin."""
        middle = 2 ** (BITS - 1)
        index = np.floor(coordinates / size).astype(np.int64) + middle
        z = index[:, 2] if index.shape[1] == 3 else middle
        keys = (index[:, 0] << 2 * BITS) + (index[:, 1] << BITS) + z
        keys, self.cell_of, self.count = np.unique(keys, return_inverse=True, return_counts=True)
        self.starts, self.stops = np.empty((2, len(keys), 9), np.int32)
        find_adjacent(keys, self.starts, self.stops)

    def __len__(self) -> int:
        return len(self.count)

    def mean(self, values: Array) -> Array:
        return np.bincount(self.cell_of, values) / self.count


@dataclass(frozen=True)
class Described:
    #: uint8 [len(NAMES), cells].
    features: Array
    grid: Grid


def describe(cloud: ModelInput) -> Described:
    finest = Grid(cloud.xyz.astype(np.float64), LEVELS[0])
    centroids, intensity, shapes = _level(finest, cloud.xyz, cloud.intensity, LEVELS[0])
    rows = [_bytes((intensity[None] + 1) / 2), shapes]
    xyz, ancestor = centroids, np.arange(len(finest))
    for size in LEVELS[1:]:
        grid = Grid(xyz, size)
        xyz, intensity, shapes = _level(grid, xyz, intensity, size)
        ancestor = grid.cell_of[ancestor]
        rows.append(shapes.take(ancestor, axis=1))
    rows += [heights(centroids, width) for width in COLUMN_WIDTHS]
    return Described(np.concatenate(rows), finest)


def _level(grid: Grid, xyz: Array, intensity: Array, size: float) -> tuple[Array, Array, Array]:
    """Each cell's centroid, mean intensity and shapes."""
    xyz = np.column_stack([grid.mean(axis) for axis in xyz.T])
    intensity = grid.mean(intensity).astype(np.float32)
    shapes = np.empty((len(SHAPES), len(grid)), np.uint8)
    describe_shapes(xyz, intensity, grid.starts, grid.stops, size, shapes)
    return xyz, intensity, shapes


def heights(xyz: Array, width: float) -> Array:
    """Each point's place in its own upright column, and among the 3 x 3 columns about it."""
    grid, z = Grid(xyz[:, :2], width), xyz[:, 2].astype(np.float32)
    column = grid.cell_of
    lowest, highest = np.full(len(grid), np.inf, "f4"), np.full(len(grid), -np.inf, "f4")
    np.minimum.at(lowest, column, z)
    np.maximum.at(highest, column, z)
    near = np.where(grid.stops > grid.starts, grid.starts, np.arange(len(grid))[:, None])
    # The second lowest, because reflections put stray points under the ground.
    ground = np.sort(lowest[near], axis=1)[:, 1]
    skyline = highest[near].max(axis=1)
    low, high = lowest[column], highest[column]
    metres = np.array([z - low, high - z, high - low, z - ground[column], skyline[column] - z])
    np.maximum(metres, 0, out=metres)
    return _bytes(metres / (metres + 1))


def _bytes(shares: Array) -> Array:
    return (np.clip(shares, 0, 1) * 255 + 0.5).astype(np.uint8)
