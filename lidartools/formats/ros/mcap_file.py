"""An .mcap of either profile. A record is an opcode, a size and its contents."""

import io
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema

from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import library_errors
from lidartools.formats.ros.compression import unpack
from lidartools.formats.ros.storage import Bytes, Chunk, ChunkedStorage, Topic

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
#: Before a message's data: its channel, sequence number, and times of logging and publishing.
_MESSAGE = struct.Struct("<HIQQ")
#: A chunk's first and last times, its size and CRC when unpacked, and its compression's length.
_CHUNK = struct.Struct("<QQQII")


class McapFile(ChunkedStorage):
    def __init__(self, path: Path) -> None:
        self._types: dict[int, str] = {}
        self._channels: dict[int, Channel] = {}
        super().__init__(path)

    def walk(self, file: BinaryIO) -> tuple[int, bool]:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise DataError(f"{self.path} does not start as an MCAP file does")
        for opcode, start, size in _records(file, self.size):
            if opcode == Opcode.FOOTER:
                self._name_topics()
                return self.size, True
            if opcode == Opcode.CHUNK:
                self.chunks.append(_chunk(file))
            elif opcode == Opcode.MESSAGE_INDEX and self.chunks:
                number, length = struct.unpack("<HI", file.read(6))
                self.chunks[-1].index[number] = file.read(min(length, size))
            else:
                self._note(opcode, file, Chunk(start, size, size), 0)
        self._name_topics()
        return file.tell(), False

    def scan(self, chunk: Chunk, records: Bytes) -> None:
        file = io.BytesIO(records)
        for opcode, start, _ in _records(file, chunk.size):
            self._note(opcode, file, chunk, start)
        if file.tell() != chunk.size:
            raise self.damaged(chunk, "it holds something other than records")
        self._name_topics()

    def _note(self, opcode: int, file: BinaryIO, chunk: Chunk, offset: int) -> None:
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(ReadDataStream(file))
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(ReadDataStream(file))
            self._channels[channel.id] = channel
        elif opcode == Opcode.MESSAGE:
            number, _, time, _ = _MESSAGE.unpack(file.read(_MESSAGE.size))
            self.unlisted[number].append((time, chunk, offset))

    def _name_topics(self) -> None:
        """A channel's type is in its schema, which a summary may list later or not at all."""
        for number, channel in self._channels.items():
            if channel.schema_id in self._types or not channel.schema_id:
                kind = self._types.get(channel.schema_id, "")
                self.topics[number] = Topic.of(channel.topic, kind, channel.message_encoding)

    def entries(self, index: bytes) -> Iterator[tuple[int, int]]:
        with library_errors(self.path, "a bag"):
            yield from struct.iter_unpack("<QQ", index)

    def payload(self, chunk: Chunk, offset: int) -> Bytes:
        opcode, size = _RECORD.unpack(self.read(chunk, offset, _RECORD.size))
        if opcode != Opcode.MESSAGE:
            raise self.damaged(chunk, "its index points at no message")
        return self.read(chunk, offset + _RECORD.size + _MESSAGE.size, size - _MESSAGE.size)


def _chunk(file: BinaryIO) -> Chunk:
    _, _, size, crc, length = _CHUNK.unpack(file.read(_CHUNK.size))
    method = file.read(length).decode()
    (stored_size,) = struct.unpack("<Q", file.read(8))
    unpacker = partial(unpack, method, size=size, crc=crc) if method or crc else None
    return Chunk(file.tell(), stored_size, size, unpacker)


def _records(file: BinaryIO, size: int) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and size of each whole record, with the file at its contents.

    The file is left where they end.
    """
    start = file.tell()
    while start + _RECORD.size <= size:
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        end = start + _RECORD.size + length
        if end > size or not opcode:
            break
        yield opcode, start, end - start
        start = file.seek(end)
    file.seek(start)
