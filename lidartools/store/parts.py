"""One part of a stream: a small, complete HDF5 file, made and read without copying its arrays.

A seal holds the XXH3 of every other byte, so nothing damaged is ever parsed.
"""

import io
from itertools import groupby

import h5py
import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.store import contiguous

_MARK = b"lidartools-seal:"
#: Less than this is quicker to copy than to keep track of.
SMALL_BYTES = 2**15


def encode(datasets: dict[str, Array], seed: int) -> list[Array]:
    """The arrays of bytes that, written in order, are a sealed file of these datasets."""
    seal = np.frombuffer(_MARK + bytes(8), np.uint8)
    buffers: list[Array] = []
    laid_out = contiguous.lay_out({"seal": seal} | dict(sorted(datasets.items(), key=_place)))
    for is_small, run in groupby(laid_out, lambda buffer: len(buffer) < SMALL_BYTES):
        adjacent = list(run)
        buffers += [np.concatenate(adjacent)] if is_small else adjacent
    digest = xxhash.xxh3_64(seed=seed)
    for buffer in buffers:
        digest.update(buffer.data)
    at = _find_seal(buffers[0]) + len(_MARK)
    buffers[0][at : at + 8] = np.frombuffer(digest.digest(), np.uint8)
    return buffers


def _place(dataset: tuple[str, Array]) -> tuple[bool, int]:
    """Small datasets go together, and wider types first, which leaves no gaps to send."""
    _, values = dataset
    return values.nbytes >= SMALL_BYTES, -values.itemsize


def has_seal(part: Array) -> bool:
    return _find_seal(part) >= 0


def decode(part: Array, seed: int) -> dict[str, Array] | None:
    """Each dataset as a view into `part`, or None if the seal does not match."""
    at = _find_seal(part) + len(_MARK)
    claimed = part[at : at + 8].tobytes()
    part[at : at + 8] = 0
    if xxhash.xxh3_64_digest(part.data, seed) != claimed:
        return None
    try:
        return contiguous.datasets_in(part)
    except contiguous.OtherLayoutError:
        return _read_with_library(part)


def _read_with_library(part: Array) -> dict[str, Array]:
    """For the parts of releases up to 0.2, which HDF5 itself laid out."""
    datasets: dict[str, Array] = {}

    def read(path: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset):
            datasets[path] = node[()]

    with h5py.File(io.BytesIO(part.data), "r") as file:
        file.visititems(read)
    return datasets


def _find_seal(part: Array) -> int:
    return part[:8192].tobytes().find(_MARK)
