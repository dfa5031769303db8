"""One part of a stream: a small, complete HDF5 file, made and read without copying its arrays.

HDF5 lays the file out and says where each dataset lies; the arrays go from there straight to and
from the pipe. A seal holds the XXH3 of every other byte, so nothing damaged reaches HDF5.
"""

import io
import mmap
from typing import Any

import h5py
import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.store.file import LIBVER

_MARK = b"lidartools-seal:"
_ROOM_FOR_METADATA = 2**20


class _MemoryFile(io.RawIOBase):
    """A file over a buffer that we own."""

    def __init__(self, buffer: Any, size: int) -> None:
        self.view, self.size, self._position = memoryview(buffer), size, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readinto(self, target: Any) -> int:
        found = self.view[self._position : min(self._position + len(target), self.size)]
        memoryview(target).cast("B")[: len(found)] = found
        self._position += len(found)
        return len(found)

    def write(self, data: Any) -> int:
        data = memoryview(data).cast("B")
        self.view[self._position : self._position + len(data)] = data
        self._position += len(data)
        self.size = max(self.size, self._position)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size


def encode(datasets: dict[str, list[Array]], seed: int) -> list[Any]:
    """The buffers that, written in order, are a file with each list of arrays as one dataset."""
    seal = np.frombuffer(bytearray(_MARK + bytes(8)), np.uint8)
    contents = {"seal": [seal], **datasets}
    payload = sum(rows.nbytes for pieces in contents.values() for rows in pieces)
    # Pages that are never touched cost nothing, and only the metadata is written here.
    image = _MemoryFile(mmap.mmap(-1, payload + _ROOM_FOR_METADATA), 0)
    with h5py.File(image, "w", libver=LIBVER, alignment_interval=64) as file:
        places = {path: _reserve(file, path, pieces) for path, pieces in contents.items()}

    buffers, position = [], 0
    for offset, path in sorted((offset, path) for path, offset in places.items() if offset):
        buffers.append(image.view[position:offset])
        buffers += [_as_bytes(rows) for rows in contents[path]]
        position = offset + sum(rows.nbytes for rows in contents[path])
    buffers.append(image.view[position : image.size])

    digest = xxhash.xxh3_64(seed=seed)
    for buffer in buffers:
        digest.update(buffer)
    seal[len(_MARK) :] = np.frombuffer(digest.digest(), np.uint8)
    return buffers


def has_seal(part: Array) -> bool:
    return _find_seal(part) >= 0


def decode(part: Array, seed: int) -> dict[str, Array] | None:
    """Each dataset as a view into `part`, or None if the seal does not match."""
    at = _find_seal(part) + len(_MARK)
    claimed = part[at : at + 8].tobytes()
    part[at : at + 8] = 0
    if xxhash.xxh3_64_digest(part.data, seed) != claimed:
        return None
    datasets: dict[str, Array] = {}

    def view(path: bytes) -> None:
        node = h5py.h5o.open(file.id, path)
        if isinstance(node, h5py.h5d.DatasetID):
            datasets[path.decode()] = np.ndarray(
                node.shape, node.dtype, part, node.get_offset() or 0
            )

    with h5py.File(_MemoryFile(part, len(part)), "r") as file:
        h5py.h5o.visit(file.id, view)
    return datasets


def _reserve(file: h5py.File, path: str, pieces: list[Array]) -> int | None:
    """Make room for a dataset, and return its address."""
    shape = (sum(map(len, pieces)), *pieces[0].shape[1:])
    dataset = h5py.h5d.create(
        file.id, path.encode(), h5py.h5t.py_create(pieces[0].dtype), h5py.h5s.create_simple(shape),
        dcpl=_ALLOCATE_ONLY, lcpl=_WITH_GROUPS,
    )  # fmt: skip
    return dataset.get_offset()


def _as_bytes(rows: Array) -> memoryview:
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data


def _find_seal(part: Array) -> int:
    return part[:8192].tobytes().find(_MARK)


_ALLOCATE_ONLY = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
_ALLOCATE_ONLY.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
_ALLOCATE_ONLY.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
_ALLOCATE_ONLY.set_obj_track_times(False)
_WITH_GROUPS = h5py.h5p.create(h5py.h5p.LINK_CREATE)
_WITH_GROUPS.set_create_intermediate_group(True)
