"""Frames in a plain HDF5 file."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import h5py
import numpy as np
from xxhash import xxh3_64_hexdigest

from lidartools.core.columns import Column
from lidartools.core.content import BLOCK_POINTS, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_ID
from lidartools.core.source import Header, Source
from lidartools.store import layout
from lidartools.store.checked import Appender, Checked, damaged, write_array
from lidartools.store.edits import find_edits, with_edits
from lidartools.store.file import Stored, creating, seal


def write_frames(source: Source, path: Path | IO[bytes], compress: bool = False) -> None:
    header = source.header
    frames: list[Frame] = []
    with creating(path) as file:
        groups = _Groups(file, header, compress)
        for part in source.parts():
            if part is not source:
                passed_over = tuple(dict.fromkeys(header.passed_over + part.header.passed_over))
                header = replace(header, shard=None, digests={}, passed_over=passed_over)
            groups.add_columns(part.columns)
            for frame in part.frames:
                groups.add_frame(frame)
            frames += part.frames
        groups.close()
        layout.write_frame_table(file, frames)
        scenes = {frame.scene.name: frame.scene for frame in frames}
        seal(file, "frames", header, scenes.values(), groups.columns.values(), groups.has_no_id)


class _Groups:
    """The growing datasets of /points and of each layer."""

    def __init__(self, file: h5py.File, header: Header, compress: bool) -> None:
        self._file, self._header, self._compress = file, header, compress
        self._appenders: dict[str, Appender] = {}
        self.has_no_id = False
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
            for name in block.keys() & {"raw_label", "raw_prediction"}:
                self.has_no_id |= bool(block[name].min(initial=0) == NO_ID)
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
    points = _datasets(stored, "points")
    edits = find_edits(stored, points, header)
    header = replace(header, columns=header.columns | edits.declared)
    points |= {column: points[dataset] for column, dataset in edits.datasets.items()}
    groups = {name: _Group(stored, name, header, _datasets(stored, name)) for name in header.layers}
    groups["points"] = _Group(stored, "points", header, points)
    frames = layout.read_frame_table(stored, lambda i: _FileContent(groups, i))
    for group in groups.values():
        group.check_lengths(len(frames))
    if not header.shard:
        header = replace(header, digests=_digests(points, frames))
    return with_edits(Source(header, frames), edits)


def _digests(points: dict[str, Checked], frames: list[Frame]) -> dict[str, str]:
    """The checksums tell this file's columns exactly from those of another with these frames."""
    listing = xxh3_64_hexdigest("\0".join(frame.key for frame in frames).encode(errors="replace"))
    return {
        f"stored values of {name} (list {listing[:8]})": dataset.digest
        for name, dataset in points.items()
        if dataset.has_checksums
    }


def _datasets(stored: Stored, group: str) -> dict[str, Checked]:
    members = (member for member in stored.members(group) if member != "offsets")
    return {member: stored.checked(f"{group}/{member}") for member in members}


class _Group:
    def __init__(
        self, stored: Stored, name: str, header: Header, datasets: dict[str, Checked]
    ) -> None:
        self._name, self._header, self._file, self._datasets = name, header, stored.name, datasets
        self._offsets = stored.array(f"{name}/offsets").tolist() if name in layout.TABLES else None

    def check_lengths(self, frames: int) -> None:
        rows = self._offsets[-1] if self._offsets else frames
        for member, dataset in self._datasets.items():
            if dataset.shape[:1] != (rows,):
                raise DataError(
                    f"{self._file}: /{self._name}/{member} has shape {dataset.shape}, but the "
                    f"frames have {rows:,} rows there. Write it with that many."
                )

    def span(self, frame: int) -> tuple[int, int]:
        start, stop = self._offsets[frame : frame + 2] if self._offsets else (frame, frame + 1)
        return start, stop

    def read(self, members: Collection[str] | None, start: int, stop: int) -> Layer:
        members = self._datasets if members is None else members
        if lost := [member for member in members if member not in self._datasets]:
            raise damaged(self._file, f"{lost[0]} is missing", self._name)
        rows = {member: self._datasets[member].read(start, stop) for member in members}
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
