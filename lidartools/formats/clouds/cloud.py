"""What a format's reader gives: named fields, not yet understood."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.formats import binary

#: What each cell of a field must hold, in a format that has no types. The rest reads as NaN.
Cells = Literal["numbers", "numbers or blanks", "anything"]
#: Reads the named fields, in at least one piece of any length.
Reader = Callable[[Mapping[str, Cells]], Iterator[dict[str, Array]]]

_HEADER_LINES = 10_000
#: A sample of a file is this many runs of this many points, spread through it.
_SAMPLE_RUNS, _SAMPLE_RUN = 8, 512
#: How parsers in general say that their input is malformed.
_MALFORMED = (ValueError, EOFError, OverflowError, struct.error, zipfile.BadZipFile, zlib.error)


class NoPointsError(DataError):
    """A file with a point cloud's ending that is something else, such as a README.txt."""


@dataclass(frozen=True)
class CloudFile:
    path: Path
    #: The type of each field, which for a vector has its shape.
    fields: Mapping[str, np.dtype[Any]]
    read: Reader
    #: At most this many points.
    bound: int
    #: Whether the coordinates need float64.
    double: bool = True
    #: The frame's name, for a file of several scans.
    name: str = "0"
    pose: Array | None = None
    #: What the file says of its `Scene`.
    scene: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    #: The field that the file itself gives to each role.
    roles: dict[str, str] = field(default_factory=dict)
    #: Fields that have no role, whatever their names suggest.
    plain: frozenset[str] = frozenset()
    #: Fields that an export must give back exactly, even if they are read as ids.
    kept: frozenset[str] = frozenset()
    #: The value that stands for none, in the fields that have one.
    no_data: dict[str, float] = field(default_factory=dict)
    #: The label set that goes with one field, as the ASPRS codes do with LAS's classification.
    label_set: LabelSet = NO_LABELS
    label_set_field: str = ""
    assumed: str = ""
    #: If so, --columns has nothing to name.
    names_own_fields: bool = False
    #: Some points' values in the named fields, if those can be had cheaply.
    sample: Callable[[list[str]], dict[str, Array]] | None = None


def from_records(
    path: Path, dtype: np.dtype[Any], count: int, offset: int, **more: Any
) -> CloudFile:
    """A cloud of fixed-size binary records."""
    binary.check_claim(path, count, (path.stat().st_size - offset) // max(dtype.itemsize, 1))

    def read(names: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        for rows in binary.read_records(path, (count, dtype.itemsize), np.uint8, offset):
            yield {name: rows.reshape(-1).view(dtype)[name] for name in names}

    def sample(names: list[str]) -> dict[str, Array]:
        runs = []
        with path.open("rb") as file:
            for start in range(0, count, max(count // _SAMPLE_RUNS, _SAMPLE_RUN)):
                file.seek(offset + start * dtype.itemsize)
                runs.append(file.read(min(_SAMPLE_RUN, count - start) * dtype.itemsize))
        rows = np.frombuffer(b"".join(runs), dtype)
        return {name: rows[name] for name in names}

    return CloudFile(path, fields_of(dtype), read, count, is_double(dtype), sample=sample, **more)


def header_lines(path: Path, last: str) -> tuple[list[str], int]:
    """The lines of a text header up to the one that starts with `last`, and where it ends."""
    lines = []
    with path.open("rb") as file:
        for _ in range(_HEADER_LINES):
            lines.append(file.readline(2**12).decode("utf-8-sig", errors="replace").strip())
            if lines[-1].startswith(last):
                return list(filter(None, lines)), file.tell()
    raise ValueError(f"its header has no {last} line")


def fields_of(dtype: np.dtype[Any]) -> dict[str, np.dtype[Any]]:
    return {name: dtype[name] for name in dtype.names or ()}


def is_double(dtype: np.dtype[Any]) -> bool:
    axes = [name for name in dtype.names or () if name.lower() in ("x", "y", "z")]
    return not axes or any(dtype[name].kind != "f" or dtype[name].itemsize > 4 for name in axes)


def name_columns(path: Path, width: int, stated: tuple[str, ...]) -> tuple[list[str], str]:
    """Names for bare columns, and what was assumed. Only x, y and z go without saying."""
    if stated:
        if len(stated) != width:
            raise DataError(
                f"{path} has {width} columns, but {len(stated)} are named ({listed(stated)}). "
                "Name each with --columns, and any to skip as _."
            )
        return [f"_{i}" if name == "_" else name for i, name in enumerate(stated)], ""
    if width < 3:
        raise NoPointsError(f"{path} has {width} columns, too few for x, y and z")
    names = ["x", "y", "z", *(f"column{number}" for number in range(4, width + 1))]
    return names, "x, y, z come first; name the other columns with --columns" if width > 3 else ""


@contextmanager
def library_errors(path: Path, format: str, *own: type[Exception]) -> Iterator[None]:
    """A library's complaint about a bad file becomes one line that names the file.

    `own` are the library's own classes of error.
    """
    complaints: tuple[type[Exception], ...] = (OSError, *_MALFORMED, *own)
    try:
        yield
    except complaints as error:
        if isinstance(error, OSError) and error.filename:
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise DataError(f"{path} cannot be read as {format}: {cause}") from None
