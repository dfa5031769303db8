"""NumPy's .npy and .npz. Pickles are never loaded."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError, listed
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import (
    CloudFile,
    NoPointsError,
    from_records,
    library_errors,
    name_columns,
)
from lidartools.formats.clouds.fields import bare_name

_POINTS = ("xyz", "points", "coord", "coords", "coordinates", "pos", "positions", "data", "arr0")
_COLORS = ("rgb", "color", "colors", "colour", "colours")
#: Deflate packs at most this many bytes into one.
_DENSEST_ZIP = 1032


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    with library_errors(path, "a NumPy array"):
        return [_open_npz(path, columns) if zipfile.is_zipfile(path) else _open_npy(path, columns)]


def load(path: Path) -> Array:
    """A whole .npy file, mapped."""
    with library_errors(path, "a NumPy array"):
        with path.open("rb") as file:
            _read_header(path, file, path.stat().st_size)
        return np.load(path, mmap_mode="r")


def read_ids(path: Path) -> Iterator[Array]:
    ids = load(path)
    if ids.size != max(ids.shape, default=1):
        raise DataError(
            f"{path} has shape {ids.shape}, not one id for each point. "
            "For classes per pixel or cell, run `lidartools unproject` first."
        )
    return binary.read_records(path, (ids.size,), ids.dtype, ids.offset)  # type: ignore[attr-defined]


def _read_header(path: Path, file: IO[bytes], size: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, dtype = read(file)
    if dtype.hasobject:
        raise DataError(f"{path} holds pickled objects, which are never loaded. Save plain arrays.")
    row_bytes = max(math.prod(shape[1:]) * dtype.itemsize, 1)
    binary.check_claim(path, shape[0] if shape else 0, (size - file.tell()) // row_bytes)
    return shape, dtype


def _open_npy(path: Path, columns: tuple[str, ...]) -> CloudFile:
    array = load(path)
    offset = array.offset  # type: ignore[attr-defined]
    if array.dtype.names:
        return from_records(path, array.dtype, array.size, offset)
    if array.ndim != 2:
        raise NoPointsError(f"{path} has shape {array.shape}, not a row for each point")
    names, assumed = name_columns(path, _width(path, array.shape), columns)
    dtype = np.dtype([(name, array.dtype) for name in names])
    if array.flags.c_contiguous:
        return from_records(path, dtype, len(array), offset, assumed=assumed)

    def read(wanted: list[str]) -> Iterator[dict[str, Array]]:
        for start in range(0, len(array), BLOCK_POINTS):
            rows = load(path)[start : start + BLOCK_POINTS]
            yield {name: np.array(rows[:, names.index(name)]) for name in wanted}

    fields = dict.fromkeys(names, array.dtype)
    return CloudFile(path, fields, read, len(array), array.dtype != np.float32, assumed=assumed)


def _width(path: Path, shape: tuple[int, ...]) -> int:
    if shape[0] < 32 < shape[1]:
        raise DataError(f"{path} has shape {shape}. Transpose it, to give each point a row.")
    return shape[1]


def _open_npz(path: Path, columns: tuple[str, ...]) -> CloudFile:
    with zipfile.ZipFile(path) as archive:
        headers = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                size = min(member.file_size, member.compress_size * _DENSEST_ZIP)
                headers[member.filename.removesuffix(".npy")] = _read_header(path, file, size)
    anchors = [key for key in headers if bare_name(key) in (*_POINTS, "x") and headers[key][0]]
    if not anchors:
        raise NoPointsError(f"{path} has no array called xyz or points: {listed(headers)}")
    count = headers[anchors[0]][0][0]

    places: dict[str, tuple[str, int]] = {}
    assumed = ""
    for key, (shape, _) in headers.items():
        if key == anchors[0] and len(shape) == 2:
            names, assumed = name_columns(path, _width(path, shape), columns)
        elif bare_name(key) in _COLORS and shape == (count, 3):
            names = ["red", "green", "blue"]
        else:
            names = [key]
        places |= {name: (key, column) for column, name in enumerate(names)}

    def read(wanted: list[str]) -> Iterator[dict[str, Array]]:
        with library_errors(path, "a NumPy archive"), np.load(path) as archive:
            loaded = {key: archive[key] for key in {places[name][0] for name in wanted}}
        for key, values in loaded.items():
            width = sum(owner == key for owner, _ in places.values())
            if values.shape not in ((count, width), (count * width,)):
                raise DataError(f"{path}: {key} has shape {values.shape}, for {count:,} points")
            loaded[key] = values.reshape(count, width)
        yield {name: loaded[places[name][0]][:, places[name][1]] for name in wanted}

    fields: dict[str, np.dtype[Any] | None] = {n: headers[key][1] for n, (key, _) in places.items()}
    return CloudFile(
        path, fields, read, count, headers[anchors[0]][1] != np.float32, assumed=assumed
    )
