"""Files of one id per point, joined to the points that they belong to."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from lidartools.core.content import (
    BLOCK_POINTS,
    Array,
    Block,
    Content,
    InMemory,
    Wrapped,
    in_blocks,
    length,
)
from lidartools.core.errors import DataError
from lidartools.formats import binary, packed_labels
from lidartools.formats.clouds import arrays, text
from lidartools.formats.clouds.values import whole_numbers
from lidartools.formats.label_words import LabelWords, OffersLabelWords, label_words_of
from lidartools.formats.layouts.nuscenes import read_panoptic

Opener = Callable[[], Content]


class Joined(Wrapped, OffersLabelWords):
    """A frame with some columns taken from other content of the same length.

    `theirs` gives each such column's name in the other content.
    """

    def __init__(
        self, inner: Content, extra: Content, theirs: dict[str, str], names: tuple[str, str]
    ) -> None:
        super().__init__(inner)
        self.long = inner.long or extra.long
        self._extra, self._theirs, self._names = extra, theirs, names

    def hold(self) -> None:
        self.inner.hold()
        self._extra.hold()

    def label_words(self, column: str) -> LabelWords | None:
        if column in self._theirs:
            return label_words_of(self._extra, self._theirs[column])
        return label_words_of(self.inner, column)

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        theirs = {name: self._theirs[name] for name in columns if name in self._theirs}
        ours = [name for name in columns if name not in theirs]
        if not (theirs and ours):
            only = self._extra.blocks(set(theirs.values())) if theirs else self.inner.blocks(ours)
            for block in only:
                yield {name: block[theirs.get(name, name)] for name in columns}
            return
        counts = [0, 0]
        pairs: Iterator[tuple[Block, Block]] = zip_longest(
            self.inner.blocks(ours), self._extra.blocks(set(theirs.values())), fillvalue={}
        )
        for points, ids in pairs:
            counts = [counts[0] + length(points), counts[1] + length(ids)]
            if counts[0] == counts[1]:
                yield {**points, **{name: ids[there] for name, there in theirs.items()}}
        if counts[0] != counts[1]:
            hint = self._extra.hint(counts[0]) if isinstance(self._extra, _Ids) else ""
            raise DataError(
                f"{self._names[1]} holds {counts[1]:,} labels, "
                f"but {self._names[0]} has {counts[0]:,} points.{hint}"
            )


class Changed(Wrapped):
    """A frame with one column passed through a function."""

    def __init__(self, inner: Content, column: str, change: Callable[[Array], Array]) -> None:
        super().__init__(inner)
        self._column, self._change = column, change

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        name = self._column
        for block in self.inner.blocks(columns):
            yield {**block, name: self._change(block[name])} if name in block else block


class Sidecar:
    path: Path | str
    columns: frozenset[str]

    def open(self) -> Content:
        raise NotImplementedError

    def joining(self, opener: Opener, partner: str) -> Opener:
        theirs = {name: name for name in self.columns}
        return lambda: Joined(opener(), self.open(), theirs, (partner, str(self.path)))


class Computed(Sidecar):
    def __init__(self, path: Path, column: str, compute: Callable[[], Array]) -> None:
        self.path, self.columns, self._compute = path, frozenset({column}), compute

    def open(self) -> Content:
        return InMemory(dict.fromkeys(self.columns, self._compute()))


class IdFile(Sidecar):
    """Ids in any of the forms that benchmarks take, told apart by the file's ending."""

    SUFFIXES = (".label", ".labels", ".txt", ".npy", "_lidarseg.bin", "_panoptic.npz")

    def __init__(self, path: Path | str, ids: str, instances: str, in_bytes: bool = False) -> None:
        self.path, self.ids, self.instances = path, ids, instances
        name = str(path)
        self.in_bytes = name.endswith(".bin") or (in_bytes and name.endswith(".label"))
        self.packed = name.endswith(".label") and not in_bytes
        paired = self.packed or name.endswith(".npz")
        self.columns = frozenset({ids, instances} if paired else {ids})

    def open(self) -> Content:
        return _Ids(self)


class _Ids(Content, OffersLabelWords):
    def __init__(self, file: IdFile) -> None:
        self._file = file
        self._size = binary.checked_size(file.path)
        self.long = self._size > 4 * BLOCK_POINTS

    def hint(self, count: int) -> str:
        return packed_labels.other_width(self._size, count) if self._file.packed else ""

    def label_words(self, column: str) -> LabelWords | None:
        plain = self._file.packed and column == self._file.ids and not (self.long or self._size % 4)
        return packed_labels.read_packed(self._file.path, self._size // 4) if plain else None

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        file = self._file
        if file.packed:
            if self._size % 4:
                binary.count_records(file.path, 4, "labels")
            read = binary.read_records(file.path, (self._size // 4,), "<u4")
            return (
                packed_labels.unpack_labels(ids, file.ids, file.instances, columns) for ids in read
            )
        path = Path(file.path)
        if path.suffix == ".npz":
            ids, instances = np.divmod(read_panoptic(path), 1000)
            return InMemory({file.ids: ids, file.instances: instances}).blocks(columns)
        if file.in_bytes:
            pieces = binary.read_records(path, (self._size,), np.uint8)
        else:
            pieces = arrays.read_ids(path) if path.suffix == ".npy" else text.read_ids(path)
        convert = partial(whole_numbers, what=f"{path}: its ids")
        return in_blocks({file.ids: convert(piece)} for piece in pieces)
