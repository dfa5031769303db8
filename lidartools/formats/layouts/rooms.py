"""S3DIS: a folder per room, and in it a text file per object, named after its class."""

import filecmp
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lidartools.core.content import Block, Content, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.formats.clouds import text
from lidartools.formats.clouds.content import CloudContent
from lidartools.formats.clouds.fields import Roles, find_roles
from lidartools.formats.clouds.raw import Record
from lidartools.formats.dataset import load_dataset
from lidartools.formats.folders import natural, stems
from lidartools.formats.reader import Reader

_IDS = ("raw_label", "instance")
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
#: What a file manager calls a second copy.
_COPY = re.compile(r"(.*) \(\d+\)")


class Rooms(Reader):
    name = "rooms"
    looks_for = "Area_*/*/Annotations"

    def recognises(self) -> bool:
        return bool(self._rooms)

    @cached_property
    def _rooms(self) -> list[Path]:
        for depth in range(4 if self.path.is_dir() else 0):
            found = [f.parent for f in self.path.resolve().glob("*/" * depth + "Annotations")]
            rooms = [room for room in found if room.parent.name.startswith("Area_")]
            if rooms:
                return sorted(rooms, key=lambda room: natural(str(room)))
        return []

    def list_frames(self) -> Source:
        dataset = self.datasets[0]
        if not dataset.label_set.classes:
            dataset = replace(dataset, label_set_node=load_dataset("s3dis").label_set_node)
        source = dataset.provenance(self.reading.label_set)
        ids = {entry.name: entry.id or 0 for entry in dataset.label_set.classes}
        names = self.reading.take("columns") or dataset.columns or load_dataset("s3dis").columns
        bare = Record(names, "float64").without_points()
        roles = find_roles(bare, {"label": "none", "instance": "none"})
        extras = {"fields": {"raw_label": "Annotations/"}}
        frames = [
            Frame(
                dataset.make_scene(f"{room.parent.name}/{room.name}", source, extras=extras),
                "0",
                frozenset({*roles.columns, *_IDS}),
                partial(_Room, room / "Annotations", names, roles, ids),
            )
            for room in self._rooms
        ]
        inputs = tuple(f"{room}/Annotations/" for room in self._rooms)
        header = Header(source.label_set, double=True, columns=roles.declared, inputs=inputs)
        return Source(header, frames)


class _Room(Content):
    long = True

    def __init__(
        self, folder: Path, fields: tuple[str, ...], roles: Roles, ids: dict[str, int]
    ) -> None:
        self._folder, self._fields, self._roles, self._ids = folder, fields, roles, ids

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        pieces = self._objects(set(columns).difference(_IDS) or {"xyz"})
        return in_blocks({name: piece[name] for name in columns} for piece in pieces)

    def _objects(self, columns: set[str]) -> Iterator[Block]:
        last_class = list(self._ids.values())[-1]
        for number, name in enumerate(self._names(), 1):
            # Objects of no listed class, such as stairs, are clutter.
            raw_id = self._ids.get(name.rsplit("_", 1)[0], last_class)
            for block in self._read(self._folder / f"{name}.txt", columns):
                constant = partial(np.full, length(block), dtype=np.int32)
                yield {**block, "raw_label": constant(raw_id), "instance": constant(number)}

    def _names(self) -> Iterator[str]:
        """Each object once: the download has a second copy of one."""
        names = stems(self._folder, ".txt")
        for name in sorted(names):
            copy = _COPY.fullmatch(name)
            if not (copy and copy[1] in names):
                yield name
                continue
            second, first = (self._folder / f"{each}.txt" for each in copy.group(0, 1))
            if not filecmp.cmp(first, second, shallow=False):
                raise DataError(
                    f"{second} is named as a copy of {first.name}, but differs from it. "
                    "Delete one, or give it a number of its own."
                )

    def _read(self, path: Path, columns: set[str]) -> list[Block]:
        try:
            return self._parse(path, columns)
        except DataError:
            mended = _without_control_bytes(path.read_bytes(), len(self._fields))
            if mended is None:
                raise
        with TemporaryDirectory() as folder:
            copy = Path(folder) / path.name
            copy.write_bytes(mended)
            try:
                return self._parse(copy, columns)
            except DataError as error:
                raise DataError(str(error).replace(str(copy), str(path))) from None

    def _parse(self, path: Path, columns: set[str]) -> list[Block]:
        (cloud,) = text.open_clouds(path, self._fields)
        return list(CloudContent(cloud, self._roles).blocks(columns))


def _without_control_bytes(content: bytes, width: int) -> bytes | None:
    """The download has such bytes in place of a space, and within a colour.

    None if there are none, or if one lies within a coordinate, which is never guessed.
    """
    lines = content.split(b"\n")
    damaged = [number for number, line in enumerate(lines) if _CONTROL.search(line)]
    for number in damaged:
        cells = _CONTROL.sub(b" ", lines[number]).split()
        if len(cells) not in (0, width):
            if any(map(_CONTROL.search, lines[number].split()[:3])):
                return None
            cells = _CONTROL.sub(b"", lines[number]).split()
        lines[number] = b" ".join(cells)
    return b"\n".join(lines) if damaged else None
