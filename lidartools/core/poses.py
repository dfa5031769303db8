"""Rigid transforms as 4 x 4 matrices."""

from collections.abc import Sequence

import numpy as np

from lidartools.core.content import Array


def pose_from_quaternion(rotation: Sequence[float], translation: Sequence[float]) -> Array:
    """`rotation` is in the order w, x, y, z."""
    w, x, y, z = np.divide(rotation, np.linalg.norm(rotation))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = translation
    return pose


def transform(pose: Array, xyz: Array) -> Array:
    """Points moved by a pose, in float64. Not by BLAS, whose last bits depend on the CPU."""
    x, y, z = xyz.astype(np.float64, copy=False).T
    with np.errstate(invalid="ignore"):
        return np.column_stack([a * x + b * y + c * z + shift for a, b, c, shift in pose[:3]])
