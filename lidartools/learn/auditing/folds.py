"""Dividing the ground into folds, so that each is judged by a model that never saw it.

Maps and posed scans are cut into square blocks of the world, whose diagonals take the folds in
turn. So a street that is driven twice is in one fold. Scans without poses are cut into stretches.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.ops.audit.cells import pose_of

FOLDS = 3
#: In metres: the widest blocks, and the squares in which the covered ground is measured.
_WIDEST, _SQUARE = 60.0, 2.0
#: A model learns from nothing within this share of a block's width of the blocks that it judges.
_GAP = 1 / 6
#: In frames: the same for scans without poses.
_STRETCH, _STRETCH_GAP = 150, 50


class Stripes(NamedTuple):
    """The diagonal or stretch of each of some points, and the first and last within the gap."""

    own: Array
    first: Array
    last: Array

    @property
    def fold(self) -> Array:
        return self.own % FOLDS

    def clear_of(self, fold: int) -> Array:
        return (fold - self.first) % FOLDS > self.last - self.first


@dataclass(frozen=True)
class Folds:
    #: The width of a block, in metres.
    block: float
    #: By its key, the stripes of each frame that is divided by stretch.
    stretches: dict[str, tuple[int, int, int]]

    @classmethod
    def of(cls, frames: Sequence[Frame], plan: Array) -> "Folds":
        """`plan` samples the ground. A small site gets small blocks, for each fold to have some."""
        area = len(np.unique(np.floor(plan / _SQUARE), axis=0)) * _SQUARE**2
        return cls(min(float(np.ceil(np.sqrt(area) / FOLDS)), _WIDEST), _stretches(frames))

    def stripes(self, frame: Frame, plan: Array) -> Stripes:
        if frame.key in self.stretches:
            return Stripes(*(np.full(len(plan), stripe) for stripe in self.stretches[frame.key]))
        x, y = plan.T / self.block
        diagonals = (np.floor(x + shift) + np.floor(y + shift) for shift in (0, -_GAP, _GAP))
        return Stripes(*(diagonal.astype(np.int64) for diagonal in diagonals))

    def describe(self, frames: int) -> str:
        ways = []
        if len(self.stretches) < frames:
            ways.append(f"{self.block:g} m blocks with a gap of {_GAP * self.block:.1f} m")
        if self.stretches:
            ways.append(f"stretches of up to {_STRETCH} scans with a gap of {_STRETCH_GAP}")
        return " and ".join(ways)


def plan_of(frame: Frame, metres: Array) -> Array:
    """[N, 2]: where points lie in the world, or without a pose in their frame."""
    pose = pose_of(frame)
    return (metres if pose is None else transform(pose, metres))[:, :2]


def _stretches(frames: Sequence[Frame]) -> dict[str, tuple[int, int, int]]:
    scenes = defaultdict(list)
    for frame in frames:
        if frame.scene.scan:
            scenes[frame.scene.name].append(frame)
    stripes, start = {}, 0
    for scans in scenes.values():
        # A lone scan is a world of its own.
        if len(scans) == 1 or all(pose_of(scan) is not None for scan in scans):
            continue
        for index, scan in enumerate(scans):
            reached = index, max(index - _STRETCH_GAP, 0), min(index + _STRETCH_GAP, len(scans) - 1)
            own, first, last = (start + place // _STRETCH for place in reached)
            stripes[scan.key] = own, first, last
        start += -(-len(scans) // _STRETCH)
    return stripes
