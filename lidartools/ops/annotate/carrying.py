"""Carrying the labels of one scan to another, wherever nothing has moved between the two."""

from functools import cached_property

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.poses import transform
from lidartools.kernels import regions, sight
from lidartools.ops.kd_tree import Tree

#: A point takes the label of the nearest point within this many metres.
RADIUS = 0.4
#: It takes none if a point of another class is within this many times that distance.
RIVAL_RATIO = 2.0
#: No label is carried this close, in metres, to a point that has come or gone.
CLEARANCE = 0.25
#: Heights count less in that, so that it reaches down to feet and tyres.
_UPRIGHT = np.array([1, 1, 0.4])
#: An object has moved if this share of its points has gone, or as many have come beside it.
MOVED_SHARE = 0.05
#: Rays must go on for this many metres to show that a place was empty.
_MARGIN = 0.5
#: Images have cells of 0.4 degrees, and the next beam lies within 3.2.
_ROWS, _BEAM_REACH = 450, 8
#: Without instances, an object is the points of one class in touching cells of this many metres.
_OBJECT_CELL = 0.4


class Scan:
    """Valid points in metres from the sensor, and the pose that takes those to the world."""

    def __init__(self, xyz: Array, pose: Array) -> None:
        self.xyz, self.pose = np.ascontiguousarray(xyz, np.float64), pose

    @cached_property
    def _image(self) -> Array:
        image = np.empty((_ROWS, 2 * _ROWS), np.float32)
        sight.least_ranges(self.xyz, image)
        return image

    def points_of(self, other: "Scan") -> Array:
        return transform(np.linalg.inv(self.pose) @ other.pose, other.xyz)

    def saw_through(self, xyz: Array) -> Array:
        """Which of these places, given in its own axes, were empty."""
        empty = np.empty(len(xyz), bool)
        sight.seen_through(xyz, self._image, _BEAM_REACH, _MARGIN, empty)
        return empty


class Keyframe(Scan):
    """A scan with labels. Its unlabelled points stay, so that no label spreads past them."""

    def __init__(self, xyz: Array, pose: Array, labels: Block, dynamic: Array) -> None:
        """`dynamic` says of each class, from 0, whether it can move."""
        self._tree, rows = Tree.of(xyz)
        super().__init__(self._tree.xyz, pose)
        self.labels = {name: values[rows] for name, values in labels.items()}
        self._objects = _number_objects(self.xyz, self.labels, dynamic)

    def sources_for(self, scan: Scan, wanted: Array) -> Array:
        """For the `wanted` rows of a scan, the row here whose label each takes, or -1."""
        xyz = self.points_of(scan)
        come, gone = xyz[self.saw_through(xyz)], scan.saw_through(scan.points_of(self))
        xyz = xyz[wanted]
        sources = self._tree.nearest_within(xyz, RADIUS)
        gives = (self.labels["label"] > 0) & ~self._has_moved(come, gone)
        rows = np.flatnonzero((sources >= 0) & gives[sources])
        rows = rows[~self._is_on_border(xyz[rows], sources[rows])]
        rows = rows[~_is_beside(xyz[rows], np.vstack([come, self.xyz[gone]]))]
        carried = np.full(len(sources), -1, np.int32)
        carried[rows] = sources[rows]
        return carried

    def _is_on_border(self, xyz: Array, sources: Array) -> Array:
        """Which places are almost as near to a point of another class as to their source."""
        classes = self.labels["label"]
        radii = np.linalg.norm(xyz - self.xyz[sources], axis=1) * RIVAL_RATIO
        return self._tree.have_rivals(xyz, classes[sources], radii, classes)

    def _has_moved(self, come: Array, gone: Array) -> Array:
        """Which points are of an object that has moved away, or towards the sensor."""
        beside = self._tree.nearest_within(come, RADIUS)
        sizes = np.bincount(self._objects)
        signs = np.concatenate([self._objects[gone], self._objects[beside[beside >= 0]]])
        moved = np.bincount(signs, minlength=len(sizes)) >= MOVED_SHARE * sizes
        moved[0] = False
        return moved[self._objects]


def _is_beside(xyz: Array, changes: Array) -> Array:
    if not len(changes):
        return np.zeros(len(xyz), bool)
    tree, _ = Tree.of(changes * _UPRIGHT)
    return tree.nearest_within(xyz * _UPRIGHT, CLEARANCE) >= 0


def _number_objects(xyz: Array, labels: Block, dynamic: Array) -> Array:
    """Each point's object from 1, or 0 for a point that cannot move."""
    # A label set that does not say what moves leaves only the instances to go by.
    rows = np.flatnonzero(dynamic[labels["label"]] if dynamic.any() else labels["instance"] > 0)
    instance = np.maximum(labels["instance"][rows], 0).astype(np.int64)
    # All of an instance lies in one cell.
    cells = np.floor(xyz[rows] / _OBJECT_CELL).astype(np.int64) * (instance == 0)[:, None]
    keys = np.column_stack([instance << 16 | labels["label"][rows], cells])
    cell = regions.number_cells(keys)
    distinct = keys[np.unique(cell, return_index=True)[1]]
    unflagged = np.zeros(len(distinct), bool)
    objects = np.zeros(len(xyz), np.int32)
    objects[rows] = regions.connect_cells(distinct, unflagged, unflagged.copy())[cell] + 1
    return objects
