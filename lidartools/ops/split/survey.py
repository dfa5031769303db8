"""What a split must know of each frame: its classes and, in a map, where its points lie."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.ops import boxes
from lidartools.ops.margins import MARGIN
from lidartools.ops.split.rule import Splitting
from lidartools.ops.withheld import hide_withheld

#: A part with under this share of its due of a class's points has too few to learn or score it.
_SCARCE = 0.1


class FrameSurvey(NamedTuple):
    #: Its own points in each class, after those with none.
    counts: Array
    #: Around all its points, in the map's units, if it is of a map.
    box: Array


def survey_frame(classes: int, rule: Splitting, frame: Frame, content: Content) -> FrameSurvey:
    # With a CRS, even a scan has a place among the other scenes.
    is_map = (bool(frame.scene.crs) or not frame.scene.scan) and not rule.within
    columns = frame.columns & {"label", "withheld", MARGIN.name}
    columns |= frame.columns & {"xyz"} if is_map else set()
    counts, extents = np.zeros(classes + 1, np.int64), [boxes.NO_BOX]
    for block in content.blocks(columns):
        if "xyz" in block:
            extents.append(_box(frame, block.pop("xyz")))
        labels = hide_withheld(block)["label"]
        own = labels[block[MARGIN.name] == 0] if MARGIN.name in block else labels
        counts += np.bincount(own, minlength=classes + 1)
    return FrameSurvey(counts, boxes.around(np.array(extents)))


def _box(frame: Frame, xyz: Array) -> Array:
    xyz = xyz[frame.scene.valid(xyz)]
    if (pose := frame.place().pose) is not None:
        xyz = transform(pose, xyz)
    return boxes.box_of(xyz[:, 0], xyz[:, 1])


class Coverage(NamedTuple):
    """Of the classes that the frames hold, how many some part lacks, or has too few points of."""

    untrained: int
    missing: int
    scarce: int


@dataclass(frozen=True)
class Survey:
    """Some frames, and a row for each."""

    frames: list[Frame]
    points: Array
    #: [N, K]: the points of each class that occurs, and those classes' names.
    classes: Array
    names: list[str]
    #: In metres. NaN for a frame that has no place on the ground.
    boxes: Array

    @classmethod
    def of(cls, frames: list[Frame], counts: Array, names: list[str], extents: Array) -> Survey:
        present = np.flatnonzero(counts[:, 1:].any(axis=0))
        held = [names[number] for number in present]
        return cls(frames, counts.sum(axis=1), counts[:, 1:][:, present], held, extents)

    def take(self, rows: Array) -> Survey:
        frames = [self.frames[row] for row in rows]
        return Survey(frames, self.points[rows], self.classes[rows], self.names, self.boxes[rows])

    @property
    def placed(self) -> Array:
        return ~np.isnan(self.boxes[:, 0])

    @property
    def scenes(self) -> dict[str, list[int]]:
        """The rows of each scene."""
        scenes: dict[str, list[int]] = {}
        for row, frame in enumerate(self.frames):
            scenes.setdefault(frame.scene.name, []).append(row)
        return scenes

    def coverage(self, division: Array, parts: tuple[int, ...]) -> Coverage:
        """The first of `parts` is the one to train on."""
        totals = self.classes.sum(axis=0)
        held = np.array([self.classes[division == part].sum(axis=0) for part in parts])
        sizes = held.sum(axis=1, keepdims=True) / max(totals.sum(), 1)
        missing = (held == 0) & (totals > 0)
        scarce = held < _SCARCE * sizes * totals
        return Coverage(int(missing[0].sum()), int(missing.sum()), int(scarce.sum()))
