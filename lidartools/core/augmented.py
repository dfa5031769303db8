"""What frames keep of having been augmented."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise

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
#: Ends the words for predictions that only followed their points through --corrupt.
_UNCORRUPTED = ", from before the frames were corrupted"


def augmentations(scenes: Iterable[Scene]) -> list[str]:
    return list(dict.fromkeys(words for s in scenes for words in s.extras.get(AUGMENTED, ())))


def options_of(scene: Scene) -> list[str]:
    """Each option and value that augmented the scene, in order."""
    return " ".join(scene.extras.get(AUGMENTED, ())).split()


def with_outdated_predictions(scene: Scene) -> Scene:
    """A scene whose predictions say nothing of its corruption. New ones replace these words."""
    words = scene.extras.get("predicted_in", "predictions").removesuffix(_UNCORRUPTED)
    return replace(scene, extras=scene.extras | {"predicted_in": words + _UNCORRUPTED})


def corruption_of(scenes: Iterable[Scene]) -> str | None:
    """The NAME:LEVEL under which all the scenes were predicted. Several are joined by +."""
    found = set()
    for scene in scenes:
        if scene.extras.get("predicted_in", "").endswith(_UNCORRUPTED):
            return None
        given = pairwise(options_of(scene))
        found.add("+".join(value for option, value in given if option == "--corrupt"))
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
