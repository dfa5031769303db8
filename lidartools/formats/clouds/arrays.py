"""NumPy's .npy and .npz. Pickles are never loaded."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.errors import DataError, listed
from lidartools.formats import binary
from lidartools.formats.clouds.cloud import (
    Cells,
    CloudFile,
    NoPointsError,
    from_records,
    library_errors,
    name_columns,
)
from lidartools.formats.clouds.facts import MARK, Facts, with_facts
from lidartools.formats.clouds.fields import USUAL, bare_name

_POINTS = ("xyz", "points", "coord", "coords", "coordinates", "pos", "positions", "data", "arr0")
_COLORS = ("rgb", "color", "colors", "colour", "colours")
#: Deflate packs at most this many bytes into one.
_DENSEST_ZIP = 1032
#: A table has fewer columns than this, unless it has still more rows.
_MOST_COLUMNS = 32
_SAMPLE_POINTS = 2**14


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    with _numpy_errors(path):
        return [_open_npz(path, columns) if zipfile.is_zipfile(path) else _open_npy(path, columns)]


def _numpy_errors(path: Path) -> AbstractContextManager[None]:
    # NumPy parses an array's header as Python.
    return library_errors(path, "a NumPy array", SyntaxError, TokenError, NotImplementedError)


def load(path: Path) -> Array:
    """A whole .npy file, mapped."""
    with _numpy_errors(path):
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


def _parse_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An array's shape, whether it lies column by column, and its type."""
    if npy.read_magic(file) == (1, 0):
        return npy.read_array_header_1_0(file)
    return npy.read_array_header_2_0(file)


