"""Reading frames from a pipe: a header, sealed parts, and a trailer."""

import tempfile
from collections import deque
from collections.abc import Collection, Iterator
from typing import IO

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import DataError
from lidartools.core.narrowing import widened
from lidartools.core.repeats import with_repeats
from lidartools.core.source import Source
from lidartools.store import layout, parts, pipe
from lidartools.store.checked import damage_is_an_error
from lidartools.store.file import Stored
from lidartools.store.pieces import Piece, first_seed, split


def read_stream(stored: Stored, inlet: pipe.Inlet) -> Iterator[Source]:
    """Gives the frames that a stream's header lists and, when asked for more, reads its trailer."""
    with damage_is_an_error(inlet.name):
        reader = _Reader(inlet, first_seed(stored.file))
    yield Source(stored.header, layout.read_frame_table(stored, reader.open))
    while reader.next_piece():
        pass


class _Reader:
    def __init__(self, inlet: pipe.Inlet, seed: int) -> None:
        self.name = inlet.name
        self._inlet, self._seed = inlet, seed
        self._pieces: deque[Piece] = deque()
        self._ended = False

    def open(self, frame: int) -> Content:
        while (piece := self.next_piece()) and piece.frame < frame:
            pass
        if piece is None or piece.frame > frame:
            raise DataError(
                f"{self.name} is a pipe, and its frames are needed in another order than they "
                "come in. Save it to a file first."
            )
        return _StreamContent(piece, self)

    def next_piece(self) -> Piece | None:
        while not (self._pieces or self._ended):
            part = self._inlet.read(self._inlet.next_size())
            if not parts.has_seal(part):
                raise DataError(f"{self.name} starts anew, or is damaged, before its trailer")
            datasets = parts.decode(part, self._seed)
            if datasets is None:
                raise DataError(f"{self.name} is damaged: a part does not match its checksum")
            self._seed += 1
            self._ended = "totals/frames" in datasets
            self._pieces += () if self._ended else split(datasets)
        return self._pieces.popleft() if self._pieces else None


class _StreamContent(Content):
    """A frame of one piece is in memory. A longer one passes once, unless it is held."""

    def __init__(self, first: Piece, reader: _Reader) -> None:
        self.long = not first.last
        self._latest, self._reader = first, reader
        self._spool: IO[bytes] | None = None
        self._held: list[dict[str, tuple[int, Array, int]]] = []

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return map(widened, self.brief_blocks(columns))

    def brief_blocks(self, columns: Collection[str]) -> Iterator[Block]:
        if self._spool is None:
            yield from ({name: rows[name] for name in columns} for rows in self._pass())
        for places in self._held:
            yield {name: self._fetch(*places[name]) for name in columns}

    def layer(self, name: str) -> Layer:
        # Only a frame of one piece comes without its repeats, so these are all its points.
        return with_repeats(name, self.brief_layer(name), self._latest.groups["points"])

    def brief_layer(self, name: str) -> Layer:
        while not self._latest.last:
            self._advance()
        return layout.from_rows(name, self._latest.groups[name])

    def hold(self) -> None:
        if not self.long or self._spool is not None:
            return
        try:
            spool = self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            for rows in self._pass():
                self._held.append({})
                for name, values in rows.items():
                    self._held[-1][name] = (spool.tell(), values[:0].copy(), len(values))
                    spool.write(values.data)
            spool.flush()
        except OSError as error:
            raise pipe.spool_error(self._reader.name, error) from None

    def _pass(self) -> Iterator[Block]:
        yield self._latest.groups["points"]
        while not self._latest.last:
            self._advance()
            yield self._latest.groups["points"]

    def _advance(self) -> None:
        piece = self._reader.next_piece()
        assert piece is not None and piece.frame == self._latest.frame
        self._latest = piece

    def _fetch(self, offset: int, like: Array, count: int) -> Array:
        assert self._spool is not None
        values = np.empty((count, *like.shape[1:]), like.dtype)
        self._spool.seek(offset)
        self._spool.readinto(values.data)  # type: ignore[attr-defined]
        return values
