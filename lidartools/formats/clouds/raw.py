"""Raw scans, which say nothing of their columns: the user states them, or the values show them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError
from lidartools.formats import bare_values, binary
from lidartools.formats.bare_values import USUAL_WIDTH, SampledValues
from lidartools.formats.binary import POINT_TYPES
from lidartools.formats.clouds.cloud import (
    CloudFile,
    NoPointsError,
    fields_of,
    from_records,
    name_columns,
)

KITTI = ("x", "y", "z", "intensity")
NUSCENES = (*KITTI, "ring")
#: No LiDAR reaches this many metres, so points beyond it are not in their sensor's frame.
FARTHEST = 5000
_OTHER_TYPES = "Save points of any other type as .npy."


class UnclearColumnsError(DataError):
    """The values fit several numbers of columns, or none."""


@dataclass(frozen=True)
class Record:
    """How one point is laid out in a .bin file."""

    columns: tuple[str, ...] = KITTI
    type: str = "float32"
    #: Whether the sensor may be at the origin.
    scan: bool = True

    def __post_init__(self) -> None:
        if self.type not in POINT_TYPES:
            raise UsageError(f"--point-type takes {' or '.join(POINT_TYPES)}, not {self.type!r}")

    @cached_property
    def size(self) -> int:
        return len(self.columns) * np.dtype(self.type).itemsize

    def __str__(self) -> str:
        return f"{self.type} columns {','.join(self.columns)}"

    def count(self, path: binary.StrPath) -> int:
        size = binary.checked_size(path)
        if size % self.size:
            raise DataError(
                f"{path} is cut short, or does not have {self}: its {size:,} bytes are not a whole "
                f"number of {self.size}-byte points. Name other columns with --columns."
            )
        return size // self.size

    def open(self, path: Path, **more: Any) -> CloudFile:
        if not (count := self.count(path)):
            raise DataError(f"{path} is empty")
        return from_records(path, self._dtype(), count, 0, scene={"scan": self.scan}, **more)

    def without_points(self) -> CloudFile:
        """Enough to tell the roles of the columns."""
        return CloudFile(Path("--columns"), fields_of(self._dtype()), lambda _: iter(()), 0)

    def _dtype(self) -> np.dtype[Any]:
        names = name_columns(Path(), len(self.columns), self.columns)[0]
        if len(set(names)) < len(names):
            raise UsageError("--columns gives two columns the same name. Skip a column with _.")
        return np.dtype([(name, POINT_TYPES[self.type]) for name in names])


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    return [find_record(path, columns).open(path)]


def find_record(
    path: Path,
    columns: tuple[str, ...] = (),
    point_type: str = "",
    usual: tuple[str, ...] = (),
    points: int | None = None,
) -> Record:
    """What is stated, and for the rest what the values prove.

    `usual` is what the file's name or folder suggests. It stands unless the values are against it.
    `points` is the number of labels that the file has, if that is known.
    """
    stated_or_usual = Record(columns or KITTI, point_type or "float32")
    if columns and point_type:
        return stated_or_usual
    size = binary.checked_size(path)
    with np.errstate(all="ignore"):
        sample = SampledValues.of(path, size)
        if not (columns or point_type) and bare_values.plainly_usual(sample):
            return stated_or_usual
        if points and size == points * Record().size:
            # As float64 each point would have two values.
            point_type = point_type or "float32"
        point_type = point_type or _find_type(path, sample)
        if columns:
            return Record(columns, point_type)
        if point_type != "float32":
            sample = SampledValues.of(path, size, POINT_TYPES[point_type])
        width = _find_width(path, sample, size // sample.values.itemsize, usual, points)
        return _named(sample.rows(width), point_type, usual)


def doubts(path: Path, record: Record) -> list[str]:
    """Why a file's own values speak against the way that it is read."""
    size = binary.checked_size(path)
    with np.errstate(all="ignore"):
        sample = SampledValues.of(path, size)
        if record.size == Record().size and bare_values.plainly_usual(sample):
            return []
        if (shown := _find_type(path, sample)) != record.type:
            found = shown
        else:
            widths = bare_values.fitting_widths(SampledValues.of(path, size, POINT_TYPES[shown]))
            if not widths or len(record.columns) in widths:
                return []
            found = f"{' or '.join(map(str, widths))} columns"
    return [f"{path} is read as {record}, but its values look like {found}"]


