"""Frames in a pipe: a header, parts of about 16 MB, and a trailer."""

import io
import tempfile
from collections import deque
from collections.abc import Collection, Iterator
from typing import IO, NamedTuple

import h5py
import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.store import layout, parts, pipe
from lidartools.store.checked import damage_is_an_error
from lidartools.store.file import Stored, creating, seal

PART_BYTES = 16 * 2**20
_NOTE = (
    "This is only the header of a lidartools stream; the points follow the end of this HDF5 file. "
    "For a plain file, run: lidartools convert THIS_FILE -o plain.h5"
)


class _Piece(NamedTuple):
    """One block of a frame. The frame's last piece carries its layers too."""

    frame: int
    last: bool
    groups: dict[str, Layer]


def write_stream(source: Source, descriptor: int) -> None:
    pipe.widen(descriptor)
    trailer: list[object] = []
    for part in source.parts():
        # A trailer waits until the input has reached its own, so that no failure looks complete.
        pipe.write_all(descriptor, trailer)
        trailer = _write_parts(part, descriptor)
    pipe.write_all(descriptor, trailer)


def _write_parts(source: Source, descriptor: int) -> list[object]:
    header = io.BytesIO()
    with creating(header) as file:
        layout.write_frame_table(file, source.frames)
        file.attrs["note"] = _NOTE
        seal(file, "stream", source.header, source.scenes.values(), source.columns)
        seed = _first_seed(file)
    pipe.write_all(descriptor, [header.getbuffer()])

    waiting: list[_Piece] = []
    size = points = 0
    columns = source.columns
    for number, frame in enumerate(source.frames):
        for piece in _cut(number, frame, columns, source.header):
            waiting.append(piece)
            points += length(piece.groups["points"])
            size += sum(rows.nbytes for group in piece.groups.values() for rows in group.values())
            if size >= PART_BYTES or (piece.last and number == len(source.frames) - 1):
                pipe.write_all(descriptor, parts.encode(_join(waiting), seed))
                waiting, size, seed = [], 0, seed + 1
    totals = {"totals/frames": len(source.frames), "totals/points": points}
    return parts.encode({path: [np.array([count])] for path, count in totals.items()}, seed)


def _first_seed(header: h5py.File) -> int:
    """Seals count up from here, so a part fits only its own place in its own stream."""
    return int(header["checksums/header"][0] ^ header["checksums/frames/name"][0]) >> 1


def _cut(number: int, frame: Frame, columns: list[Column], header: Header) -> Iterator[_Piece]:
    content = frame.open()
    rows = None
    for block in content.blocks(frame.columns) if frame.columns else [{}]:
        if rows is not None:
            yield _Piece(number, False, {"points": rows})
        rows = layout.point_rows(block, columns)
    yield _Piece(number, True, {"points": rows or {}, **layout.layer_rows(content, header)})


def _join(pieces: list[_Piece]) -> dict[str, list[Array]]:
    datasets = {
        "frames/index": [np.array([piece.frame for piece in pieces])],
        "frames/last": [np.array([piece.last for piece in pieces], np.uint8)],
    }
    for group in dict.fromkeys(group for piece in pieces for group in piece.groups):
        members = [piece.groups.get(group, {}) for piece in pieces]
        datasets[f"{group}/offsets"] = [np.cumsum([0, *map(length, members)])]
        for rows in members:
            for name, values in rows.items():
                datasets.setdefault(f"{group}/{name}", []).append(values)
    return datasets


def _split(datasets: dict[str, Array]) -> Iterator[_Piece]:
    groups: dict[str, Layer] = {}
    for path, values in datasets.items():
        group, _, name = path.partition("/")
        groups.setdefault(group, {})[name] = values
    frames, _ = groups.pop("frames"), groups.pop("seal")
    offsets = {group: members.pop("offsets").tolist() for group, members in groups.items()}
    for i, (frame, last) in enumerate(zip(frames["index"], frames["last"], strict=True)):
        rows = {
            group: {
                name: values[slice(*offsets[group][i : i + 2])] for name, values in arrays.items()
            }
            for group, arrays in groups.items()
        }
        yield _Piece(int(frame), bool(last), rows)


def read_stream(stored: Stored, inlet: pipe.Inlet) -> Iterator[Source]:
    """Gives the frames that a stream's header lists and, when asked for more, reads its trailer."""
    with damage_is_an_error(inlet.name):
        reader = _Reader(inlet, _first_seed(stored.file))
    yield Source(stored.header, layout.read_frame_table(stored, reader.open))
    while reader.next_piece():
        pass


class _Reader:
    def __init__(self, inlet: pipe.Inlet, seed: int) -> None:
        self.name = inlet.name
        self._inlet, self._seed = inlet, seed
        self._pieces: deque[_Piece] = deque()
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

    def next_piece(self) -> _Piece | None:
        while not (self._pieces or self._ended):
            part = self._inlet.read(self._inlet.next_size())
            if not parts.has_seal(part):
                raise DataError(f"{self.name} starts anew, or is damaged, before its trailer")
            datasets = parts.decode(part, self._seed)
            if datasets is None:
                raise DataError(f"{self.name} is damaged: a part does not match its checksum")
            self._seed += 1
            self._ended = "totals/frames" in datasets
            self._pieces += () if self._ended else _split(datasets)
        return self._pieces.popleft() if self._pieces else None


class _StreamContent(Content):
    """A frame of one piece is in memory. A longer one passes once, unless it is held."""

    def __init__(self, first: _Piece, reader: _Reader) -> None:
        self.long = not first.last
        self._latest, self._reader = first, reader
        self._spool: IO[bytes] | None = None
        self._held: list[dict[str, tuple[int, Array, int]]] = []

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        if self._spool is None:
            yield from ({name: rows[name] for name in columns} for rows in self._pass())
        for places in self._held:
            yield {name: self._fetch(*places[name]) for name in columns}

    def layer(self, name: str) -> Layer:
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
