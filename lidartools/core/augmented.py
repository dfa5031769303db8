"""What frames keep of having been augmented."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.content import Layer, Wrapped
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source

#: In `Scene.extras`: the options of each `augment` that the scene went through.
AUGMENTED = "augmented"
#: A layer whose column `hash` tells the recorded frames that a frame was made of: their
#: fingerprints for a scan, and their marks for a map. It has no rows for a recorded frame.
RECORDED = "recorded"


def augmentations(scenes: Iterable[Scene]) -> list[str]:
    return list(dict.fromkeys(words for s in scenes for words in s.extras.get(AUGMENTED, ())))


def corruption_of(scenes: Iterable[Scene]) -> str | None:
    """NAME:LEVEL, if all the scenes have the same. Several in a row are joined by +."""
    found = {
        "+".join(re.findall(r"--corrupt (\S+)", " ".join(scene.extras.get(AUGMENTED, ()))))
        for scene in scenes
    }
    return (found.pop() or None) if len(found) == 1 else None


def with_recorded_layer(source: Source) -> Source:
    """Frames that can join augmented ones, which would otherwise lose the layer."""

    def change(part: Source) -> Source:
        frames = [f.with_content(f.columns, partial(_NoneRecorded, f)) for f in part.frames]
        return replace(part, frames=frames).with_header(layers=part.header.layers | {RECORDED: {}})

    return source if RECORDED in source.header.layers else source.each(change)


class _NoneRecorded(Wrapped):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.open())

    def layer(self, name: str) -> Layer:
        return {"hash": np.zeros(0, np.uint64)} if name == RECORDED else self.inner.layer(name)
