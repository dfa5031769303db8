"""Knowing the points of training maps again, however they have been cut or ordered since."""

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.frame import Frame
from lidartools.ops.fingerprints import marks_of
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames

#: A frame was trained on if more of its marks are known. Neighbours may share points on a border.
_SEEN_SHARE = 0.02


def marks_of_maps(frames: list[Frame], threads: int) -> Array:
    """Sorted. Scans are never cut, and their fingerprints tell them."""
    maps = [frame for frame in frames if not frame.scene.scan]
    with Progress(len(maps)) as progress:
        found = list(map_frames(maps, _marks_of_frame, threads, progress))
    return np.unique(np.concatenate([np.zeros(0, np.uint64), *found]))


def were_seen(marks: Array, known: Array) -> bool:
    """Whether a frame with these marks holds points of the maps that have the sorted `known`."""
    is_known = np.searchsorted(known, marks, "left") < np.searchsorted(known, marks, "right")
    return bool(np.count_nonzero(is_known) > _SEEN_SHARE * len(marks))


def _marks_of_frame(frame: Frame, content: Content) -> Array:
    blocks = hiding_withheld(frame, content).blocks({"xyz"})
    return np.concatenate([marks_of(block["xyz"]) for block in blocks])
