"""Labels from the nearest labelled frames before and after each frame, through the poses."""

import threading
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, zip_longest
from weakref import WeakKeyDictionary

import numpy as np

from lidartools.core.content import Array, Block, Content, InMemory, concatenate, length
from lidartools.core.frame import Frame
from lidartools.core.origins import BY_MODEL, Origin
from lidartools.ops.annotate import merging, ranks
from lidartools.ops.annotate.apply import Annotate
from lidartools.ops.annotate.carrying import Keyframe, Scan
from lidartools.ops.annotate.labeller import Proposal, Proposer
from lidartools.ops.annotate.merging import ORIGIN
from lidartools.ops.context import Neighbour, Window, neighbours_of

#: How many frames labels are carried, unless the user says, and at most.
NEIGHBOURS, MOST_NEIGHBOURS = 20, 100
#: A frame takes labels from this many labelled frames on each side.
_KEYFRAMES_A_SIDE = 3


def window_for(neighbours: int) -> Window:
    return Window(neighbours, neighbours, merging.COLUMNS | {"xyz"})


class Propagate:
    """Its frames must come from `with_windows`, with a window from `window_for`."""

    def __init__(
        self, carried: Annotate, is_keyframe: Callable[[Frame], bool], gives_instances: bool
    ) -> None:
        """`carried` gives a keyframe the labels to carry: its own, and those of its boxes."""
        self._carried, self._is_keyframe = carried, is_keyframe
        self.gives_instances = gives_instances
        self._dynamic = np.array([False, *(entry.dynamic for entry in carried.label_set.classes)])
        #: An entry goes when its frame has left the last window.
        self._keyframes: WeakKeyDictionary[Neighbour, Keyframe | None] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def start(self, frame: Frame, content: Content) -> Proposer | None:
        window = neighbours_of(content)
        if not _is_placed(frame):
            return None
        sides = [islice(self._along(window, step), _KEYFRAMES_A_SIDE) for step in (-1, 1)]
        rounds = [
            [found for _, found in sorted(filter(None, pair))] for pair in zip_longest(*sides)
        ]
        if not rounds:
            return None
        points = window[0].points()
        valid = frame.scene.valid(points["xyz"])
        scan = Scan(frame.scene.from_sensor(points["xyz"][valid]), _sensor_pose(frame))
        wanted = np.flatnonzero(self._labels_of(window[0])["label"][valid] == 0)
        carried = _blank(len(valid))
        for name, values in _carry(rounds, scan, wanted).items():
            carried[name][valid] = values
        return _InTurn(carried)

    def _along(
        self, window: Mapping[int, Neighbour], step: int
    ) -> Iterator[tuple[tuple[int, int], Keyframe]]:
        """The keyframes on one side, nearest first, each after what it sorts by."""
        for offset in sorted((offset for offset in window if offset * step > 0), key=abs):
            with self._lock:
                if window[offset] not in self._keyframes:
                    self._keyframes[window[offset]] = self._as_keyframe(window[offset])
                keyframe = self._keyframes[window[offset]]
            if keyframe:
                yield (abs(offset), offset), keyframe

    def _as_keyframe(self, neighbour: Neighbour) -> Keyframe | None:
        frame = neighbour.frame
        may_have_labels = "label" in frame.columns or self._carried.labellers
        if not (may_have_labels and self._is_keyframe(frame) and _is_placed(frame)):
            return None
        points, labels = neighbour.points(), self._labels_of(neighbour)
        valid = frame.scene.valid(points["xyz"])
        if not labels["label"][valid].any():
            return None
        labels = {name: values[valid] for name, values in labels.items()}
        xyz = frame.scene.from_sensor(points["xyz"][valid])
        return Keyframe(xyz, _sensor_pose(frame), labels, self._dynamic)

    def _labels_of(self, neighbour: Neighbour) -> Block:
        blocks = self._carried.labelled_blocks(neighbour.frame, InMemory(neighbour.points()))
        return concatenate([_to_carry(labels) for _, labels in blocks])


def _is_placed(frame: Frame) -> bool:
    return "xyz" in frame.columns and frame.place().pose is not None


def _sensor_pose(frame: Frame) -> Array:
    """From metres about the sensor to metres in the world."""
    pose = np.array(frame.place().pose)
    viewpoint = -frame.scene.from_sensor(np.zeros(3))
    pose[:3, 3] = frame.scene.in_metres(pose[:3, 3]) + pose[:3, :3] @ viewpoint
    return pose


def _to_carry(labels: merging.Labels) -> Block:
    """Labels that were carried here go no further, as their errors would add up."""
    first_hand = labels.labelled & ~ranks.is_among(labels.origin, ranks.PROPAGATED)
    by_model = ranks.is_among(labels.origin, BY_MODEL)
    origin = np.where(by_model, Origin.PROPAGATED_FROM_MODEL, Origin.PROPAGATED).astype(np.uint8)
    return labels.columns() | {"label": labels.label * first_hand, ORIGIN: origin}


def _blank(count: int) -> Block:
    types = {"label": np.uint16, "raw_label": np.int32, "instance": np.int32, ORIGIN: np.uint8}
    return {name: np.zeros(count, dtype) for name, dtype in types.items()}


def _carry(rounds: list[list[Keyframe]], scan: Scan, wanted: Array) -> Block:
    """Each round has a keyframe from each side, the nearer first, and fills what is still open."""
    carried = _blank(len(scan.xyz))
    for keyframes in rounds:
        if not len(wanted):
            break
        found = [_take(keyframe, keyframe.sources_for(scan, wanted)) for keyframe in keyframes]
        label = _agreed(found[0], found[-1])
        for labels in reversed(found):
            given = (labels["label"] == label) & (label > 0)
            for name, values in labels.items():
                carried[name][wanted[given]] = values[given]
        wanted = wanted[(found[0]["label"] == 0) & (found[-1]["label"] == 0)]
    return carried


def _take(keyframe: Keyframe, sources: Array) -> Block:
    labels = {name: values[sources] for name, values in keyframe.labels.items()}
    return labels | {"label": labels["label"] * (sources >= 0)}


def _agreed(one: Block, other: Block) -> Array:
    """The class of the more trusted side, and none where equals give different ones."""
    trust, other_trust = (
        ranks.rank_of(side[ORIGIN]) * (side["label"] > 0) for side in (one, other)
    )
    label = np.where(trust >= other_trust, one["label"], other["label"])
    return label * ((trust != other_trust) | (one["label"] == other["label"]))


class _InTurn:
    """A whole frame's labels, block by block."""

    needs = frozenset({"xyz"})

    def __init__(self, labels: Block) -> None:
        self._labels, self._start = labels, 0

    def propose(self, block: Block) -> Proposal:
        rows = slice(self._start, self._start + length(block))
        self._start = rows.stop
        own = {name: values[rows] for name, values in self._labels.items()}
        return Proposal(
            own["label"],
            own[ORIGIN],
            own["instance"],
            raw_label=own["raw_label"],
            has_own_instances=True,
        )
