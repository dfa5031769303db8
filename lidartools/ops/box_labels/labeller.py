"""Giving each point the class and the instance of the box that it is in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lidartools.core.boxes import Drawing
from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import listed, plural
from lidartools.core.frame import Frame
from lidartools.core.origins import Origin
from lidartools.ops.annotate.labeller import Proposal
from lidartools.ops.box_labels.floor import Floor
from lidartools.ops.box_labels.inside import Box, SortedPoints


class Meaning(NamedTuple):
    """Some boxes, with the class and the instance that each gives."""

    drawing: Drawing
    labels: Array
    instances: Array


class _Object(NamedTuple):
    box: Box
    floor: Floor
    label: int
    instance: int


class BoxLabeller:
    gives_instances = True

    def __init__(self, by_frame: Mapping[str, Sequence[Meaning]]) -> None:
        self._by_frame = by_frame
        #: For each frame with boxes of its own that was read, whether any held a point.
        self._hit: dict[str, bool] = {}

    def start(self, frame: Frame, content: Content) -> "_InFrame | None":
        meanings = self._by_frame.get(frame.key, ())
        objects = [each for meaning in meanings for each in _objects(meaning, frame)]
        if not objects:
            return None
        work = _InFrame(frame, objects, self._hit)
        if content.long:
            content.hold()
            work.see_ground(content)
        return work

    def warnings(self) -> list[str]:
        """What the frames that were read showed to be amiss."""
        missed = sorted(key for key, hit in self._hit.items() if not hit)
        standing = any(m.drawing.frame is None for key in missed for m in self._by_frame[key])
        if not missed or (standing and len(missed) < len(self._hit)):
            return []
        return [
            f"no box holds a point in {plural(len(missed), 'frame')}: {listed(missed, 5)}. "
            "Are the boxes in the coordinates of these points?"
        ]


def _objects(meaning: Meaning, frame: Frame) -> Iterator[_Object]:
    boxes, scene = meaning.drawing.boxes, frame.scene
    boxes = boxes.in_metres(scene.in_metres(np.ones(3)).tolist())
    if meaning.drawing.frame is None and scene.scan and (pose := frame.place().pose) is not None:
        boxes = boxes.moved(np.linalg.inv(pose))
    for number in range(len(boxes)):
        box = Box.upright(boxes.centres[number], boxes.axes[number], boxes.sizes[number])
        yield _Object(box, Floor(box), meaning.labels[number], meaning.instances[number])


class _InFrame:
    needs = frozenset({"xyz"})

    def __init__(self, frame: Frame, objects: list[_Object], hit: dict[str, bool]) -> None:
        self._frame, self._hit = frame, hit
        self._objects = sorted(objects, key=lambda each: -each.box.volume)
        self._ground_seen = False

    def see_ground(self, content: Content) -> None:
        """A pass of its own, as the ground around a box may come in a later block."""
        for block in content.blocks(self.needs):
            points = self._sorted(block)
            for each in self._objects:
                each.floor.see(points)
        self._ground_seen = True

    def propose(self, block: Block) -> Proposal:
        points, count = self._sorted(block), len(block["xyz"])
        label, instance = np.zeros(count, np.uint16), np.zeros(count, np.int32)
        # Of the box that has each point so far: its volume, and how deep in it the point is.
        volume, depth = np.full(count, np.inf), np.zeros(count)
        self._hit.setdefault(self._frame.key, False)
        for each in self._objects:
            inside, local = points.within(each.box)
            if not len(inside):
                continue
            self._hit[self._frame.key] = True
            if not self._ground_seen:
                each.floor.see(points)
            own_depth = each.box.depth(local)
            # A far smaller box is a thing at the other's side, or in it. Peers share the overlap.
            wins = (2 * each.box.volume < volume[inside]) | (own_depth > depth[inside])
            wins &= ~each.floor.is_ground(local)
            won = inside[wins]
            label[won], instance[won] = each.label, each.instance if each.label else 0
            volume[won], depth[won] = each.box.volume, own_depth[wins]
        return Proposal(label, Origin.BOX, instance)

    def _sorted(self, block: Block) -> SortedPoints:
        scene, xyz = self._frame.scene, block["xyz"]
        return SortedPoints(np.where(scene.valid(xyz)[:, None], scene.in_metres(xyz), np.nan))
