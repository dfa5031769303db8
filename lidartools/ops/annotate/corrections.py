"""A person's corrections as labels."""

from collections.abc import Mapping

import numpy as np

from lidartools.core.content import Block, Content, length
from lidartools.core.corrections import Correction
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.origins import Origin
from lidartools.ops.annotate.labeller import Proposal, Proposer
from lidartools.ops.annotate.raw_ids import RawIds, with_ids_for


class Correct:
    #: It only keeps those that are there.
    gives_instances = False

    def __init__(self, by_frame: Mapping[str, list[Correction]], label_set: LabelSet) -> None:
        """Of the corrections of one frame's key, the later wins."""
        self._by_frame, self._label_set = by_frame, label_set

    def start(self, frame: Frame, content: Content) -> Proposer | None:
        if frame.key not in self._by_frame:
            return None
        return _Correcting(frame, self._by_frame[frame.key], self._label_set)


class _Correcting:
    def __init__(self, frame: Frame, corrections: list[Correction], label_set: LabelSet) -> None:
        self.needs = frame.columns & {"raw_label", "instance"}
        self._corrections = corrections
        self._ids = RawIds(with_ids_for(label_set, frame.scene).source, label_set)
        self._is_thing = [False, *(entry.thing for entry in label_set.classes)]
        self._start = 0

    def propose(self, block: Block) -> Proposal:
        count = length(block)
        label, raw_label = np.zeros(count, np.uint16), np.zeros(count, np.int32)
        old_ids = block.get("raw_label", np.full(count, self._ids.none))
        instance = np.array(block.get("instance", np.zeros(count)), np.int32)
        for _, points, old, new in self._corrections:
            rows = points.rows_in(self._start, self._start + count)
            label[rows] = new
            for raw_id in np.unique(old_ids[rows]).tolist():
                raw_label[rows[old_ids[rows] == raw_id]] = self._ids.instead_of(raw_id, new)
            # Road that was taken for part of a car is no longer part of that car.
            if self._is_thing[old] and not self._is_thing[new]:
                instance[rows] = 0
        self._start += count
        return Proposal(label, Origin.CORRECTION, instance, None, raw_label, has_own_instances=True)
