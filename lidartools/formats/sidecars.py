"""Files of one id per point, joined to the points that they belong to."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from zipfile import BadZipFile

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
from lidartools.formats.clouds.values import as_ids
from lidartools.formats.label_words import LabelWords, OffersLabelWords, label_words_of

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
            source = self._extra
            while isinstance(source, Wrapped):
                source = source.inner
            hint = source.hint(counts[0]) if isinstance(source, _Ids) else ""
            if "scores" in theirs.values():
                hint = (
                    " Each of its rows was read as one point's scores. For classes per pixel or "
                    "cell, run `lidartools unproject` first."
                )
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


class WithMissing(Wrapped):
    """An exported map, whose points without a position were written as zeros and listed."""

    def __init__(self, inner: Content, listing: Path) -> None:
        super().__init__(inner)
        self._rows = np.fromfile(listing, "<i8")

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        start = 0
        for block in self.inner.blocks(columns):
            if "xyz" in block:
                missing = np.isin(np.arange(start, start + length(block)), self._rows)
                block = {**block, "xyz": np.where(missing[:, None], np.nan, block["xyz"])}
            start += length(block)
            yield block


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

    def __init__(
        self,
        path: Path | str,
        ids: str,
        instances: str,
        in_bytes: bool = False,
        label_type: str = "",
    ) -> None:
        """`in_bytes` is for a benchmark of one byte per id. `label_type` is what the user said."""
        self.path, self.ids, self.instances = path, ids, instances
        name = str(path)
        #: The type of a headerless file's values. Other files have none.
        self.label_type = ""
        if name.endswith(".bin") or (in_bytes and name.endswith(".label")):
            self.label_type = packed_labels.checked_type(label_type) or "uint8"
        elif name.endswith(".label"):
            self.label_type = packed_labels.choose_type(path, label_type)
        paired = packed_labels.LABEL_TYPES.get(self.label_type, 0) >= 4 or name.endswith(".npz")
        self.columns = frozenset({ids, instances} if paired else {ids})

    def open(self) -> Content:
        return _Ids(self)

    def confirm_type(self, count_points: Callable[[], int]) -> None:
        """Refuse ids of another type, before they are taken for ids of another label set."""
        if self.label_type != packed_labels.USUAL_TYPE or not packed_labels.doubts(self.path):
            return
        size, points = binary.checked_size(self.path), count_points()
        if size != 4 * points and (hint := packed_labels.other_width(self.path, size, points)):
            raise DataError(f"{self.path} does not hold {points:,} labels of uint32.{hint}")


class _Ids(Content, OffersLabelWords):
    def __init__(self, file: IdFile) -> None:
        self._file = file
        self._size = binary.checked_size(file.path)
        self.long = self._size > packed_labels.LABEL_TYPES.get(file.label_type, 2) * BLOCK_POINTS

    def hint(self, count: int) -> str:
        file = self._file
        return packed_labels.other_width(file.path, self._size, count) if file.label_type else ""

    def label_words(self, column: str) -> LabelWords | None:
        file = self._file
        usual = file.label_type == packed_labels.USUAL_TYPE and column == file.ids
        if not usual or self.long or self._size % 4:
            return None
        return packed_labels.read_packed(file.path, self._size // 4)

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        file = self._file
        if file.label_type:
            count, rest = divmod(self._size, packed_labels.LABEL_TYPES[file.label_type])
            if rest:
                raise DataError(
                    f"{file.path} is cut short, or its {self._size:,} bytes are not labels of "
                    f"{file.label_type}. Give another type with --label-type, such as uint8."
                )
            names = file.ids, file.instances
            return packed_labels.read_labels(file.path, count, file.label_type, names, columns)
        path = Path(file.path)
        if path.suffix == ".npz":
            ids, instances = np.divmod(read_panoptic(path), 1000)
            return InMemory({file.ids: ids, file.instances: instances}).blocks(columns)
        pieces = arrays.read_ids(path) if path.suffix == ".npy" else text.read_ids(path)
        convert = partial(as_ids, what=f"{path}: its ids")
        return in_blocks({file.ids: convert(piece)} for piece in pieces)


def read_panoptic(path: Path) -> Array:
    """nuScenes' labels: a thousand times the class, plus the instance."""
    try:
        with np.load(path) as archive:
            return archive["data"].astype(np.int32).reshape(-1)
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise DataError(f"{path} is not a panoptic label file: {error}") from None
