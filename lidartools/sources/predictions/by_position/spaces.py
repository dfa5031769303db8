"""The systems of coordinates in which a true frame and a predicted one may hold the same points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.scene import Scene


class Way(NamedTuple):
    """How one side's coordinates get into a space."""

    #: On each axis, the step to which the file rounded them.
    own_step: Array
    #: Given if they are to be in metres.
    scene: Scene | None = None
    pose: Array | None = None

    def __call__(self, xyz: Array) -> Array:
        xyz = xyz.astype(np.float64, copy=False)
        xyz = xyz if self.pose is None else transform(self.pose, xyz)
        return self.scene.in_metres(xyz) if self.scene else xyz

    @property
    def step(self) -> Array:
        step = self.own_step if self.pose is None else np.abs(self.pose[:3, :3]) @ self.own_step
        return self.scene.in_metres(step) if self.scene else step


class Space(NamedTuple):
    truth: Way
    predicted: Way

    @property
    def tolerance(self) -> Array:
        """Just under a step, so that a cloud that was moved by a whole one differs."""
        return np.maximum(0.999 * np.maximum(self.truth.step, self.predicted.step), 1e-9)

    def rows_agree(self, truth: Array, predicted: Array) -> bool:
        truth, predicted = self.truth(truth), self.predicted(predicted)
        with np.errstate(invalid="ignore"):
            near = (np.abs(truth - predicted) < self.tolerance).all(axis=1)
        # Exports for training write (0, 0, 0) for a point that is not finite.
        rest = truth[~near], predicted[~near]
        lost = [~np.isfinite(xyz).all(axis=1) | ~xyz.any(axis=1) for xyz in rest]
        return bool((lost[0] & lost[1]).all())


def spaces(truth: Frame, predicted: Frame, true_step: Array, step: Array) -> Iterator[Space]:
    """As the files have them, in metres and, since an export may move an offset into one, posed."""
    yield Space(Way(true_step), Way(step))
    if not (truth.scene.units and predicted.scene.units):
        return
    if truth.scene.units != predicted.scene.units:
        yield Space(Way(true_step, truth.scene), Way(step, predicted.scene))
    true_pose, pose = truth.place().pose, predicted.place().pose
    if true_pose is not None or pose is not None:
        yield Space(Way(true_step, truth.scene, true_pose), Way(step, predicted.scene, pose))
