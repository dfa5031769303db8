"""The parts of a LAS file that are not points, as the bytes that they are.

laspy rewrites the records that it understands, so we read and write them all ourselves.
"""

from __future__ import annotations

import base64
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from lidartools.core.errors import DataError

PROJECTION = "LASF_Projection"
EXTRA_BYTES = ("LASF_Spec", 4)
WAVEFORMS = ("LASF_Spec", 65535)
#: The records that hold our `Facts`, and the one that release 0.1.0 wrote.
OWN, OLD_OWN = ("lidartools 2", 1), ("lidartools", 1)

#: Where the public header holds each value, and its type.
ENCODING, MINOR_VERSION = (6, "<H"), (25, "B")
HEADER_SIZE, POINTS_START, VLR_COUNT = (94, "<H"), (96, "<I"), (100, "<I")
POINT_FORMAT, POINT_SIZE = (104, "B"), (105, "<H")
WAVEFORMS_START, EVLRS_START, EVLR_COUNT = (227, "<Q"), (235, "<Q"), (243, "<I")
#: The size of the public header in each version 1.x.
HEADER_SIZES = (227, 227, 227, 235, 375, 393)
#: Bits of `ENCODING`.
WAVEFORMS_INSIDE, WAVEFORMS_BESIDE, WKT = 2, 4, 16

#: They describe how one file's points are packed and indexed, and would be false of another.
_OF_ONE_FILE = ("laszip encoded", "copc", "entwine")
#: Records travel in every scene, so larger ones, which only waveforms are, stay behind.
_LARGEST = 2**26
_VLR, _EVLR = struct.Struct("<H16sHH32s"), struct.Struct("<H16sHQ32s")


@dataclass(frozen=True)
class LasRecord:
    user: str
    number: int
    data: bytes
    description: str = ""

    @property
    def key(self) -> tuple[str, int]:
        return self.user, self.number

    def to_bytes(self, extended: bool = False) -> bytes:
        user, description = self.user.encode("latin-1"), self.description.encode("latin-1")
        head = _EVLR if extended else _VLR
        return head.pack(0, user, self.number, len(self.data), description) + self.data


@dataclass(frozen=True)
class Envelope:
    header: bytes
    vlrs: list[LasRecord]
    #: What lies between the last record and the first point.
    padding: bytes
    evlrs: list[LasRecord]
    #: What a program added to the end of the public header.
    extension: bytes = b""
    #: What was too large to keep, in words.
    left_out: list[str] = field(default_factory=list)

    def value(self, place: tuple[int, str]) -> int:
        return get(self.header, place)

    def find(self, key: tuple[str, int]) -> bytes:
        """The content of the first such record, or nothing."""
        return next((r.data for r in (*self.vlrs, *self.evlrs) if r.key == key), b"")

    def to_json(self) -> dict[str, Any]:
        def listed(records: list[LasRecord]) -> list[list[Any]]:
            return [[r.user, r.number, encode(r.data), r.description] for r in records]

        return {
            "header": encode(self.header),
            "vlrs": listed(self.vlrs),
            "padding": encode(self.padding),
            "evlrs": listed(self.evlrs),
            "extension": encode(self.extension),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Envelope:
        decode = base64.b64decode
        vlrs, evlrs = (
            [
                LasRecord(user, number, decode(data), words)
                for user, number, data, words in record[key]
            ]
            for key in ("vlrs", "evlrs")
        )
        header, padding, extension = (decode(record[k]) for k in ("header", "padding", "extension"))
        return cls(header, vlrs, padding, evlrs, extension)


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def read_envelope(path: Path) -> Envelope:
    """For a file whose header laspy has accepted."""
    left_out: list[str] = []
    with path.open("rb") as file:
        header = file.read(128)
        file.seek(0)
        header = file.read(get(header, HEADER_SIZE))
        vlrs = _read_records(path, file, _VLR, get(header, VLR_COUNT), left_out)
        padding = file.read(max(get(header, POINTS_START) - file.tell(), 0))
        version, evlrs = get(header, MINOR_VERSION), []
        if version >= 4 and get(header, EVLR_COUNT):
            file.seek(get(header, EVLRS_START))
            evlrs = _read_records(path, file, _EVLR, get(header, EVLR_COUNT), left_out)
        inside = version >= 3 and get(header, ENCODING) & WAVEFORMS_INSIDE
        start = get(header, WAVEFORMS_START) if inside else 0
        if start and not left_out and all(record.key != WAVEFORMS for record in evlrs):
            evlrs += _read_waveforms(path, file, start, left_out)
    if version >= 3 and get(header, ENCODING) & WAVEFORMS_BESIDE:
        left_out.append("the waveforms in its .wdp file")
    size = HEADER_SIZES[min(version, len(HEADER_SIZES) - 1)]
    return Envelope(header[:size], vlrs, padding, evlrs, header[size:], left_out)


def get(header: bytes | bytearray, place: tuple[int, str]) -> int:
    return struct.unpack_from(place[1], header, place[0])[0]


def put(header: bytearray, place: tuple[int, str], value: int) -> None:
    struct.pack_into(place[1], header, place[0], value)


def _read_waveforms(
    path: Path, file: IO[bytes], start: int, left_out: list[str]
) -> list[LasRecord]:
    """Tools that cut a file down often keep its pointer to waveforms, and the points still read."""
    size = path.stat().st_size - start - _EVLR.size
    if size < 0:
        return []
    file.seek(start)
    *_, claimed, description = _EVLR.unpack(file.read(_EVLR.size))
    if min(size, claimed) > _LARGEST:
        left_out.append("the waveforms")
        return []
    return [LasRecord(*WAVEFORMS, file.read(min(size, claimed)), _text(description))]


def _read_records(
    path: Path, file: IO[bytes], head: struct.Struct, count: int, left_out: list[str]
) -> list[LasRecord]:
    records, end = [], path.stat().st_size
    for _ in range(count):
        _, user, number, size, description = head.unpack(file.read(head.size))
        if file.tell() + size > end:
            raise DataError(f"{path} is cut short, inside its record {_text(user)} {number}")
        if _text(user) in _OF_ONE_FILE:
            file.seek(size, 1)
        elif size > _LARGEST:
            left_out.append(f"the record {_text(user)} {number}, of {size >> 20:,} MB")
            file.seek(size, 1)
        else:
            records.append(LasRecord(_text(user), number, file.read(size), _text(description)))
    return records


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode("latin-1")
