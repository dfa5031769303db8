"""Frames in a plain HDF5 file."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import BLOCK_POINTS, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.store import layout
from lidartools.store.checked import Appender, Checked, damage_is_an_error, write_array
from lidartools.store.file import Stored, creating, seal


def write_frames(source: Source, path: Path | IO[bytes], compress: bool = False) -> None:
    header = source.header
    frames: list[Frame] = []
    with creating(path) as file:
        groups = _Groups(file, header, compress)
        for part in source.parts():
            if part is not source:
                header = replace(header, shard=None)
            groups.add_columns(part.columns)
            for frame in part.frames:
                groups.add_frame(frame)
            frames += part.frames
        groups.close()
        layout.write_frame_table(file, frames)
        scenes = {frame.scene.name: frame.scene for frame in frames}
        seal(file, "frames", header, scenes.values(), groups.columns.values())


class _Groups:
    """The growing datasets of /points and of each layer."""

    def __init__(self, file: h5py.File, header: Header, compress: bool) -> None:
        self._file, self._header, self._compress = file, header, compress
        self._appenders: dict[str, Appender] = {}
        self.columns: dict[str, Column] = {}
        self._offsets = {name: [0] for name in ("points", *header.layers) if name in layout.TABLES}

    def add_columns(self, columns: list[Column]) -> None:
        """Start new columns, blank for the points already written."""
        written = self._offsets["points"][-1]
        for column in columns:
            if known := self.columns.get(column.name):
                if known.joined(column) != known:
                    raise DataError(
                        f"the pipe goes from {known.type} to {column.type} in its {column.name} "
                        "column. Give its parts as separate arguments."
                    )
                continue
            self.columns[column.name] = column
            for start in range(0, written, BLOCK_POINTS):
                count = min(BLOCK_POINTS, written - start)
                self._append("points", {column.name: column.zeros(count)})

    def add_frame(self, frame: Frame) -> None:
        content = frame.open()
        for offsets in self._offsets.values():
            offsets.append(offsets[-1])
        for block in content.blocks(frame.columns) if frame.columns else ():
            self._append("points", layout.point_rows(block, self.columns.values()))
            self._offsets["points"][-1] += length(block)
        for group, rows in layout.layer_rows(content, self._header).items():
            self._append(group, rows)
            if group in self._offsets:
                self._offsets[group][-1] += length(rows)

    def close(self) -> None:
        for appender in self._appenders.values():
            appender.close()
        for group, offsets in self._offsets.items():
            write_array(self._file, f"{group}/offsets", np.array(offsets, np.int64))

    def _append(self, group: str, rows: Layer) -> None:
        for name, values in rows.items():
            path = f"{group}/{name}"
            if path not in self._appenders:
                per_frame = group not in layout.TABLES
                self._appenders[path] = Appender(self._file, path, self._compress, per_frame)
            self._appenders[path].append(values)


def read_frames(stored: Stored) -> Source:
    header = stored.header
    groups = {name: _Group(stored, name, header) for name in ("points", *header.layers)}
    return Source(header, layout.read_frame_table(stored, lambda i: _FileContent(groups, i)))


class _Group:
    def __init__(self, stored: Stored, name: str, header: Header) -> None:
        self._name, self._header, self._file = name, header, stored.name
        members = [member for member in stored.members(name) if member != "offsets"]
        self._datasets: dict[str, Checked] = {m: stored.checked(f"{name}/{m}") for m in members}
        self._offsets = stored.array(f"{name}/offsets").tolist() if name in layout.TABLES else None

    def span(self, frame: int) -> tuple[int, int]:
        start, stop = self._offsets[frame : frame + 2] if self._offsets else (frame, frame + 1)
        return start, stop

    def read(self, members: Collection[str] | None, start: int, stop: int) -> Layer:
        with damage_is_an_error(self._file, self._name):
            rows = {
                m: self._datasets[m].read(start, stop)
                for m in (self._datasets if members is None else members)
            }
        return layout.checked_rows(self._name, rows, self._header, self._file)


class _FileContent(Content):
    def __init__(self, groups: dict[str, _Group], index: int) -> None:
        self._groups, self._index = groups, index
        self._start, self._stop = groups["points"].span(index)
        self.long = self._stop - self._start > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for start in range(self._start, max(self._stop, self._start + 1), BLOCK_POINTS):
            stop = min(start + BLOCK_POINTS, self._stop)
            yield self._groups["points"].read(columns, start, stop)

    def layer(self, name: str) -> Layer:
        group = self._groups[name]
        return layout.from_rows(name, group.read(None, *group.span(self._index)))
