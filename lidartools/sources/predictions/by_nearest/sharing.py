"""Whether frames lie on one map, so that a point may take its prediction from any file."""

from itertools import combinations

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.sources.predictions.by_nearest.placing import Placing
from lidartools.sources.predictions.by_nearest.pool import JUDGED_FRAMES

#: Tiles may overlap at their edges, but not by this share of the smaller one's ground.
_PILED = 0.5


def are_maps(truth: Source) -> bool:
    return bool(truth.frames) and not any(scene.scan for scene in truth.scenes.values())


def have_no_crs(truth: Source) -> bool:
    return not any(scene.crs for scene in truth.scenes.values())


def have_own_coordinates(truth: Source, predicted: list[Frame]) -> bool:
    """Whether they are like rooms: of the same names, in no CRS, and lying on top of each other."""
    if not have_no_crs(truth):
        return False
    if set(map(_short_name, truth.frames)).isdisjoint(map(_short_name, predicted)):
        return False
    return _are_piled(predicted) or _are_piled(truth.frames)


def _short_name(frame: Frame) -> tuple[str, str]:
    return frame.scene.name.rpartition("/")[2], frame.name


def _are_piled(frames: list[Frame]) -> bool:
    judged = [f for f in frames if "xyz" in f.columns and not f.fault][:JUDGED_FRAMES]
    boxes = [box for frame in judged if len(judged) > 1 and (box := _ground(frame)) is not None]
    for one, other in combinations(boxes, 2):
        shared = np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])
        smaller = min(np.prod(box[1] - box[0]) for box in (one, other))
        if (shared >= 0).all() and np.prod(shared) >= _PILED * smaller > 0:
            return True
    return False


def _ground(frame: Frame) -> Array | None:
    """The lowest and highest x and y of a frame's first block."""
    block = next(frame.open().blocks(frame.columns & {"xyz", "withheld"}))
    xy = Placing(frame.scene, frame.place().pose)(block)[1][:, :2]
    return np.array([xy.min(axis=0), xy.max(axis=0)]) if len(xy) else None
