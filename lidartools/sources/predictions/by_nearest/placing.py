"""Bringing a true frame and a predicted one into the same coordinates, in metres."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.crs import same_crs
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.scene import Scene
from lidartools.sources.predictions.by_nearest.index import in_steps

_METRES = (1.0, 1.0, 1.0)
#: In steps. Some files mark a missing point with a huge number, whose square would overflow.
_FURTHEST = 1e30


def with_units_of(scene: Scene, other: Scene) -> Scene:
    """A file that states no CRS, or no unit of height, is taken to be in the other side's."""
    if scene.units == other.units or not other.units:
        return scene
    if not scene.crs and scene.units == _METRES and not scene.extras.get("exported"):
        return replace(scene, units=other.units)
    all_as_across = scene.units == (other.units[0],) * 3
    if all_as_across and scene.crs and other.crs and same_crs(scene.crs, other.crs):
        return replace(scene, units=other.units)
    return scene


def poses_apply(truth: Frame, predicted: Frame) -> bool:
    """Whether two frames of one name meet in the world, and not as their files have them."""
    if predicted.place().pose is None:
        # A CRS is true only of world coordinates.
        return bool(predicted.scene.crs)
    # An export may have moved a map's offset into a pose.
    return not truth.scene.scan


class Placing(NamedTuple):
    scene: Scene
    pose: Array | None

    @classmethod
    def of(cls, frame: Frame, other: Scene, posed: bool) -> "Placing":
        return cls(with_units_of(frame.scene, other), frame.place().pose if posed else None)

    def __call__(self, block: Block) -> tuple[Array, Array]:
        """The rows that have a position and are not withheld, and those positions in steps."""
        xyz = block["xyz"]
        usable = self.scene.valid(xyz)
        if "withheld" in block:
            usable &= block["withheld"] == 0
        xyz = xyz if self.pose is None else transform(self.pose, xyz)
        steps = in_steps(self.scene.in_metres(xyz))
        if not np.abs(steps).max(initial=0) < _FURTHEST:
            usable &= (np.abs(steps) < _FURTHEST).all(axis=1)
        rows = np.flatnonzero(usable)
        return rows, steps if len(rows) == len(steps) else steps[rows]
