"""A frame: one scan or tile, listed without reading its points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from lidartools.core.content import Array, Content
from lidartools.core.errors import DataError
from lidartools.core.scene import Scene


class Place(NamedTuple):
    #: Sensor to world, 4 x 4.
    pose: Array | None = None
    #: Seconds.
    time: float | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    scene: Scene
    name: str
    columns: frozenset[str]
    #: Frames of a pipe must be opened in order, each at most once.
    open: Callable[[], Content]
    #: A callable, so that commands that need no poses read none.
    place: Callable[[], Place] = Place
    #: What its benchmark calls the frame, where that is not its name: a nuScenes token.
    token: str = ""
    #: Its split, in a dataset that divides scenes between splits.
    split: str | None = None
    #: What is wrong with it, as far as listing it showed. An error only if it is selected.
    fault: str = ""
    #: The file to name in an error about its ids, where that says more than its key.
    file: str = ""
    #: Why its bytes do not look like what they are read as. Slow, so only `check` asks.
    doubts: Callable[[], list[str]] = list

    @property
    def key(self) -> str:
        return f"{self.scene.name}/{self.name}"

    def with_content(
        self, columns: frozenset[str], open: Callable[[], Content], scene: Scene | None = None
    ) -> Frame:
        """As `dataclasses.replace`, which is slow enough to show on a list of many frames."""
        return Frame(
            scene or self.scene, self.name, columns, open, self.place, self.token, self.split,
            self.fault, self.file, self.doubts,
        )  # fmt: skip

    def need(self, column: str, remedy: str) -> None:
        if column not in self.columns:
            what = "points" if column == "xyz" else f"{column}s"
            raise DataError(f"{self.key} has no {what}. {remedy}")
