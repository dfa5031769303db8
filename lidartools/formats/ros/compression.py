"""Unpacking what recorders compress. Damage is a ValueError, whichever library finds it."""

import bz2
import zlib

import lz4.frame
import zstandard

from lidartools.formats.ros.storage import Bytes

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def unpack(method: str, stored: Bytes, size: int = 0, crc: int = 0) -> bytes:
    """`size` and `crc` are those of the result, or 0 if they are unknown."""
    try:
        if method == "zstd" and size:
            data = zstandard.decompress(stored, size)
        elif method == "zstd":
            data = zstandard.ZstdDecompressor().decompressobj().decompress(stored)
        elif method == "lz4":
            data = lz4.frame.decompress(stored)
        elif method == "bz2":
            data = bz2.decompress(stored)
        elif not method:
            data = bytes(stored)
        else:
            raise ValueError(f"its compression is {method!r}, and not zstd, lz4 or bz2")
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise ValueError(str(error)) from None
    if crc and zlib.crc32(data) != crc:
        raise ValueError("its checksum does not match")
    return data
