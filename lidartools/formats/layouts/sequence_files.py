"""One sequence of the SemanticKITTI layout: its files, and reading a frame from them."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Block, Content
from lidartools.core.errors import DataError, listed
from lidartools.formats import binary, packed_labels
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import holds, natural, stems
from lidartools.formats.label_words import LabelWords, OffersLabelWords
from lidartools.formats.layouts.scans import TRIED, Scans, Witness
from lidartools.formats.packed_labels import USUAL_TYPE

ENDINGS = {"scans": ".bin", "labels": ".label", "predictions": ".label", "tags": ".tag"}
#: The columns that each kind of file gives, but for scans, whose columns vary.
COLUMNS = {
    "labels": ("raw_label", "instance"),
    "predictions": ("raw_prediction", "predicted_instance"),
    "tags": ("ring", "firing"),
}
TAG_SHAPE = (40, 1800)
#: Where our exports keep the origin of each label, as a byte for each point.
ORIGINS, ORIGIN_ENDING = "origins", ".origin"


class Sequence:
    """The names of a sequence's files, by kind. `only` limits it to one frame."""

    def __init__(self, folder: Path, dataset: Dataset, only: str | None = None) -> None:
        self.folder = folder
        self.places = {kind: folder / name for kind, name in dataset.folders.items()}
        # Text, as a Path for every frame is slow.
        self._starts = {kind: f"{place}/" for kind, place in self.places.items()}
        self.names: dict[str, set[str]] = {}
        for kind, place in self.places.items():
            if only is None and (found := stems(place, ENDINGS[kind])):
                self.names[kind] = found
            elif only and holds(place, ENDINGS[kind]):
                self.names[kind] = {only} if Path(self.file(kind, only)).exists() else set()
        #: Predictions may cover only some frames. Every other kind of file must cover all.
        self.needed = [kind for kind in self.names if kind != "predictions"]
        self.frames = sorted(set().union(*(self.names[k] for k in self.needed)), key=natural)

    def file(self, kind: str, name: str) -> str:
        return self._starts[kind] + name + ENDINGS[kind]

    def orphan(self, name: str) -> str:
        """What is wrong with a frame that lacks one of its files."""
        present = [self.file(kind, name) for kind in self.needed if name in self.names[kind]]
        missing = [self.file(kind, name) for kind in self.needed if name not in self.names[kind]]
        return f"{present[0]} has no partner: {listed(missing)} is missing"

    def witnesses(self) -> Iterator[Witness]:
        for name in self.frames[:TRIED]:
            if name in self.names.get("scans", ()):
                yield self.file("scans", name), self._labels_in(name)

    def _labels_in(self, name: str) -> int | None:
        path = Path(self.file("labels", name))
        if path.is_file() and not packed_labels.are_wide(path):
            return path.stat().st_size // 4
        return None


class SequenceFrames:
    """Opens a sequence's frames. `label_type` is the stated one, if any."""

    def __init__(self, sequence: Sequence, scans: Scans, label_type: str, exported: bool) -> None:
        self.sequence, self.scans = sequence, scans
        self.label_type, self.exported = label_type, exported

    def open(self, kinds: tuple[str, ...], name: str) -> "SequenceFrame":
        try:
            return SequenceFrame(self, {kind: self.sequence.file(kind, name) for kind in kinds})
        except DataError:
            # Sizes that do not fit may only be a sign of other columns.
            self.confirm()
            raise

    def confirm(self) -> None:
        """Refuse a sequence whose first files are not what they are read as."""
        if self._objection:
            raise DataError(self._objection)

    @cached_property
    def _objection(self) -> str:
        sequence = self.sequence
        if "scans" not in sequence.names:
            first = sequence.file("labels", sequence.frames[0])
            return "" if self.label_type or self.exported else "".join(packed_labels.doubts(first))
        try:
            self.scans.confirm(sequence.witnesses())
        except DataError as error:
            return str(error)
        return ""

    def doubts(self, name: str) -> list[str]:
        if "scans" in self.sequence.names:
            return self.scans.doubts(self.sequence.file("scans", name))
        return [] if self.label_type else packed_labels.doubts(self.sequence.file("labels", name))


class SequenceFrame(Content, OffersLabelWords):
    """One frame's files, by kind."""

    def __init__(self, owner: SequenceFrames, files: dict[str, str]) -> None:
        self._owner, self._files = owner, files
        if "scans" in files:
            self._first, self._count = files["scans"], owner.scans.record.count(files["scans"])
        else:
            owner.confirm()
            self._first = files["labels"]
            width = np.dtype(packed_labels.choose_type(self._first, owner.label_type)).itemsize
            self._count = binary.count_records(self._first, width, "labels")
        self.long = self._count > BLOCK_POINTS
        if "scans" in files and "labels" in files:
            self._label_type = self.type_of("labels")
        elif not self._count:
            raise DataError(f"{self._first} is empty")
        else:
            self._label_type = packed_labels.choose_type(self._first, owner.label_type)

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        wanted = set(columns)
        readers = []
        for kind in self._files.keys() & COLUMNS:
            if not wanted.isdisjoint(COLUMNS[kind]):
                readers.append(self._read(kind, columns))
                wanted.difference_update(COLUMNS[kind])
        if wanted:
            self._owner.confirm()
            readers.insert(0, self._owner.scans.blocks(self._first, self._count, wanted))
        for pieces in zip(*readers, strict=True):
            yield {name: piece[name] for piece in pieces for name in piece if name in columns}

    def label_words(self, column: str) -> LabelWords | None:
        kind = {"raw_label": "labels", "raw_prediction": "predictions"}.get(column, "")
        if kind not in self._files or self.long or self._known_type(kind) != USUAL_TYPE:
            return None
        return packed_labels.read_packed(self._files[kind], self._count)

    def _known_type(self, kind: str) -> str:
        return self._label_type if kind == "labels" else self.type_of(kind)

    def type_of(self, kind: str) -> str:
        """The type of the labels or predictions, once there proves to be one for each point."""
        path = self._files[kind]
        label_type = packed_labels.choose_type(path, self._owner.label_type, self._count)
        size, width = binary.checked_size(path), packed_labels.LABEL_TYPES[label_type]
        if size != width * self._count:
            raise DataError(
                f"{path} holds {size / width:,.10g} labels of {label_type}, but {self._first} has "
                f"{self._count:,} points." + packed_labels.other_width(path, size, self._count)
            )
        return label_type

    def _read(self, kind: str, columns: Collection[str]) -> Iterator[Block]:
        path = self._files[kind]
        if kind == "tags":
            return iter([self._read_tags(path)])
        return packed_labels.read_labels(
            path, self._count, self._known_type(kind), COLUMNS[kind], columns, self._owner.exported
        )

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
