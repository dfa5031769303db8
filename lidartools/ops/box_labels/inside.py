"""Finding the points in and around a box."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.poses import transform


class Box(NamedTuple):
    """In metres, with the axis that points most nearly up as its third."""

    centre: Array
    axes: Array
    half: Array

    @classmethod
    def upright(cls, centre: Array, axes: Array, size: Array) -> "Box":
        """The same box, even if it was drawn on its side or upside down."""
        up = int(np.abs(axes[2]).argmax())
        order = [(up + 1) % 3, (up + 2) % 3, up]
        return cls(centre, axes[:, order] * [1, 1, np.sign(axes[2, up])], size[order] / 2)

    @property
    def volume(self) -> float:
        return float(8 * self.half.prod())

    def depth(self, local: Array) -> Array:
        """How far points are from the nearest side: 1 in the middle, and 0 at the side."""
        return 1 - (np.abs(local[:, :2]) / self.half[:2]).max(axis=1)


class SortedPoints:
    """A block's points in order of x, so that each box looks at a narrow strip of them."""

    def __init__(self, xyz: Array) -> None:
        self._order = np.argsort(xyz[:, 0])
        self._x, self._y, self._z = np.ascontiguousarray(xyz[self._order].T, np.float64)

    def within(self, box: Box, margin: float = 0.0) -> tuple[Array, Array]:
        """Which points are in a box that is grown on all sides, and where they are in it."""
        half = box.half + margin
        # A millimetre more, as a calibration's axes are not quite square.
        reach = np.abs(box.axes) @ half + 1e-3
        start, stop = np.searchsorted(self._x, box.centre[0] + np.array([-1, 1]) * reach[0])
        near = start + np.flatnonzero(np.abs(self._y[start:stop] - box.centre[1]) <= reach[1])
        offsets = np.column_stack([self._x[near], self._y[near], self._z[near]]) - box.centre
        into_box = np.eye(4)
        into_box[:3, :3] = np.linalg.inv(box.axes)
        local = transform(into_box, offsets)
        inside = (np.abs(local) <= half).all(axis=1)
        return self._order[near[inside]], local[inside]
