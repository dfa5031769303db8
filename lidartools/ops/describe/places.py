"""Where to look for a class: the frame that has most of it and, in a map, a place there."""

import numpy as np

from lidartools.core.content import Array, Layer
from lidartools.core.tally import SceneTally, total_counts
from lidartools.ops.delivery.survey import frame_key
from lidartools.ops.describe.shape import Whereabouts

#: A class with more of a frame's voxels is seen at a glance, and needs no place.
_RARE = 0.02
_AXES = np.arange(3)
#: For a class number and an axis.
_KEY_BITS = 14


def rare_places(frame: str, cells: tuple[Layer, Layer], shares: Array) -> tuple[Array, Array]:
    """As sparse sums, the index of the voxel with the most points of each of its rare classes."""
    voxels, pairs = cells
    is_rare = shares < _RARE * shares[1:].sum()
    is_rare[0] = False
    rows = np.flatnonzero(is_rare[pairs["label"]])
    rows = rows[np.argsort(-pairs["count"][rows], kind="stable")]
    numbers, firsts = np.unique(pairs["label"][rows], return_index=True)
    indices = voxels["index"][pairs["voxel"][rows[firsts]]]
    return _keys(frame, numbers).reshape(-1), indices.reshape(-1).astype(np.int64)


def whereabouts(parts: list[SceneTally], numbers: Array, voxel_size: float) -> list[Whereabouts]:
    """For each class, the first frame in which it fills the most voxels."""
    richest = np.array([part.rows("shares").max(axis=0) for part in parts]).argmax(axis=0)
    found: list[Whereabouts] = []
    for number in numbers:
        part = parts[richest[number]]
        frame = part.frames[part.rows("shares")[:, number].argmax()]
        at = _place(part, frame, number, voxel_size) if "places" in part.counts else None
        found.append({"scene": part.scene.name, "frame": frame, "at": at})
    return found


def _place(part: SceneTally, frame: str, number: int, voxel_size: float) -> list[float] | None:
    keys, indices = total_counts([part], "places")
    index = indices[np.isin(keys, _keys(frame, np.array([number])))]
    if not len(index):
        return None
    return ((index + 0.5) * voxel_size / np.array(part.scene.units)).tolist()


def _keys(frame: str, numbers: Array) -> Array:
    return frame_key(frame, _KEY_BITS) + 4 * numbers.astype(np.int64)[:, None] + _AXES
