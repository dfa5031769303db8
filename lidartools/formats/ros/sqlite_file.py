"""A ROS 2 .db3: an SQLite database with a row for each message."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import library_errors
from lidartools.formats.ros.storage import Bytes, Message, Storage, Topic

_MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            header = file.read(32)
        if not header.startswith(_MAGIC):
            raise DataError(f"{path} does not start as an SQLite database does")
        # A size of 1 stands for 65,536.
        self._page = int.from_bytes(header[16:18]) if header[16:18] != b"\0\1" else 2**16
        size, claimed = path.stat().st_size, self._page * int.from_bytes(header[28:32])
        # A recorder that was killed leaves its last messages in a log beside the database.
        self._has_log = Path(f"{path}-wal").exists()
        if size < claimed and not self._has_log:
            self.cut = f"it has {size:,} of its {claimed:,} bytes"
        with self._connect() as database:
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            self.topics = {number: Topic.of(*names) for number, *names in rows if all(names)}
            self._last = self._last_whole(database, size) if self.cut else 2**63 - 1

    def messages(self, number: int) -> Iterator[Message]:
        rows = self._rows("id, timestamp, length(data)", number)
        return (Message(time, size, partial(self._payload, row)) for row, time, size in rows)

    def payloads(self, number: int) -> Iterator[Bytes]:
        return (data for (data,) in self._rows("data", number))

    def _rows(self, columns: str, number: int) -> Iterator[tuple]:
        query = f"SELECT {columns} FROM messages WHERE topic_id = ? AND id < ?"
        with self._connect() as database:
            if self._last:
                yield from database.execute(query, (number, self._last))
                # Asked for apart, since a scan would step on to the row that is cut.
                yield from database.execute(query.replace("<", "="), (number, self._last))

    def _payload(self, row: int) -> bytes:
        with self._connect() as database:
            # Unlike a query, this copies the bytes only once.
            return database.blobopen("messages", "data", row, readonly=True).read()

    def _last_whole(self, database: sqlite3.Connection, size: int) -> int:
        """The row before the first that the cut touches."""
        with self.path.open("rb") as file:
            # SQLite fills a page that is cut with zeros. Its first 4 bytes are not the message's.
            file.seek(size - size % self._page + 4)
            stump = file.read()
        last = 0
        query = "SELECT id, data FROM messages WHERE id > ? ORDER BY id LIMIT 1"
        with suppress(sqlite3.DatabaseError):
            while (row := database.execute(query, (last,)).fetchone()) and row[0] > last:
                tail = (row[1] or b"\0")[-self._page :]
                if not row[1] or (size % self._page and stump + b"\0" in tail):
                    break
                last = row[0]
        return last

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?{'mode=ro' if self._has_log else 'immutable=1'}"
        with (
            library_errors(self.path, "a bag", sqlite3.DatabaseError),
            closing(sqlite3.connect(address, uri=True)) as database,
        ):
            if self.cut:
                # Otherwise SQLite refuses a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
            yield database
