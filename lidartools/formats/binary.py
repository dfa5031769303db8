"""Fixed-size binary records: counting them, and reading them in blocks."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError

StrPath = str | Path
#: What --point-type takes.
POINT_TYPES = {"float32": "<f4", "float64": "<f8"}


def checked_size(path: StrPath) -> int:
    """A file's size, unless it is a stand-in for the real file."""
    size = os.stat(path).st_size  # noqa: PTH116 (a Path for every frame is slow)
    if 100 < size < 1024 and Path(path).read_bytes().startswith(b"version https://git-lfs"):
        raise DataError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    return size


def count_records(path: StrPath, width: int, what: str) -> int:
    size = checked_size(path)
    if size % width:
        raise DataError(
            f"{path} is cut short or is another format: its {size:,} bytes are not a whole "
            f"number of {width}-byte {what}"
        )
    return size // width


def check_claim(path: StrPath, claimed: int, room: int) -> None:
    if not 0 <= claimed <= room:
        raise DataError(
            f"{path} is cut short or damaged: its header claims {claimed:,} points, "
            f"and the file can hold at most {max(room, 0):,}"
        )


def read_records(
    path: StrPath, shape: tuple[int, ...], dtype: Any, offset: int = 0
) -> Iterator[Array]:
    """An array of `shape`, a block of rows at a time."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        for start in range(0, max(shape[0], 1), BLOCK_POINTS):
            rows = np.empty((min(BLOCK_POINTS, shape[0] - start), *shape[1:]), dtype)
            if rows.size and os.preadv(descriptor, [rows.data], offset) < rows.nbytes:
                raise DataError(f"{path} is cut short")
            offset += rows.nbytes
            yield rows
    finally:
        os.close(descriptor)
