"""A bag: one file or several, and its messages, decoded."""

import tempfile
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import zstandard
from mcap.exceptions import McapError
from rosbags.serde import SerdeError

from lidartools.core import document
from lidartools.core.errors import DataError, listed, plural
from lidartools.formats.binary import checked_size
from lidartools.formats.clouds.cloud import library_errors
from lidartools.formats.ros.bag_file import BagFile
from lidartools.formats.ros.compression import ZSTD_MAGIC, unpack
from lidartools.formats.ros.mcap_file import McapFile
from lidartools.formats.ros.messages import decoder
from lidartools.formats.ros.names import METADATA
from lidartools.formats.ros.sqlite_file import SqliteFile
from lidartools.formats.ros.storage import Bytes, Message, Storage, Topic


class Bag:
    def __init__(self, path: Path, files: list[Path]) -> None:
        """`path` is the one file, or the folder of `files`."""
        self.path = path
        self.inputs = list(files)
        #: What is missing from it, for each file that is cut short or lost.
        self.cuts: list[str] = []
        self._scratch: list[tempfile.TemporaryDirectory[str]] = []
        if (path / METADATA).is_file():
            self.inputs.append(path / METADATA)
            files = self._listed_files(files)
        self._storages = [self._open(file) for file in files if self._has_bytes(file, files)]
        self.topics = {t.name: t for storage in self._storages for t in storage.topics.values()}

    def choose(self, kind: str, stated: str | None, option: str) -> Topic:
        """The topic of a type that the user named, or else the only one with messages."""
        topics = [topic for topic in self.topics.values() if topic.type == kind]
        named = [topic for topic in topics if stated and topic.name.strip("/") == stated.strip("/")]
        found = named if stated else [t for t in topics if len(topics) == 1 or self.messages(t)]
        if len(found) == 1:
            return found[0]
        kind = kind.rpartition("/")[2]
        if not topics:
            others = listed((f"{t.name} ({t.type})" for t in self.topics.values()), 12) or "none"
            raise DataError(
                " ".join([f"{self.path} has no {kind} topic. It has: {others}.", *self.cuts])
            )
        counts = listed(
            (f"{t.name} ({plural(len(self.messages(t)), 'message')})" for t in topics), 24
        )
        problem = f"no {kind} topic {stated}" if stated else f"several {kind} topics"
        raise DataError(f"{self.path} has {problem}. Choose with {option}: {counts}.")

    def messages(self, topic: Topic) -> list[Message]:
        """In the order that they were recorded."""
        found = [each for file, number in self._places(topic) for each in file.messages(number)]
        found.sort(key=lambda message: message.logged)
        if found and topic.encoding == "cdr" and self._packs_messages(found[0]):
            return [message._replace(bound=inf) for message in found]
        return found

    def decoded(self, topic: Topic) -> Iterator[Any]:
        """Every message of a topic, in no particular order."""
        for file, number in self._places(topic):
            for payload in file.payloads(number):
                yield self.decode(topic, payload, topic.name)

    def decode(self, topic: Topic, payload: Bytes, what: str) -> Any:
        if topic.encoding not in ("ros1", "cdr"):
            raise DataError(f"{self.path}: {topic.name} is in {topic.encoding}, not ros1 or cdr")
        types = decoder(topic.type, topic.encoding == "ros1")
        with library_errors(Path(f"{self.path}: {what}"), topic.type, SerdeError):
            if topic.encoding == "ros1":
                return types.deserialize_ros1(payload, topic.type)
            plain = unpack("zstd", payload) if payload[:4] == ZSTD_MAGIC else payload
            return types.deserialize_cdr(plain, topic.type)

    def _packs_messages(self, message: Message) -> bool:
        try:
            return message.read()[:4] == ZSTD_MAGIC
        except DataError:
            # Reading that frame will say what is wrong with it.
            return True

    def _places(self, topic: Topic) -> list[tuple[Storage, int]]:
        return [(s, n) for s in self._storages for n, found in s.topics.items() if found == topic]

    def _listed_files(self, present: list[Path]) -> list[Path]:
        """The files that the folder's metadata names, in its order."""
        node = document.read(self.path / METADATA).get("rosbag2_bagfile_information")
        files = [self.path / Path(name).name for name in node.get("relative_file_paths").texts()]
        self.cuts += [f"{file.name} is missing." for file in files if not file.is_file()]
        return [file for file in files if file.is_file()] or present

    def _has_bytes(self, file: Path, files: list[Path]) -> bool:
        if checked_size(file):
            return True
        if len(files) == 1:
            raise DataError(f"{file} is empty")
        self.cuts.append(f"{file.name} is empty.")
        return False

    def _open(self, file: Path) -> Storage:
        with library_errors(file, "a bag", McapError, zstandard.ZstdError):
            plain = self._unpacked(file) if file.suffix.lower() == ".zstd" else file
            kinds: dict[str, type[Storage]] = {".db3": SqliteFile, ".mcap": McapFile}
            storage = kinds.get(plain.suffix.lower(), BagFile)(plain)
        if storage.cut:
            self.cuts.append(f"{file.name} is cut short: {storage.cut}.")
        return storage

    def _unpacked(self, file: Path) -> Path:
        """A file that was compressed whole cannot be read from its middle, so it is copied."""
        self._scratch.append(tempfile.TemporaryDirectory(prefix="lidartools-"))
        plain = Path(self._scratch[-1].name, file.stem)
        with file.open("rb") as packed, plain.open("wb") as copy:
            zstandard.ZstdDecompressor().copy_stream(packed, copy)
        return plain
