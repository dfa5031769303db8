"""What every file of a bag gives: its topics, and any one message without reading the others."""

import os
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lidartools.core.errors import DataError

Bytes = bytes | memoryview


class Topic(NamedTuple):
    name: str
    #: As ROS 2 spells it: sensor_msgs/msg/PointCloud2.
    type: str
    #: "ros1", "cdr", or one that we cannot decode.
    encoding: str

    @classmethod
    def of(cls, name: str, type: str, encoding: str) -> "Topic":
        # The first version of tf had the same message under another name.
        type = "tf2_msgs/TFMessage" if type == "tf/tfMessage" else type
        return cls(name, type if "/msg/" in type else type.replace("/", "/msg/"), encoding)


class Message(NamedTuple):
    #: When it was recorded, in nanoseconds.
    logged: int
    #: It has at most this many bytes.
    bound: float
    read: Callable[[], Bytes]


class Storage(ABC):
    """One file. It is opened for each read, so that threads and forked processes share nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        #: By the number that the file gives them. Several numbers may stand for one topic.
        self.topics: dict[int, Topic] = {}
        #: For a file that ends too soon, how much of it is whole.
        self.cut = ""

    @abstractmethod
    def messages(self, number: int) -> Iterator[Message]:
        """Where a topic's messages are. None of them is read."""

    def payloads(self, number: int) -> Iterator[Bytes]:
        return (message.read() for message in self.messages(number))


@dataclass(eq=False)
class Chunk:
    """A run of records in a file."""

    start: int
    stored_size: int
    size: int
    #: From the stored bytes to the records. None if any part can be read as it lies.
    unpack: Callable[[bytes], bytes] | None = None
    #: For each topic's number, the pairs of time and offset as the file's index packs them.
    index: dict[int, bytes] = field(default_factory=dict)


#: The chunk that each thread unpacked last, which often holds its next message too.
_last = threading.local()


class ChunkedStorage(Storage):
    """A file of chunks that are each followed by their index, as .bag and .mcap are.

    Stepping from record to record finds them all without the summary at the file's end, which a
    recorder that was killed never wrote.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.chunks: list[Chunk] = []
        #: Messages that no index lists: their time, chunk and offset, by their topic's number.
        self.unlisted: dict[int, list[tuple[int, Chunk, int]]] = defaultdict(list)
        self.size = path.stat().st_size
        with path.open("rb") as file:
            end, closed = self.walk(file)
        if not closed:
            self.cut = f"{end:,} of its {self.size:,} bytes are whole, and its end is missing"
            if self.chunks:
                # The last index may lack some topics.
                self.chunks[-1].index.clear()
        for chunk in self.chunks:
            if not chunk.index or chunk.index.keys() - self.topics.keys():
                chunk.index.clear()
                self.scan(chunk, self.read(chunk, 0, chunk.size))

    @abstractmethod
    def walk(self, file: BinaryIO) -> tuple[int, bool]:
        """Note the topics and chunks. Gives where whole records end, and if the file was closed."""

    @abstractmethod
    def scan(self, chunk: Chunk, records: Bytes) -> None:
        """Note the topics and messages within a chunk."""

    @abstractmethod
    def entries(self, index: bytes) -> Iterator[tuple[int, int]]:
        """The time and offset of each message in an index."""

    @abstractmethod
    def payload(self, chunk: Chunk, offset: int) -> Bytes:
        """The message in the record at an offset."""

    def messages(self, number: int) -> Iterator[Message]:
        listed = (
            (time, chunk, offset)
            for chunk in self.chunks
            for time, offset in self.entries(chunk.index.get(number, b""))
        )
        for time, chunk, offset in chain(listed, self.unlisted.get(number, ())):
            yield Message(time, chunk.size - offset, partial(self.payload, chunk, offset))

    def read(self, chunk: Chunk, offset: int, size: int) -> Bytes:
        if not 0 <= size <= chunk.size - offset:
            raise self.damaged(chunk, "a record runs past its end")
        if chunk.unpack is None:
            return self._stored(chunk.start + offset, size)
        if getattr(_last, "chunk", None) is not chunk:
            try:
                records = chunk.unpack(self._stored(chunk.start, chunk.stored_size))
            except ValueError as error:
                raise self.damaged(chunk, str(error)) from None
            if len(records) != chunk.size:
                raise self.damaged(chunk, "it does not have the size that it claims")
            _last.chunk, _last.records = chunk, memoryview(records)
        return _last.records[offset : offset + size]

    def damaged(self, chunk: Chunk, why: str) -> DataError:
        return DataError(f"{self.path} is damaged in the chunk at byte {chunk.start:,}: {why}")

    def _stored(self, start: int, size: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            data = os.pread(file.fileno(), size, start)
        if len(data) < size:
            raise DataError(f"{self.path} is cut short")
        return data
