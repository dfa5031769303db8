"""What frames keep of having been augmented."""

import re
from collections.abc import Iterable

from lidartools.core.scene import Scene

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
