"""What every reader of other people's data is. `detect.READERS` lists them."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from lidartools.core.source import Source
from lidartools.formats.dataset import Dataset, built_in_datasets
from lidartools.formats.reading import Reading


class Reader(ABC):
    """One way to lay out frames, tried on one path."""

    #: What --from and a definition's `layout` call it.
    name: ClassVar[str]
    #: In words, for the error when no reader recognises a path.
    looks_for: ClassVar[str]

    def __init__(self, path: Path, reading: Reading, stated: Dataset | None) -> None:
        """`stated` is the definition that --from or a lidartools.yaml gave."""
        self.path, self.reading, self.stated = path, reading, stated

    @abstractmethod
    def recognises(self) -> bool:
        """Whether the path is of this layout, judging by names or by a few bytes."""

    @abstractmethod
    def list_frames(self) -> Source:
        """The frames, with raw ids. `Header.inputs` must name all that they are read from."""

    @cached_property
    def datasets(self) -> list[Dataset]:
        """The datasets that the path may hold."""
        if self.stated:
            return [self.stated]
        return [dataset for dataset in built_in_datasets() if dataset.layout == self.name]
