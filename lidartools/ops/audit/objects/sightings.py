"""Finding the objects of a frame, and measuring each as that frame shows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block, Content, concatenate, length
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.scene import Scene
from lidartools.kernels.regions import number_cells
from lidartools.ops.audit.cells import pose_of
from lidartools.ops.audit.objects.cells import cell_keys, connected, first_of_each, members_of
from lidartools.ops.context import TileBlock, Tiles, tiling_of

#: The halo holds a bus, and the ground beside it.
TILES = Tiles(20.0, frozenset({"label", "raw_label", "instance"}))
_FEWEST_POINTS = 5
#: In metres: points without an id are one object if these cells touch, and those with one id if the
#: far larger ones do, since something in front may hide an object's middle.
_CELL, _INSTANCE_CELL = (0.5, 0.5, 1.0), (2.5, 2.5, 5.0)
#: The ground is the lower quartile of the floors of the nearest columns of this width and reach.
_COLUMN, _COLUMNS_ASKED, _GROUND_REACH = 1.0, 16, 8.0
#: One point in so many shows the ground, and whether labels are strewn.
_STRIDE = 3
#: An object's box is the smallest of those turned by these angles.
_ANGLES = np.radians(np.arange(0, 180, 7.5))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MOST_MEASURED = 4096


class Shape(NamedTuple):
    """In metres."""

    length: float
    width: float
    #: Its highest and lowest points, above the ground.
    top: float
    bottom: float
    #: From the sensor. 0 in a map.
    range: float


@dataclass(frozen=True, slots=True)
class Sighting:
    """One object in one frame."""

    label: int
    #: Its id or 0, and that with its raw label, since some datasets count each label's ids from 1.
    instance: int
    identity: int
    points: int
    #: In the world, or without a pose in its frame.
    centre: tuple[float, float, float]
    shape: Shape
    #: The class of a larger part that touches it and has its id, or 0.
    part_of: int


def find_sightings(frame: Frame, content: Content, things: Array) -> list[tuple[Sighting, Array]]:
    """Each with its rows: instances, and touching points of a class that `things` marks."""
    if content.long:
        of_tiles = tiling_of(content).map(lambda tile: list(_find(frame, tile.blocks(), things)))
        return [found for of_tile in of_tiles for found in of_tile]
    points = content.whole({"xyz", *(TILES.columns & frame.columns)})
    whole = TileBlock(points, np.ones(length(points), bool), np.arange(length(points)))
    return list(_find(frame, [whole], things))


def _find(
    frame: Frame, blocks: Iterable[TileBlock], things: Array
) -> Iterator[tuple[Sighting, Array]]:
    sifted = [_sift(frame.scene, block, things) for block in blocks]
    points = concatenate([block.in_objects for block in sifted])
    company = np.concatenate([block.company for block in sifted])
    # Labels that are strewn among others, as in a shuffled frame, outline no objects.
    if not length(points) or company.sum() < len(company) / 2:
        return
    ground = _Ground(_floors(np.concatenate([block.floors for block in sifted])))
    object_of, part_of = _objects(points), _larger_parts(points)
    members, pose = members_of(object_of), pose_of(frame)
    for number in np.flatnonzero(np.bincount(object_of) >= _FEWEST_POINTS).tolist():
        own = members(number)
        first, metres = own[0], points["metres"][own]
        # Two tiles may see an object, and the one that owns its first point takes it.
        if not points["own"][first]:
            continue
        middle = metres.mean(axis=0)
        distance = float(np.linalg.norm(middle)) if frame.scene.scan else 0.0
        sighting = Sighting(
            label=int(points["label"][first]),
            instance=int(points["instance"][first]),
            identity=int(points["identity"][first]),
            points=len(own),
            centre=tuple(middle if pose is None else transform(pose, middle[None])[0]),
            shape=Shape(*_sides(metres - middle), *ground.heights(metres), distance),
            part_of=int(part_of[own].max()),
        )
        yield sighting, points["rows"][own]


class _Sifted(NamedTuple):
    in_objects: Block
    #: What `_floors` gives for the other points.
    floors: Array
    #: For some of the objects' points: the share of the others in its cell that are in objects.
    company: Array


def _sift(scene: Scene, block: TileBlock, things: Array) -> _Sifted:
    points, label = block.points, block.points["label"]
    instance = np.maximum(points.get("instance", np.zeros(len(label), np.int32)), 0)
    in_object = things[label] | ((instance > 0) & (label > 0))

    def valid_of(rows: Array) -> tuple[Array, Array]:
        xyz = points["xyz"].take(rows, axis=0).astype(np.float64)
        valid = scene.valid(xyz)
        return rows[valid], scene.in_metres(xyz.compress(valid, axis=0))

    some, their_metres = valid_of(np.arange(0, len(label), _STRIDE))
    cell_of = number_cells(cell_keys(0, their_metres, _CELL[0]))
    in_cell, of_objects = np.bincount(cell_of), np.bincount(cell_of, in_object[some])
    crowded = cell_of[in_object[some] & (in_cell[cell_of] > 1)]
    company = (of_objects[crowded] - 1) / (in_cell[crowded] - 1)
    kept, metres = valid_of(np.flatnonzero(in_object))
    raw_label = points.get("raw_label", label)[kept].astype(np.int64) % 2**31
    in_objects = {
        "metres": metres,
        "label": label[kept],
        "instance": instance[kept],
        "identity": np.where(instance[kept] > 0, raw_label << 32 | instance[kept], 0),
        "own": block.own[kept],
        "rows": block.rows[kept],
    }
    floors = _floors(their_metres.compress(~things[label[some]], axis=0))
    return _Sifted(in_objects, floors, company)


def _floors(metres: Array) -> Array:
    """A point of each upright column, at the height of its lowest."""
    column_of = number_cells(cell_keys(0, metres, (_COLUMN, _COLUMN, np.inf)))
    floors = metres[first_of_each(column_of)]
    lowest = floors[:, 2].copy()
    np.minimum.at(lowest, column_of, metres[:, 2])
    return np.column_stack([floors[:, :2], lowest])


def _objects(points: Block) -> Array:
    """The number of each point's object."""
    metres, identity = points["metres"], points["identity"]
    by_touch = cell_keys(-points["label"].astype(np.int64), metres, _CELL)
    by_id = cell_keys(identity, metres, _INSTANCE_CELL)
    sets = connected(np.where(identity[:, None] > 0, by_id, by_touch))
    return np.unique(sets << 16 | points["label"], return_inverse=True)[1]