def _read_header(path: Path, file: IO[bytes], size: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape, _, dtype = _parse_header(file)
    if dtype.hasobject:
        raise DataError(f"{path} holds pickled objects, which are never loaded. Save plain arrays.")
    row_bytes = max(math.prod(shape[1:]) * dtype.itemsize, 1)
    binary.check_claim(path, shape[0] if shape else 0, (size - file.tell()) // row_bytes)
    return shape, dtype


def _open_npy(path: Path, columns: tuple[str, ...]) -> CloudFile:
    array = load(path)
    offset = array.offset  # type: ignore[attr-defined]
    if array.dtype.names:
        return from_records(path, array.dtype, array.size, offset, names_own_fields=True)
    if array.ndim == 3 and not columns and not _is_organised(array):
        raise NoPointsError(
            f"{path} has shape {array.shape}, not a row for each point. If it is an image with "
            "x, y and z among its channels, name the channels with --columns."
        )
    if array.ndim not in (2, 3):
        raise NoPointsError(f"{path} has shape {array.shape}, not a row for each point")
    names, assumed = name_columns(path, _width(path, array.shape), columns)
    count = math.prod(array.shape[:-1])
    if array.ndim == 2 and array.flags.c_contiguous:
        dtype = np.dtype([(name, array.dtype) for name in names])
        return from_records(path, dtype, count, offset, assumed=assumed)

    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        table = load(path).reshape(count, len(names))
        for start in range(0, max(count, 1), BLOCK_POINTS):
            rows = table[start : start + BLOCK_POINTS]
            yield {name: np.array(rows[:, names.index(name)]) for name in wanted}

    fields = dict.fromkeys(names, array.dtype)
    cloud = CloudFile(path, fields, read, count, array.dtype != np.float32, assumed=assumed)
    return _as_scan(cloud, array.shape[1]) if array.ndim == 3 and len(array) > 1 else cloud


def _is_organised(image: Array) -> bool:
    """Whether the first three channels are x, y and z, with a beam of one elevation in each row."""
    if image.dtype.kind != "f" or not 3 <= image.shape[2] < _MOST_COLUMNS:
        return False
    x, y, z = np.moveaxis(image[:, :: image.shape[1] // 256 + 1, :3].astype(np.float64), 2, 0)
    flat = np.hypot(x, y)
    elevation = np.ma.array(np.arctan2(z, flat), mask=~(flat > 0) | ~np.isfinite(flat + z))
    if not elevation.count() or min(np.nanmin(x), np.nanmin(y), np.nanmin(z)) >= 0:
        return False
    within = np.ma.median(abs(elevation - np.ma.median(elevation, axis=1)[:, None]))
    return bool(within <= np.ma.median(abs(elevation - np.ma.median(elevation))) / 4)


def _as_scan(cloud: CloudFile, width: int) -> CloudFile:
    """A cloud whose points fill rows of `width`, each row being a ring."""
    scan = replace(cloud, scene={"scan": True})
    if any(bare_name(name) in USUAL["ring"].split() for name in cloud.fields):
        return scan

    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        stored = {name: cells for name, cells in wanted.items() if name != "ring"}
        start = 0
        for piece in cloud.read(stored or {next(iter(cloud.fields)): "numbers"}):
            stop = start + len(next(iter(piece.values())))
            yield {**piece, "ring": np.arange(start, stop) // width}
            start = stop

    return replace(scan, fields={**cloud.fields, "ring": np.dtype(np.int64)}, read=read)


def _width(path: Path, shape: tuple[int, ...]) -> int:
    if shape[0] < _MOST_COLUMNS < shape[-1]:
        raise DataError(f"{path} has shape {shape}. Transpose it, to give each point a row.")
    return shape[-1]


def _open_npz(path: Path, columns: tuple[str, ...]) -> CloudFile:
    with zipfile.ZipFile(path) as archive:
        headers = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                size = min(member.file_size, member.compress_size * _DENSEST_ZIP)
                headers[member.filename.removesuffix(".npy")] = _read_header(path, file, size)
    facts = None
    if headers.pop(MARK, None):
        with np.load(path) as arrays:
            facts = Facts.unpacked(arrays[MARK].tobytes(), path)
    anchors = [key for key in headers if bare_name(key) in (*_POINTS, "x") and headers[key][0]]
    if not anchors:
        raise NoPointsError(f"{path} has no array called xyz or points: {listed(headers)}")
    anchor, (table, table_type) = anchors[0], headers[anchors[0]]
    count = table[0]

    # For each field, its array, and its column if the array holds several fields.
    places: dict[str, tuple[str, int | None]] = {}
    fields: dict[str, np.dtype[Any]] = {}
    assumed = ""
    for key, (shape, dtype) in headers.items():
        names: list[str] = []
        if key == anchor and len(shape) == 2:
            names, assumed = name_columns(path, _width(path, shape), columns)
        elif bare_name(key) in _COLORS and shape == (count, 3) and "red" not in places:
            names = ["red", "green", "blue"]
        if names:
            places |= {name: (key, column) for column, name in enumerate(names)}
            fields |= dict.fromkeys(names, dtype)
        else:
            places[key], fields[key] = (key, None), _field_type(shape, dtype, count)

    def load_fields(wanted: list[str]) -> dict[str, Array]:
        with _numpy_errors(path), np.load(path) as arrays:
            loaded = {key: arrays[key] for key in {places[name][0] for name in wanted}}
        piece = {}
        for name in wanted:
            key, column = places[name]
            values = loaded[key] if column is None else loaded[key][:, column]
            if values.size != count * math.prod(fields[name].shape) or fields[name].hasobject:
                raise DataError(f"{path}: {key} has shape {values.shape}, for {count:,} points")
            piece[name] = values.reshape(count, *fields[name].shape)
        return piece

    def sample(wanted: list[str]) -> dict[str, Array]:
        """The first points, which spares unpacking the rest."""
        with _numpy_errors(path), zipfile.ZipFile(path) as archive:
            name = next(n for n in archive.namelist() if n.removesuffix(".npy") == anchor)
            with archive.open(name) as file:
                by_column = _parse_header(file)[1]
                size = count if by_column else min(count, _SAMPLE_POINTS)
                data = file.read(size * table[1] * table_type.itemsize)
            rows = np.frombuffer(data, table_type).reshape(
                size, table[1], order="F" if by_column else "C"
            )
        return {name: rows[:, places[name][1] or 0] for name in wanted}

    cloud = CloudFile(
        path,
        fields,
        lambda wanted: iter([load_fields(list(wanted))]),
        count,
        table_type != np.float32,
        assumed=assumed,
        names_own_fields=len(table) != 2,
        sample=sample if len(table) == 2 else None,
    )
    return with_facts(cloud, facts)


def _field_type(shape: tuple[int, ...], dtype: np.dtype[Any], count: int) -> np.dtype[Any]:
    """The type of an array's value for each point, or `object` if it has none."""
    if shape in ((count,), (count, 1)):
        return dtype
    return np.dtype((dtype, shape[1:])) if shape[:1] == (count,) else np.dtype(object)
