"""Headerless binary files, and folders that hold other things too."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block
from lidartools.core.errors import DataError
from lidartools.formats.label_words import LabelWords

StrPath = str | Path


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


def other_width(size: int, count: int) -> str:
    """A hint for a label file whose size fits its points at another width."""
    widths = {count: "One byte", 2 * count: "Two bytes", 8 * count: "Eight bytes"}
    if size in widths and count:
        return f" {widths[size]} per label would fit: write labels as uint32."
    return ""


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


def read_packed(path: StrPath, count: int) -> LabelWords:
    (words,) = read_records(path, (count,), "<u4")
    return LabelWords(words)


def unpack_labels(packed: Array, ids: str, instances: str, wanted: Any) -> Block:
    """SemanticKITTI's labels: id in the low half, instance in the high. Overwrites `packed`."""
    block = {}
    if instances in wanted:
        block[instances] = (packed >> 16).view(np.int32)
    if ids in wanted:
        block[ids] = np.bitwise_and(packed, 0xFFFF, out=packed).view(np.int32)
    return block


def is_clutter(name: str) -> bool:
    """Hidden files, and what macOS leaves in archives."""
    return name.startswith(".") or name == "__MACOSX"


def stems(folder: Path, suffix: str) -> set[str]:
    """The names, less `suffix`, of a folder's files that end in it."""
    if not folder.is_dir():
        return set()
    names = os.listdir(folder)  # noqa: PTH208 (a Path for every frame is slow)
    return {name[: -len(suffix)] for name in names if name.endswith(suffix) and name[0] != "."}


def holds(folder: Path, suffix: str) -> bool:
    if not folder.is_dir():
        return False
    with os.scandir(folder) as entries:
        return any(entry.name.endswith(suffix) and entry.name[0] != "." for entry in entries)


def subfolders(folder: Path) -> list[Path]:
    found = [path for path in folder.iterdir() if not is_clutter(path.name) and path.is_dir()]
    return sorted(found, key=lambda path: natural(path.name))


def walk(root: Path, ordered: bool = True) -> list[str]:
    """Every file below a folder, as a relative path, in natural order."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    above: dict[str, tuple[str, ...]] = {str(root): ()}
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        chain = (*above.pop(folder), os.path.realpath(folder))
        looping = chain[-1] in chain[:-1]
        folders[:] = [] if looping else [name for name in folders if not is_clutter(name)]
        above.update({os.path.join(folder, name): chain for name in folders})  # noqa: PTH118
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        found += [] if looping else [prefix + name for name in names if not is_clutter(name)]
    return sorted(found, key=natural) if ordered else found


_DIGITS = re.compile(r"[0-9]+")


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts frame 9 before frame 10."""
    if name.isdecimal():
        return name.zfill(24), name
    return _DIGITS.sub(lambda digits: digits[0].zfill(24), name), name
