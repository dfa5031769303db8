"""S3DIS: a folder per room, and in it a text file per object, named after its class."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import Block, Content, in_blocks, length
from lidartools.core.frame import Frame
from lidartools.core.scene import Provenance
from lidartools.formats.clouds import text
from lidartools.formats.clouds.fields import CloudContent, find_roles
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import natural, stems

_COLUMNS = frozenset({"xyz", "rgb", "raw_label", "instance"})


def find_rooms(path: Path) -> list[Path]:
    root = path.resolve()
    for depth in range(4):
        found = [folder.parent for folder in root.glob("*/" * depth + "Annotations")]
        rooms = [room for room in found if room.parent.name.startswith("Area_")]
        if rooms:
            return sorted(rooms, key=lambda room: natural(str(room)))
    return []


def list_frames(rooms: list[Path], dataset: Dataset, source: Provenance) -> list[Frame]:
    ids = {entry.name: entry.id or 0 for entry in dataset.label_set.classes}
    return [
        Frame(
            dataset.make_scene(f"{room.parent.name}/{room.name}", source),
            "0",
            _COLUMNS,
            partial(_Room, room / "Annotations", dataset.columns, ids),
        )
        for room in rooms
    ]


class _Room(Content):
    long = True

    def __init__(self, folder: Path, fields: tuple[str, ...], ids: dict[str, int]) -> None:
        self._folder, self._fields, self._ids = folder, fields, ids

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        pieces = self._objects({"xyz", "rgb"} & set(columns) or {"xyz"})
        return in_blocks({name: piece[name] for name in columns} for piece in pieces)

    def _objects(self, columns: set[str]) -> Iterator[Block]:
        last_class = list(self._ids.values())[-1]
        for number, name in enumerate(sorted(stems(self._folder, ".txt")), 1):
            path = self._folder / f"{name}.txt"
            (cloud,) = text.open_clouds(path, self._fields)
            # Objects of no listed class, such as stairs, are clutter.
            raw_id = self._ids.get(name.rsplit("_", 1)[0], last_class)
            for block in CloudContent(cloud, find_roles(cloud, {})).blocks(columns):
                constant = partial(np.full, length(block), dtype=np.int32)
                yield {**block, "raw_label": constant(raw_id), "instance": constant(number)}
