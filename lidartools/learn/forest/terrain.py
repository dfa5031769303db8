"""A map's ground, each point's height above it, and what stands on it nearby.

Lengths along the ground are multiples of the map's spacing, so a column holds about as many points
in any map. The ground is found as a progressive morphological filter finds it.
"""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.kernels.terrain import fit_planes, least_in_window, sum_in_window
from lidartools.learn.forest.cells import Part, as_bytes, cell_keys, number_cells

#: The widths of upright columns, in spacings.
_NARROW, _MIDDLE, _WIDE = 2, 4, 8
#: Windows reach this many columns to each side.
_OPENINGS = {_NARROW: (1, 2, 4), _MIDDLE: (1, 2, 4, 8, 16)}
_PLANES = (4, 2, 1)
_SURROUNDINGS = {_NARROW: (0, 1, 3), _WIDE: (2,)}
#: Ground rises above an opening by at most this many metres, plus this slope over its radius.
_ROUGHNESS, _SLOPE = 0.1, 0.2
#: In metres above the ground: the borders of the layers whose shares of the points are counted.
_LAYERS = (0.15, 0.5, 1.5, 3.0)
#: The channels whose means over the surroundings are features.
_SURROUNDING_CHANNELS = ("intensity", "several_returns", "last_return")

#: In spacings. The surroundings take heights from planes, and those their points from openings,
#: which look out twice. A window spans one column more than its radius.
REACH = _WIDE * (_SURROUNDINGS[_WIDE][-1] + 1) + _MIDDLE * (
    _PLANES[0] + 2 * _OPENINGS[_MIDDLE][-1] + 1
)


class Columns:
    """The occupied upright columns of one width, and square windows over them."""

    def __init__(self, xyz: Array, width: float) -> None:
        self.width = width
        self.keys, self.column_of = number_cells(cell_keys(xyz[:, :2], width))

    def lowest(self, values: Array) -> Array:
        """The least of the points' values in each column."""
        lowest = np.full(len(self.keys), np.inf, np.float32)
        np.minimum.at(lowest, self.column_of, values)
        return lowest

    def eroded(self, values: Array, radius: int) -> Array:
        least = np.empty_like(values)
        least_in_window(self.keys, values, radius, least)
        return least

    def dilated(self, values: Array, radius: int) -> Array:
        return -self.eroded(-values, radius)

    def summed(self, values: Array, radius: int) -> Array:
        sums = np.empty_like(values)
        sum_in_window(self.keys, values, radius, sums)
        return sums


def describe(xyz: Array, values: Block, spacing: float) -> list[Part]:
    """`values` are the points' channels and intensity, from -1 to 1."""
    z = xyz[:, 2].astype(np.float32)
    columns = {width: Columns(xyz, width * spacing) for width in (_NARROW, _MIDDLE, _WIDE)}
    parts: list[Part] = []
    openings: dict[int, dict[int, Array]] = {}
    for width, radii in _OPENINGS.items():
        openings[width], found = _open(columns[width], z, radii)
        parts += found
    height, found = above_ground(columns[_MIDDLE], xyz, openings[_MIDDLE])
    parts += found
    for width, radii in _SURROUNDINGS.items():
        parts += _surroundings(columns[width], height, values, radii)
    return parts


def _open(
    columns: Columns, z: Array, radii: tuple[int, ...]
) -> tuple[dict[int, Array], list[Part]]:
    """The floor without whatever is narrower than each window, and the heights above that."""
    floor, column_of = columns.lowest(z), columns.column_of
    openings, parts = {}, []
    for radius in radii:
        eroded = columns.eroded(floor, radius)
        openings[radius] = columns.dilated(eroded, radius)
        parts.append(_height("above_opening", columns, radius, z - openings[radius][column_of]))
    # No opening gets off a roof that is wider than its window. Twice as far, the floor may.
    widest = radii[-1]
    far = columns.eroded(eroded, widest)
    return openings, [
        *parts,
        _height("above_floor", columns, widest, z - eroded[column_of]),
        _height("above_floor", columns, 2 * widest, z - far[column_of]),
        _height("floor_above_opening", columns, widest, floor - openings[widest], column_of),
    ]


def above_ground(
    columns: Columns, xyz: Array, openings: dict[int, Array]
) -> tuple[Array, list[Part]]:
    """Heights above the plane through the nearest ground, or else above the widest opening."""
    z, column_of = xyz[:, 2].astype(np.float32), columns.column_of
    floor = columns.lowest(z)
    on_ground = np.ones(len(floor), bool)
    for radius, opening in openings.items():
        on_ground &= floor - opening <= _ROUGHNESS + _SLOPE * radius * columns.width

    on_floor = np.flatnonzero(z == floor[column_of])
    lowest = np.zeros(len(floor), np.int64)
    np.maximum.at(lowest, column_of[on_floor], on_floor)
    feet = xyz[lowest]
    x, y, rise = (xyz - feet[column_of]).T

    height, parts = z - openings[max(openings)][column_of], []
    planes = np.empty((len(floor), 4))
    for radius in _PLANES:
        fit_planes(columns.keys, feet, on_ground, radius, (columns.width / 4) ** 2, planes)
        offset, along_x, along_y, share = (values[column_of] for values in planes.T)
        height = np.where(share > 0, rise - offset - along_x * x - along_y * y, height)
        # These bytes go to the first decimetres, where grass parts from the ground.
        near = as_bytes((height / (np.abs(height) + 0.3) + 0.4) / 1.4)
        parts.append(Part([_name("above_plane", columns, radius)], near[None]))
        shares = as_bytes(planes[:, 3])[None]
        parts.append(Part([_name("ground_share", columns, radius)], shares, column_of))
    return height.astype(np.float32), [*parts, Part(["above_ground"], _as_height(height)[None])]


def _surroundings(
    columns: Columns, height: Array, values: Block, radii: tuple[int, ...]
) -> list[Part]:
    """In each window: the share of the points in each layer, mean channels, and the skyline."""
    column_of, layer = columns.column_of, np.searchsorted(_LAYERS, height)
    totals = {f"layer_{k}": np.bincount(column_of, layer == k) for k in range(len(_LAYERS) + 1)}
    for name in _SURROUNDING_CHANNELS:
        if name in values:
            totals[f"{name}_around"] = np.bincount(column_of, (values[name] + 1) / 2)
    table = np.column_stack([np.bincount(column_of), *totals.values()]).astype(np.float32)
    top, parts = -columns.lowest(-height), []
    for radius in radii:
        count, *sums = columns.summed(table, radius).T
        names = [_name(name, columns, radius) for name in totals]
        parts.append(Part(names, as_bytes(np.array(sums) / count), column_of))
        highest = columns.dilated(top, radius)
        parts.append(_height("highest_top", columns, radius, highest, column_of))
        if radius:
            lowest = columns.eroded(top, radius)
            parts.append(_height("lowest_top", columns, radius, lowest, column_of))
    return parts


def _height(
    name: str, columns: Columns, radius: int, metres: Array, place_of: Array | None = None
) -> Part:
    return Part([_name(name, columns, radius)], _as_height(metres)[None], place_of)


def _as_height(metres: Array) -> Array:
    """Bytes from a third of a metre below, with steps that grow with the height."""
    return as_bytes((metres / (np.abs(metres) + 1) + 0.25) / 1.25)


def _name(name: str, columns: Columns, radius: int) -> str:
    return f"{name} {2 * radius + 1}x{columns.width:g}"
