"""The SemanticKITTI layout: a folder per sequence, a .bin and a .label file per frame."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Block, Content
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.scene import Provenance
from lidartools.formats import binary, packed_labels
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import holds, natural, stems, subfolders
from lidartools.formats.label_words import LabelWords, OffersLabelWords
from lidartools.formats.layouts.odometry import Odometry

#: For each kind of file: its ending, and the columns that it gives.
FILES = {
    "scans": (".bin", ("xyz", "intensity")),
    "labels": (".label", ("raw_label", "instance")),
    "predictions": (".label", ("raw_prediction", "predicted_instance")),
    "tags": (".tag", ("ring", "firing")),
}
TAG_SHAPE = (40, 1800)


def find_sequences(path: Path, dataset: Dataset) -> list[Path]:
    """The sequences at or below a folder, as downloads unpack."""
    kinds = (dataset.folders["scans"], dataset.folders["labels"])

    def is_sequence(folder: Path) -> bool:
        return holds(folder / kinds[0], ".bin") or holds(folder / kinds[1], ".label")

    named = path.absolute() if path.name not in ("", "..") else path.resolve()
    if named.name in kinds and is_sequence(named.parent):
        return [named.parent]
    if is_sequence(path):
        return [named]
    for root in ("sequences", "dataset/sequences", dataset.parent, "."):
        if root and (path / root).is_dir():
            found = list(filter(is_sequence, subfolders(path / root)))
            if found:
                return found
    return []


def list_frames(sequences: list[Path], dataset: Dataset, source: Provenance) -> list[Frame]:
    splits = dataset.listed_splits(sequences[0].parent)
    frames = [frame for folder in sequences for frame in _list_sequence(folder, dataset, source)]
    if splits:
        return [replace(frame, split=splits.get(frame.key)) for frame in frames]
    return frames


def _list_sequence(folder: Path, dataset: Dataset, source: Provenance) -> Iterator[Frame]:
    places = {kind: folder / name for kind, name in dataset.folders.items()}
    names = {kind: stems(place, FILES[kind][0]) for kind, place in places.items()}
    names = {kind: found for kind, found in names.items() if found}
    odometry = Odometry(folder)
    scene = dataset.make_scene(folder.name, source, extras=odometry.extras())

    # Predictions may cover only some frames. Every other kind of file must cover all.
    predicted = names.pop("predictions", set())
    everywhere = set.intersection(*names.values())
    plain = {kind: f"{places[kind]}/{{}}{FILES[kind][0]}" for kind in names}
    full = {**plain, "predictions": f"{places['predictions']}/{{}}.label"}
    plain_columns, full_columns = columns_of(plain), columns_of(full)
    for name in sorted(set.union(*names.values()), key=natural):
        files, columns = (full, full_columns) if name in predicted else (plain, plain_columns)
        fault = "" if name in everywhere else _orphan(name, names, plain)
        opener, place = partial(_open_scan, files, name), partial(odometry.place, name)
        yield Frame(scene, name, columns, opener, place, fault=fault)


def columns_of(kinds: Collection[str]) -> frozenset[str]:
    return frozenset(column for kind in kinds for column in FILES[kind][1])


def _fill(template: str, name: str) -> str:
    folder, _, suffix = template.rpartition("{}")
    return folder + name + suffix


def _orphan(name: str, names: dict[str, set[str]], templates: dict[str, str]) -> str:
    present = next(_fill(templates[kind], name) for kind in names if name in names[kind])
    missing = [_fill(templates[kind], name) for kind in names if name not in names[kind]]
    return f"{present} has no partner: {listed(missing)} is missing"


def _open_scan(templates: dict[str, str], name: str) -> Content:
    return Scan({kind: _fill(template, name) for kind, template in templates.items()})


class Scan(Content, OffersLabelWords):
    """One frame's files, by kind."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files
        self._first = "scans" if "scans" in files else "labels"
        width, what = (16, "points") if "scans" in files else (4, "labels")
        self._count = binary.count_records(files[self._first], width, what)
        self.long = self._count > BLOCK_POINTS
        if "scans" in files and "labels" in files:
            self._check_count("labels")
        elif not self._count:
            raise DataError(f"{files[self._first]} is empty")

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        readers = [
            self._read(kind, columns)
            for kind in self._files
            if FILES[kind][1][0] in columns or FILES[kind][1][1] in columns
        ]
        for pieces in zip(*readers, strict=True):
            yield {name: piece[name] for piece in pieces for name in piece if name in columns}

    def label_words(self, column: str) -> LabelWords | None:
        kind = {"raw_label": "labels", "raw_prediction": "predictions"}.get(column)
        if kind is None or self.long:
            return None
        if kind == "predictions":
            self._check_count(kind)
        return packed_labels.read_packed(self._files[kind], self._count)

    def _read(self, kind: str, columns: Collection[str]) -> Iterator[Block]:
        path = self._files[kind]
        if kind == "scans":
            for scan in binary.read_records(path, (self._count, 4), "<f4"):
                yield {"xyz": scan[:, :3], "intensity": scan[:, 3]}
        elif kind == "tags":
            yield self._read_tags(path)
        else:
            if kind == "predictions":
                self._check_count(kind)
            for packed in binary.read_records(path, (self._count,), "<u4"):
                yield packed_labels.unpack_labels(packed, *FILES[kind][1], columns)

    def _read_tags(self, path: str) -> Block:
        """The k-th true cell of a tag file is the pixel of the k-th point."""
        tags = np.fromfile(path, np.uint8)
        cells = np.flatnonzero(tags)
        if len(tags) != np.prod(TAG_SHAPE) or len(cells) != self._count:
            raise DataError(
                f"{path} marks {len(cells):,} of {len(tags):,} cells, but should mark one for "
                f"each of {self._count:,} points, in a grid of {TAG_SHAPE[0]} x {TAG_SHAPE[1]}"
            )
        ring, firing = np.divmod(cells, TAG_SHAPE[1])
        return {"ring": ring.astype(np.int16), "firing": firing.astype(np.int32)}

    def _check_count(self, kind: str) -> None:
        size = binary.checked_size(self._files[kind])
        if size != 4 * self._count:
            raise DataError(
                f"{self._files[kind]} holds {size / 4:,.10g} labels of 4 bytes, but "
                f"{self._files[self._first]} has {self._count:,} points."
                + packed_labels.other_width(size, self._count)
            )
