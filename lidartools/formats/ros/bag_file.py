"""A ROS 1 .bag, version 2.0. A record is a header of named fields and then data, each sized."""

import io
import struct
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import library_errors
from lidartools.formats.ros.compression import unpack
from lidartools.formats.ros.storage import Bytes, Chunk, ChunkedStorage, Topic

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = range(2, 8)
_LONGEST_HEADER = 2**16


class _Record(NamedTuple):
    fields: dict[str, bytes]
    start: int
    data_start: int
    end: int

    def get(self, name: str) -> bytes:
        if name not in self.fields:
            raise ValueError(f"a record has no {name}")
        return self.fields[name]

    def number(self, name: str) -> int:
        return _number(self.get(name))


class BagFile(ChunkedStorage):
    def walk(self, file: BinaryIO) -> tuple[int, bool]:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise DataError(f"{self.path} does not start as a ROS 1 bag of version 2.0 does")
        end, summary, unsummarised = len(_MAGIC), 0, 0
        for record in _records(file, self.size):
            end, kind = record.end, record.number("op")
            size = record.end - record.data_start
            if kind == _BAG_HEADER:
                if record.fields.get("encryptor"):
                    raise DataError(f"{self.path} is encrypted. Run `rosbag decrypt` on it.")
                summary, unsummarised = record.number("index_pos"), record.number("chunk_count")
            elif kind == _CHUNK and record.number("size"):
                method = record.get("compression").decode()
                unpacker = None if method == "none" else partial(unpack, method)
                self.chunks.append(Chunk(record.data_start, size, record.number("size"), unpacker))
            elif kind == _INDEX and self.chunks:
                self.chunks[-1].index[record.number("conn")] = file.read(size)
            elif kind == _CHUNK_INFO:
                unsummarised -= 1
            else:
                # A chunk that was being written claims no size, so its records follow it.
                length = record.end - record.start
                self._note(record, file, Chunk(record.start, length, length), 0)
        return end, bool(summary) and summary <= end and not unsummarised

    def scan(self, chunk: Chunk, records: Bytes) -> None:
        file = io.BytesIO(records)
        for record in _records(file, chunk.size):
            self._note(record, file, chunk, record.start)
        if file.tell() != chunk.size:
            raise self.damaged(chunk, "it holds something other than records")

    def _note(self, record: _Record, file: BinaryIO, chunk: Chunk, offset: int) -> None:
        if record.number("op") == _CONNECTION:
            kind = _fields(file.read(record.end - record.data_start)).get("type", b"")
            topic = Topic.of(record.get("topic").decode(), kind.decode(), "ros1")
            self.topics[record.number("conn")] = topic
        elif record.number("op") == _MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", record.get("time"))
            time = seconds * 10**9 + nanoseconds
            self.unlisted[record.number("conn")].append((time, chunk, offset))

    def entries(self, index: bytes) -> Iterator[tuple[int, int]]:
        with library_errors(self.path, "a bag"):
            for seconds, nanoseconds, offset in struct.iter_unpack("<III", index):
                yield seconds * 10**9 + nanoseconds, offset

    def payload(self, chunk: Chunk, offset: int) -> Bytes:
        # An index may point at the connection that goes before a topic's first message.
        while True:
            header_size = _number(self.read(chunk, offset, 4))
            header = bytes(self.read(chunk, offset + 4, header_size + 4))
            offset, size = offset + header_size + 8, _number(header[-4:])
            kind = _number(_fields(header[:-4]).get("op", b""))
            if kind == _MESSAGE:
                return self.read(chunk, offset, size)
            if kind != _CONNECTION:
                raise self.damaged(chunk, "its index points at no message")
            offset += size


def _records(file: BinaryIO, size: int) -> Iterator[_Record]:
    """Each whole record from here on, with the file at its data. It is left where they end."""
    start = file.tell()
    while (header_size := _number(file.read(4))) <= _LONGEST_HEADER:
        fields = _fields(file.read(header_size))
        data_start = start + header_size + 8
        end = data_start + _number(file.read(4))
        if end > size or "op" not in fields:
            break
        yield _Record(fields, start, data_start, end)
        start = file.seek(end)
    file.seek(start)


def _fields(header: bytes) -> dict[str, bytes]:
    fields, start = {}, 0
    while start < len(header):
        end = start + 4 + _number(header[start : start + 4])
        name, _, value = header[start + 4 : end].partition(b"=")
        fields[name.decode("latin-1")] = value
        start = end
    return fields


def _number(data: Bytes) -> int:
    return int.from_bytes(data, "little")
