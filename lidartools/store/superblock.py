"""The first 48 bytes of an HDF5 file in the 1.8 format, which say where it ends."""

import struct

from lidartools.store.sniff import SIGNATURE

SUPERBLOCK_BYTES = 48
#: The address of nothing.
UNDEFINED = 2**64 - 1
#: Version 2, with addresses and lengths of eight bytes.
_START = SIGNATURE + b"\x02\x08\x08"
_WORD = 0xFFFFFFFF


def declared_size(start: bytes) -> int | None:
    """The size of the HDF5 file that starts with these bytes, if it has our kind of superblock."""
    if len(start) < SUPERBLOCK_BYTES or not start.startswith(_START):
        return None
    return max(int.from_bytes(start[28:36], "little"), SUPERBLOCK_BYTES)


def root_address(file: memoryview) -> int:
    return int.from_bytes(file[36:44], "little")


def superblock(size: int, root: int) -> bytes:
    """For a file of `size` bytes whose root group's header is at `root`."""
    fields = _START + struct.pack("<xQQQQ", 0, UNDEFINED, size, root)
    return fields + struct.pack("<I", _lookup3(fields))


def _lookup3(data: bytes) -> int:
    """The hash by Bob Jenkins with which HDF5 checks its metadata.

    Each step changes one of three words, and then their names move round by one.
    """
    a = b = c = 0xDEADBEEF + len(data)
    for number, (x, y, z) in enumerate(struct.iter_unpack("<3I", data + bytes(-len(data) % 12))):
        for bits in (4, 6, 8, 16, 19, 4) if number else ():
            a, b, c = b, (c + b) & _WORD, ((a - c) & _WORD) ^ _rotated(c, bits)
        a, b, c = (a + x) & _WORD, (b + y) & _WORD, (c + z) & _WORD
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - _rotated(b, bits)) & _WORD, a
    return b


def _rotated(word: int, bits: int) -> int:
    return ((word << bits) | (word >> (32 - bits))) & _WORD
