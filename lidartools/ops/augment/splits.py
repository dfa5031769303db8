"""Splits, across which no step lends points."""

from lidartools.core.frame import Frame
from lidartools.core.scene import usual_split

HELD_OUT = frozenset({"valid", "test"})


def split_of(frame: Frame) -> str:
    return usual_split(frame.split or frame.scene.split)
