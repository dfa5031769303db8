"""HDF5 files of contiguous datasets, laid out here so that their arrays are never copied.

The library takes several milliseconds to make and open such a file, which is more than a frame
costs to send. The little that is needed follows the HDF5 File Format Specification: a version 2
superblock, then the values, then version 1 object headers, which need no checksums.
"""

import functools
import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import h5py
import numpy as np

from lidartools.core.content import Array
from lidartools.store.superblock import SUPERBLOCK_BYTES, UNDEFINED, root_address, superblock

#: An object header starts with its version, and its counts of messages, links to it and bytes.
_PREFIX = struct.Struct("<BxHII4x")
#: A message starts with its type and size.
_ENVELOPE = struct.Struct("<HH4x")
#: Version 1, and a name in UTF-8 whose length follows in two bytes.
_LINK_START = b"\x01\x11\x01"
#: Version 3, and contiguous values whose address and size follow.
_LAYOUT_START = b"\x03\x01"
#: What `H5Tencode` puts before a datatype message.
_ENCODED_TYPE_START = b"\x03\x00"
#: The types of message.
_DATASPACE, _LINK_INFO, _DATATYPE, _FILL_VALUE, _LINK, _LAYOUT, _GROUP_INFO = 1, 2, 3, 5, 6, 8, 10
_KNOWN = {_DATASPACE, _LINK_INFO, _DATATYPE, _FILL_VALUE, _LINK, _LAYOUT, _GROUP_INFO}
#: Most datasets of a part are small, and have the same header in every part.
_remembered = functools.lru_cache(maxsize=256)


def lay_out(datasets: dict[str, Array]) -> list[Array]:
    """The arrays of bytes that, in order, are a file. A path has at most one group."""
    values, addresses, end = [], {}, SUPERBLOCK_BYTES
    for path, array in datasets.items():
        gap = -end % array.itemsize
        values += [np.zeros(gap, np.uint8)] if gap else []
        values.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        addresses[path] = end + gap
        end += gap + array.nbytes

    headers = bytearray(-end % 8)

    def add(header: bytes) -> int:
        headers.extend(header)
        return end + len(headers) - len(header)

    groups: dict[str, dict[str, int]] = {"": {}}
    for path, array in datasets.items():
        group, _, name = path.rpartition("/")
        header = _dataset_header(array.shape, array.dtype, addresses[path])
        groups.setdefault(group, {})[name] = add(header)
    in_root = groups.pop("") | {name: add(_group_header(links)) for name, links in groups.items()}
    root = add(_group_header(in_root))
    start = superblock(end + len(headers), root)
    return [np.frombuffer(start, np.uint8), *values, np.frombuffer(headers, np.uint8)]


@_remembered
def _dataset_header(shape: tuple[int, ...], dtype: np.dtype, address: int) -> bytes:
    space = struct.pack(f"<BB6x{len(shape)}Q", 1, len(shape), *shape)
    size = math.prod(shape) * dtype.itemsize
    place = struct.pack("<QQ", address if size else UNDEFINED, size)
    return _object_header(
        _message(_DATASPACE, space),
        _type_message(dtype),
        _NO_FILL_VALUE,
        _message(_LAYOUT, _LAYOUT_START + place),
    )


def _group_header(links: dict[str, int]) -> bytes:
    messages = []
    for name, address in links.items():
        text = name.encode()
        link = _LINK_START + struct.pack(f"<H{len(text)}sQ", len(text), text, address)
        messages.append(_message(_LINK, link))
    return _object_header(*_LINKS_FOLLOW, *messages)


def _object_header(*messages: bytes) -> bytes:
    body = b"".join(messages)
    return _PREFIX.pack(1, len(messages), 1, len(body)) + body


def _message(kind: int, body: bytes) -> bytes:
    padded = body + bytes(-len(body) % 8)
    return _ENVELOPE.pack(kind, len(padded)) + padded


@functools.cache
def _type_message(dtype: np.dtype) -> bytes:
    encoded = h5py.h5t.py_create(dtype, logical=True).encode()
    return _message(_DATATYPE, encoded.removeprefix(_ENCODED_TYPE_START))


#: Version 2: space is allocated early, it is never filled, and no value is defined.
_NO_FILL_VALUE = _message(_FILL_VALUE, b"\x02\x01\x01\x00")
#: A group whose links are messages of its own header, with no heap or index.
_LINKS_FOLLOW = (
    _message(_LINK_INFO, struct.pack("<2xQQ", UNDEFINED, UNDEFINED)),
    _message(_GROUP_INFO, bytes(2)),
)


class OtherLayoutError(Exception):
    """The file uses more of HDF5 than `lay_out` does."""


class _Dataset(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    address: int


def datasets_in(file: Array) -> dict[str, Array]:
    """Each dataset, as a view into the bytes of an undamaged file that `lay_out` made."""
    datasets, data = {}, file.data
    objects = [("", root_address(data))]
    while objects:
        path, address = objects.pop()
        version, _, _, size = _PREFIX.unpack_from(data, address)
        if version != 1:
            raise OtherLayoutError
        found = _read_object(data[address : address + _PREFIX.size + size].tobytes())
        if isinstance(found, _Dataset):
            datasets[path[1:]] = np.ndarray(found.shape, found.dtype, file, found.address)
        else:
            objects += [(f"{path}/{name}", target) for name, target in found]
    return dict(sorted(datasets.items()))


@_remembered
def _read_object(header: bytes) -> _Dataset | list[tuple[str, int]]:
    """A dataset, or else the name and address of each member of a group."""
    messages = list(_messages(header))
    bodies = dict(messages)
    if _LAYOUT not in bodies:
        return [_read_link(body) for kind, body in messages if kind == _LINK]
    space = bodies[_DATASPACE]
    shape = struct.unpack_from(f"<8x{space[1]}Q", space)
    address, size = struct.unpack_from("<QQ", bodies[_LAYOUT], len(_LAYOUT_START))
    return _Dataset(shape, _dtype(bodies[_DATATYPE]), address if size else 0)


def _messages(header: bytes) -> Iterator[tuple[int, bytes]]:
    _, count, _, _ = _PREFIX.unpack_from(header)
    at = _PREFIX.size
    for _ in range(count):
        kind, size = _ENVELOPE.unpack_from(header, at)
        if kind not in _KNOWN:
            raise OtherLayoutError
        at += _ENVELOPE.size + size
        yield kind, header[at - size : at]


def _read_link(body: bytes) -> tuple[str, int]:
    if not body.startswith(_LINK_START):
        raise OtherLayoutError
    (length,) = struct.unpack_from("<H", body, len(_LINK_START))
    name, address = struct.unpack_from(f"<2x{length}sQ", body, len(_LINK_START))
    return name.decode(), address


@functools.cache
def _dtype(message: bytes) -> np.dtype:
    return h5py.h5t.decode(_ENCODED_TYPE_START + message).dtype