def _larger_parts(points: Block) -> Array:
    """For each point, the commonest class among the touching points with its id, if not its own."""
    part_of = np.zeros(length(points), np.int64)
    named = np.flatnonzero(points["instance"])
    whole_of = connected(cell_keys(points["instance"][named], points["metres"][named], _CELL))
    label = points["label"][named]
    parts, counts = np.unique(whole_of << 16 | label, return_counts=True)
    largest = np.zeros(whole_of.max(initial=0) + 1, np.int64)
    np.maximum.at(largest, parts >> 16, counts << 16 | parts & 0xFFFF)
    commonest = largest[whole_of] & 0xFFFF
    part_of[named] = np.where(commonest != label, commonest, 0)
    return part_of


def _sides(offsets: Array) -> tuple[float, float]:
    some = offsets[:: len(offsets) // _MOST_MEASURED + 1, :2]
    spans = np.ptp(_DIRECTIONS @ some.T, axis=1).reshape(2, -1)
    width, length = sorted(spans[:, spans.prod(axis=0).argmin()].tolist())
    return length, width


class _Ground:
    def __init__(self, floors: Array) -> None:
        from scipy.spatial import cKDTree

        self._tree, self._heights = cKDTree(floors[:, :2]), floors[:, 2]

    def heights(self, metres: Array) -> tuple[float, float]:
        """An object's top and bottom. Where no ground shows, it is taken to stand on its lowest."""
        low, high = metres[:, 2].min(), metres[:, 2].max()
        middle = metres[:, :2].mean(axis=0)
        _, near = self._tree.query(middle, _COLUMNS_ASKED, distance_upper_bound=_GROUND_REACH)
        floors = np.sort(self._heights[near[near < len(self._heights)]])
        ground = min(floors[len(floors) // 4], low) if len(floors) else low
        return float(high - ground), float(low - ground)
