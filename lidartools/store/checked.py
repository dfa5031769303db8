"""HDF5 datasets with a checksum on every chunk.

Fletcher32 lets any HDF5 reader verify a chunk, but passes one that is all zeros, which is what a
failed write leaves. So /checksums/<path> also holds the XXH3 of each chunk's rows.
"""

import io
import math
import os
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from xxhash import xxh3_64_intdigest

from lidartools.core.content import Array
from lidartools.core.errors import DataError

CHUNK_ROWS = 16384
_CHUNK_BYTES = 2**19
_SMALL_CHUNK_BYTES = 2**13


def open_hdf5(target: Path | IO[bytes]) -> h5py.File:
    """For reading. Through a Python file, HDF5 neither locks it nor shares it with another handle
    that this process has open, which it refuses to do if their settings differ.
    """
    file = io.FileIO(target) if isinstance(target, Path) else target
    return h5py.File(file, "r", rdcc_nbytes=0)


class Appender:
    """Writes a dataset row by row, in whole chunks."""

    def __init__(
        self, file: h5py.File, path: str, compress: bool = False, per_frame: bool = False
    ) -> None:
        self._file, self._path, self._compress, self._per_frame = file, path, compress, per_frame
        self._dataset: h5py.Dataset | None = None
        self._waiting: list[Array] = []
        self._checksums: list[int] = []
        self._written = self.rows = 0

    def append(self, rows: Array) -> None:
        self._waiting.append(rows)
        self.rows += len(rows)
        row_bytes = max(rows.itemsize * int(np.prod(rows.shape[1:])), 1)
        budget = _SMALL_CHUNK_BYTES if self._per_frame else _CHUNK_BYTES
        chunk = min(CHUNK_ROWS, max(budget // row_bytes, 1))
        if ready := (self.rows - self._written) // chunk * chunk:
            self._write(ready, chunk)

    def close(self) -> None:
        rest = self.rows - self._written
        if rest or self._dataset is None:
            self._write(rest, max(rest, 1))
        self._file[f"checksums/{self._path}"] = np.array(self._checksums, np.uint64)

    def _write(self, count: int, chunk: int) -> None:
        waiting = self._waiting
        rows = np.ascontiguousarray(waiting[0] if len(waiting) == 1 else np.concatenate(waiting))
        if self._dataset is None:
            self._dataset = self._create(rows, chunk)
        self._dataset.resize(self._written + count, axis=0)
        if rows[:count].size:
            self._dataset[self._written :] = rows[:count]
        self._checksums += map(_checksum, np.split(rows[:count], range(chunk, count, chunk)))
        self._written += count
        self._waiting = [rows[count:].copy()] if count < len(rows) else []

    def _create(self, rows: Array, chunk: int) -> h5py.Dataset:
        tail = rows.shape[1:]
        packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
        return self._file.create_dataset(
            self._path,
            (0, *tail),
            rows.dtype,
            maxshape=(None, *(size or None for size in tail)),
            chunks=(chunk, *(size or 1 for size in tail)),
            fletcher32=True,
            **(packing if self._compress else {}),
        )


class Checked:
    """Reads rows of a dataset, verifying each chunk that they touch."""

    def __init__(self, file: h5py.File, path: str, name: str, raw: IO[bytes] | None = None) -> None:
        """`raw` is the file on disk, if there is one, from which chunks are read the fastest."""
        self._path, self._name, self._raw = path, name, raw
        with damage_is_an_error(name, path):
            self._dataset = file[path]
            self.shape, self.dtype = self._dataset.shape, self._dataset.dtype
            self._chunk = (self._dataset.chunks or (CHUNK_ROWS,))[0]
            # A dataset that another program added has none.
            listed = f"checksums/{path}"
            self._checksums = file[listed][()].tolist() if listed in file else None
            self._plain = (
                self._checksums is not None
                and self._dataset.id.get_create_plist().get_nfilters() == 1
                and self._dataset.fletcher32
                and self._dataset.chunks[1:] == self.shape[1:]
            )

    @property
    def has_checksums(self) -> bool:
        return self._checksums is not None

    @property
    def digest(self) -> str:
        return f"{_checksum(np.array(self._checksums, np.uint64)):016x}"

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        stop = self.shape[0] if stop is None else stop
        chunk = self._chunk
        first, last = start // chunk * chunk, min(-(-stop // chunk) * chunk, self.shape[0])
        if not 0 <= start <= stop <= self.shape[0]:
            raise damaged(self._name, "rows are missing", self._path)
        with damage_is_an_error(self._name, self._path):
            rows = self._read_chunks(first, last)
        if self._checksums is not None:
            found = [_checksum(rows[row : row + chunk]) for row in range(0, last - first, chunk)]
            if found != self._checksums[first // chunk : first // chunk + len(found)]:
                cause = (
                    f"a checksum does not match; if you edited it, delete /checksums/{self._path}"
                )
                raise damaged(self._name, cause, self._path)
        return rows[start - first : stop - first]

    def _read_chunks(self, first: int, last: int) -> Array:
        shape = (last - first, *self.shape[1:])
        if not (self._plain and math.prod(shape)):
            rows = np.empty(shape, self.dtype)
            if rows.size:
                self._dataset.read_direct(rows, np.s_[first:last])
            return rows
        # XXH3 will check these bytes, so HDF5's much slower Fletcher32 need not. Each chunk's
        # four bytes of that are overwritten by the next chunk.
        starts = range(first, last, self._chunk)
        size = self._chunk * math.prod(shape[1:]) * self.dtype.itemsize
        stored = np.empty(len(starts) * size + 4, np.uint8)
        for number, start in enumerate(starts):
            place = stored[number * size : (number + 1) * size + 4]
            if self._raw is not None and (address := self._addresses.get(start)):
                # HDF5 holds one lock for all threads. This takes none, and checksums follow.
                if os.preadv(self._raw.fileno(), [place.data], address) < len(place):
                    raise damaged(self._name, "a chunk is cut short", self._path)
            else:
                self._dataset.id.read_direct_chunk((start, *[0] * len(shape[1:])), out=place)
        return np.ndarray(shape, self.dtype, stored)

    @cached_property
    def _addresses(self) -> dict[int, int]:
        """Where each chunk lies, by its first row. HDF5 before 1.12.3 cannot list them."""
        chunks: list[Any] = []
        if hasattr(self._dataset.id, "chunk_iter"):
            self._dataset.id.chunk_iter(chunks.append)
        size = os.fstat(self._raw.fileno()).st_size if self._raw else 0
        return {c.chunk_offset[0]: c.byte_offset for c in chunks if c.byte_offset < size}


def write_array(file: h5py.File, path: str, values: Array) -> None:
    appender = Appender(file, path)
    appender.append(values)
    appender.close()


def write_texts(file: h5py.File, path: str, texts: Sequence[str]) -> None:
    """Fixed-width UTF-8, because HDF5 cannot checksum strings of variable length."""
    encoded = np.array([text.encode(errors="surrogateescape") for text in texts], "S")
    write_array(file, path, encoded.astype(h5py.string_dtype(length=max(encoded.itemsize, 1))))


def decode_texts(values: Array) -> list[str]:
    return [value.decode(errors="surrogateescape") for value in values.tolist()]


def damaged(name: str, cause: object, where: str = "") -> DataError:
    place = f" in /{where}" if where else ""
    return DataError(f"{name} is damaged{place} ({cause}). Make or copy it again.")


@contextmanager
def damage_is_an_error(name: str, where: str = "") -> Iterator[None]:
    """HDF5 reports a damaged file through many kinds of exception.

    One that our own code raised is a bug, and is not passed off as the file's fault.
    """
    try:
        yield
    except (OSError, LookupError, RuntimeError, TypeError, ValueError, OverflowError) as error:
        raiser = list(traceback.walk_tb(error.__traceback__))[-1][0].f_globals.get("__name__", "")
        if raiser.startswith("lidartools") or (isinstance(error, OSError) and error.filename):
            raise
        raise damaged(name, error.args[-1] if error.args else type(error).__name__, where) from None


def _checksum(rows: Array) -> int:
    return xxh3_64_intdigest(rows.reshape(-1).view(np.uint8).data)
