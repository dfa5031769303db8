"""The predicted frames in which true points may find their nearest."""

import threading
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.columns import UNMATCHED
from lidartools.core.content import Array, Block
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.ops.margins import MARGIN
from lidartools.sources.predictions.by_nearest.index import STEPS_IN_METRE, Index
from lidartools.sources.predictions.by_nearest.placing import Placing
from lidartools.store.piles import take_rows

#: 1 for the points of a frame that its model was trained on.
SEEN = "seen, in training"
#: How many frames are looked into, to judge what their coordinates or ids mean.
JUDGED_FRAMES = 8
#: The parts of one object in two files lie within this many metres of each other.
_OBJECT_GAP = 1.0


class Wanted(NamedTuple):
    """What to take from the predicted frames, and how to place them."""

    columns: Collection[str]
    #: The truth's, whose units a file without any is in.
    scene: Scene
    posed: bool = True
    #: Whether the frames have the layer `model`.
    with_model: bool = False


class Pool:
    """Nothing is read until the index is first asked for, by any thread."""

    def __init__(self, frames: list[Frame], wanted: Wanted, threads: int | None) -> None:
        self.frames, self._wanted, self._threads = frames, wanted, threads
        self._lock = threading.Lock()
        self._index: Index | None = None
        #: The mean position of each frame that has points, in steps. Known with the index.
        self.centres: dict[str, Array] = {}

    @property
    def index(self) -> Index:
        with self._lock:
            if self._index is None:
                self._index = Index(self._pieces(), self._threads)
            return self._index

    def _pieces(self) -> Iterator[Block]:
        renumbered = "predicted_instance" in self._wanted.columns and self._numbered_by_frame()
        if renumbered:
            log.info("each predicted frame numbers its own instances, so they are numbered anew")
        last_id = 0
        for frame in self.frames:
            total, count, ids_before = np.zeros(3), 0, last_id
            for points in self._points_of(frame):
                if renumbered:
                    ids = points["predicted_instance"]
                    points["predicted_instance"] = ids = np.where(ids > 0, ids + ids_before, 0)
                    last_id = max(last_id, int(ids.max(initial=0)))
                total += np.einsum("ij->j", points["xyz"])
                count += len(points["xyz"])
                yield points
            if count:
                self.centres[frame.key] = total / count

    def _points_of(self, frame: Frame) -> Iterator[Block]:
        """Those that have a position and were really predicted."""
        wanted, content = self._wanted, frame.open()
        placing = Placing.of(frame, wanted.scene, wanted.posed)
        marks = frame.columns & {"withheld", UNMATCHED.name, MARGIN.name}
        seen = wanted.with_model and bool(content.layer("model")["seen"])
        for block in content.blocks({"xyz", *wanted.columns, *marks}):
            count = len(block["xyz"])
            points = {name: block[name] for name in wanted.columns}
            points[MARGIN.name] = block.get(MARGIN.name, np.zeros(count, np.uint8)) != 0
            if wanted.with_model:
                points[SEEN] = np.full(count, seen)
            if UNMATCHED.name in block:
                blank = (block[UNMATCHED.name] != 0) & (block["prediction"] == 0)
                block = {**block, "withheld": blank | (block.get("withheld", 0) != 0)}
            rows, xyz = placing(block)
            yield {**(points if len(rows) == count else take_rows(points, rows)), "xyz": xyz}

    def _numbered_by_frame(self) -> bool:
        """Whether an id that two frames share is mostly of two objects, far apart."""
        if len(self.frames) < 2:
            return False
        boxes: dict[int, list[Array]] = {}
        for frame in self.frames[:JUDGED_FRAMES]:
            for instance, box in _instance_boxes(next(self._points_of(frame))):
                boxes.setdefault(instance, []).append(box)
        apart = [not _any_touch(np.array(found)) for found in boxes.values() if len(found) > 1]
        return 2 * sum(apart) > len(apart)


def _instance_boxes(points: Block) -> Iterator[tuple[int, Array]]:
    members = np.flatnonzero(points["predicted_instance"] > 0)
    members = members[np.argsort(points["predicted_instance"][members])]
    ids, starts = np.unique(points["predicted_instance"][members], return_index=True)
    xyz = points["xyz"][members]
    corners = np.minimum.reduceat(xyz, starts), np.maximum.reduceat(xyz, starts)
    return zip(ids.tolist(), np.stack(corners, axis=1), strict=True)


def _any_touch(boxes: Array) -> bool:
    low, high = boxes[:, 0], boxes[:, 1] + _OBJECT_GAP * STEPS_IN_METRE
    touching = ((low[:, None] <= high) & (low <= high[:, None])).all(axis=2)
    return bool(np.triu(touching, 1).any())
