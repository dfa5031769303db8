"""3D boxes that were drawn around objects, in one form for every file format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lidartools.core.content import Array


@dataclass(frozen=True)
class Boxes:
    """The boxes of one frame. Each array has a row for each box."""

    #: Its class, as its file calls it.
    names: Sequence[str]
    #: What its file calls the object in every frame, or "" if it is not tracked.
    tracks: Sequence[str]
    #: [n, 3], in the frame's own coordinates.
    centres: Array
    #: [n, 3, 3]. The columns are the directions of the box's length, width and height.
    axes: Array
    #: [n, 3]: length, width and height.
    sizes: Array

    def __len__(self) -> int:
        return len(self.names)

    def moved(self, pose: Array) -> Boxes:
        turn, shift = pose[:3, :3], pose[:3, 3]
        return replace(self, centres=self.centres @ turn.T + shift, axes=turn @ self.axes)

    def in_metres(self, units: Sequence[float]) -> Boxes:
        """`units` are the metres per unit of x, y and z."""
        stretch = np.linalg.norm(self.axes * np.reshape(units, (3, 1)), axis=1)
        return replace(self, centres=self.centres * units, sizes=self.sizes * stretch)


@dataclass(frozen=True)
class Drawing:
    """Some boxes, and what their file says of the frame that they belong to."""

    boxes: Boxes
    file: Path
    #: The frame's name. Boxes without one stand still in the world, for all frames of their scene.
    frame: str | None
    #: The names that lead to the frame, such as its scene's. Tracks are numbered within them.
    folders: tuple[str, ...] = ()
    #: What its benchmark calls the frame, which says more than any name.
    token: str = ""
    #: Whether the frame is named by the boxes' file, and not by a line in it.
    named_by_file: bool = True

    def __str__(self) -> str:
        if self.named_by_file:
            return self.file.name
        return "/".join([*self.folders, self.frame or ""]).strip("/") or self.file.name