def _find_type(path: Path, sample: SampledValues) -> str:
    if shown := bare_values.shown_type(sample):
        return shown
    raise NoPointsError(
        f"{path} holds no float32 or float64 coordinates, but bytes such as whole numbers make. "
        f"If it does, give --columns and --point-type. {_OTHER_TYPES}"
    )


def _find_width(
    path: Path, sample: SampledValues, count: int, usual: tuple[str, ...], points: int | None
) -> int:
    """`count` is the number of values in the file."""
    widths = bare_values.fitting_widths(sample)
    if not usual:
        _refuse_other_contents(path, sample, widths)
    if sample.few and widths == [USUAL_WIDTH]:
        widths = []
    for width in widths or [len(usual) or USUAL_WIDTH]:
        if points and count == points * width:
            return width
    if len(usual) > USUAL_WIDTH and (sample.few or not widths or len(usual) in widths):
        return len(usual)
    widths = [width for width in widths if count % width == 0] or widths[:1]
    widths = widths or _without_a_pattern(sample, count, bool(usual))
    if len(widths) == 1:
        return widths[0]
    widths = widths or [width for width in range(3, 9) if count % width == 0] or [USUAL_WIDTH]
    if not sample.few and all(_beyond_any_map(sample.rows(width)) for width in widths):
        raise NoPointsError(f"{path} holds no float32 or float64 coordinates. {_OTHER_TYPES}")
    options = " or ".join(f"--columns {','.join(_plain_names(width))}" for width in sorted(widths))
    raise UnclearColumnsError(
        f"{path}: its values do not show its columns. Name them, as in {options}."
    )


def _without_a_pattern(sample: SampledValues, count: int, in_layout: bool) -> list[int]:
    """Read with the wrong width, the intensity column fills with coordinates, some negative."""
    four = not (sample.rows(4)[:, 3] < 0).any()
    five = count % 5 == 0 and _has_rings(sample.rows(5))
    others = any(count % width == 0 for width in (3, 5, 7))
    if in_layout and (four or not (five or (others and sample.few))):
        return [4]
    if five:
        return [4, 5] if four and count % 4 == 0 else [5]
    # A count that fits no width is of a file cut short, as reading it will say.
    return [4] if four and (count % 4 == 0 or not others) else []


def _refuse_other_contents(path: Path, sample: SampledValues, widths: list[int]) -> None:
    if len(sample.values) <= 4 * bare_values.FEW_ROWS or widths not in ([], [3]):
        return
    found = bare_values.why_not_points(sample.rows(3))
    if not widths and len(np.unique(sample.values.view(np.uint8))) < 64:
        runs = sample.values.view(np.uint8).reshape(-1, 4)
        if (runs[:, 0] != 0).mean() > 0.5:
            found = "few different bytes, as labels do"
    if found:
        raise NoPointsError(
            f"{path} holds {found}. If it does hold points, name its columns with --columns."
        )


def _beyond_any_map(rows: Array) -> bool:
    """As float32, pairs of float16 values make numbers that no coordinate reaches."""
    return bool(len(rows) and (np.abs(rows[:, :3]) > 1e9).any(axis=1).mean() > 0.02)


def _has_rings(rows: Array) -> bool:
    return bool((rows[:, 3] >= 0).all() and (rows[:, 4] >= 0).all()) and bare_values.are_bytes(
        rows[:, 4]
    )


def _has_colours(rows: Array) -> bool:
    """Three columns of bytes that rise and fall together."""
    channels = rows[:, 3:]
    return bare_values.are_bytes(channels) and bool(np.corrcoef(channels.T).min() > 0.7)


def _plain_names(width: int) -> tuple[str, ...]:
    return KITTI if width == 4 else ("x", "y", "z", *(f"column{n}" for n in range(4, width + 1)))


def _named(rows: Array, point_type: str, usual: tuple[str, ...]) -> Record:
    """Columns are named only as far as their values show what they are."""
    width = rows.shape[1]
    far = len(rows) > bare_values.FEW_ROWS and (np.abs(rows[:, :2]).max(axis=1) > FARTHEST).all()
    if width == len(usual):
        return Record(usual, point_type, scan=not far)
    if width == 6 and _has_colours(rows):
        return Record(("x", "y", "z", "red", "green", "blue"), point_type, scan=False)
    columns = NUSCENES if width == 5 and _has_rings(rows) else _plain_names(width)
    return Record(columns, point_type, scan=not far)
