"""Bytes in a pipe, cut into HDF5 files by the end address in each one's superblock."""

import fcntl
import io
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, LidarError
from lidartools.store.pages import Pages, passing_on
from lidartools.store.sniff import SIGNATURE
from lidartools.store.superblock import SUPERBLOCK_BYTES, declared_size

_COPY_BYTES = 2**24


def widen(descriptor: int) -> None:
    """A larger pipe means fewer switches between the two processes. Linux alone allows it."""
    with suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 2**20)


class Inlet:
    """A source of bytes that can be read only forwards."""

    def __init__(self, path: Path | None, name: str) -> None:
        self.name = name
        self._file = io.FileIO(0, closefd=False) if path is None else io.FileIO(path)
        self._ahead = b""
        self._pages = Pages()
        widen(self._file.fileno())

    def peek(self) -> bytes:
        """The next few bytes. Empty at the end."""
        while len(self._ahead) < SUPERBLOCK_BYTES:
            if not (more := self._file.read(SUPERBLOCK_BYTES - len(self._ahead))):
                break
            self._ahead += more
        return self._ahead

    def rest(self) -> bytes:
        ahead, self._ahead = self._ahead, b""
        return ahead + self._file.readall()

    def next_size(self) -> int:
        size = declared_size(self.peek())
        if size is None:
            if SIGNATURE.startswith(self.peek()[:8]) and len(self.peek()) < SUPERBLOCK_BYTES:
                raise self.cut_short()
            raise DataError(f"{self.name} is damaged, or is not lidartools HDF5 throughout")
        return size

    def read(self, size: int) -> Array:
        # New pages cost more than reused ones, but spare a copy if the bytes go on to a pipe.
        empty = self._pages.empty if passing_on.is_set() else np.empty
        try:
            data = empty((size,), "uint8")
        except (MemoryError, OSError, OverflowError, ValueError):
            raise DataError(f"{self.name} is damaged: a part claims {size:,} bytes") from None
        view = data.data
        filled = min(len(self._ahead), size)
        view[:filled], self._ahead = self._ahead[:filled], self._ahead[filled:]
        while filled < size:
            if not (count := self._file.readinto(view[filled:])):
                raise self.cut_short()
            filled += count
        return data

    def spool(self, size: int) -> IO[bytes]:
        """The next `size` bytes as a file without a name, which no kill can leave behind."""
        try:
            file = tempfile.TemporaryFile()  # noqa: SIM115
            for start in range(0, size, _COPY_BYTES):
                file.write(self.read(min(_COPY_BYTES, size - start)).data)
            file.flush()
        except OSError as error:
            raise spool_error(self.name, error) from None
        return file

    def cut_short(self) -> DataError:
        return DataError(
            f"{self.name} ends early: the command that wrote it failed, or it was cut short"
        )


def spool_error(name: str, error: OSError) -> LidarError:
    return LidarError(
        f"cannot hold {name} in a temporary file: {error.strerror}. "
        "Set TMPDIR to a folder with room, or give a file in place of the pipe."
    )
