"""What the values of a headerless file say of its type, its width, and whether it holds points.

Columns differ in kind: one is signed and large, another whole, a third below 1. So the true width
is the one at which a value's column says most about its kind.
"""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lidartools.core.content import Array
from lidartools.formats.binary import StrPath

#: x, y, z and intensity, which needs no evidence but that the values do not speak against it.
USUAL_WIDTH = 4
WIDTHS = range(3, 13)
#: Wider rows, such as points with a score for each class, must not pass for several narrow ones.
_WIDE = range(13, 65)
#: Up to this many different rows may have been typed by hand, and show no pattern.
FEW_ROWS = 10

_NAN = 0x7FC00000
_STRETCHES, _STRETCH_BYTES = 16, 1024
#: Each factor of 4 from 1/256 to 4,096 is a size. With sign and wholeness, and one kind for zero:
_SIZES = 12
_KINDS = 4 * _SIZES + 1
#: What is added to the count of each kind, so that few values prove little.
_PRIOR = 0.25
#: The natural logarithms of the odds that settle a width, and that cast doubt on one.
_SURE, _DOUBTFUL = 8.0, 1.0
#: The share by which the kinds of two columns may differ if they are one quantity.
_ALIKE = 0.55
#: Points that are fired together lie within this many radians of one bearing.
_BEARING = 0.1


@dataclass(frozen=True)
class SampledValues:
    """Stretches from all over a file, as values of one type."""

    values: Array
    #: Where each value stands in the file.
    positions: Array

    @classmethod
    def of(cls, path: StrPath, size: int, dtype: str = "<f4") -> "SampledValues":
        length, starts = size - size % 4, [0]
        if size > _STRETCHES * _STRETCH_BYTES:
            length = _STRETCH_BYTES
            starts = [(size - length) // 16 * n // (_STRETCHES - 1) * 16 for n in range(_STRETCHES)]
        step = np.dtype(dtype).itemsize
        length -= length % step
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (it may be text)
            data = b"".join(os.pread(file.fileno(), length, start) for start in starts)
        positions = np.add.outer(np.array(starts) // step, np.arange(length // step))
        return cls(np.frombuffer(data, dtype), positions.reshape(-1))

    def rows(self, width: int) -> Array:
        return self.values[self._row_starts(width)[:, None] + np.arange(width)]

    def _row_starts(self, width: int) -> Array:
        first = np.flatnonzero(self.positions[: max(len(self.values) - width + 1, 0)] % width == 0)
        return first[self.positions[first + width - 1] == self.positions[first] + width - 1]

    @cached_property
    def few(self) -> bool:
        rows = self.rows(USUAL_WIDTH)
        return len(set(rows.view(f"V{rows.itemsize * USUAL_WIDTH}").ravel().tolist())) <= FEW_ROWS

    @cached_property
    def _kinds(self) -> Array:
        """A number for each value, from its size, its sign and whether it is whole. 0 is apart."""
        with np.errstate(invalid="ignore"):
            values = np.where(np.isfinite(self.values), self.values, 0)
        size = np.clip(np.frexp(values)[1] // 2 + 5, 0, _SIZES - 1)
        kinds = 1 + 4 * size + 2 * (values < 0) + (values == np.rint(values))
        return np.where(values == 0, 0, kinds)

    @cached_property
    def odds(self) -> dict[int, float]:
        """For each width, the logarithm of how likely it makes the values' kinds."""
        present = np.bincount(self._kinds, minlength=_KINDS) > 0
        kinds, count = (np.cumsum(present) - 1)[self._kinds], max(int(present.sum()), 1)
        steps = np.arange(len(kinds))
        of_kind = np.append(0, np.log(steps + _PRIOR).cumsum())
        of_column = np.append(0, np.log(steps + _PRIOR * count).cumsum())
        odds = {}
        for width in (1, 2, *WIDTHS, *_WIDE):
            cells = np.bincount(self.positions % width * count + kinds, minlength=width * count)
            totals = cells.reshape(width, count).sum(axis=1)
            odds[width] = float(of_kind[cells].sum() - of_column[totals].sum())
        return odds

    def verdict(self, width: int, longer: int) -> list[int]:
        """Whether a row of `longer` values is several points of `width`, or one, or may be either.

        Sensors fire their beams in turn, so points that differ by turns look like one long row.
        """
        starts = self._row_starts(width)
        # A missing return says nothing.
        starts = starts[self._kinds[starts[:, None] + np.arange(3)].any(axis=1)]
        first = self.positions[starts] % longer == 0
        if first.all() or not first.any():
            return [width, longer]

        def difference(column: int) -> float:
            kinds = self._kinds[starts + column]
            one, other = (np.bincount(kinds[side], minlength=_KINDS) for side in (first, ~first))
            return float(np.abs(one / one.sum() - other / other.sum()).sum() / 2)

        x, y, z, *rest = map(difference, range(width))
        bearings = np.arctan2(self.values[starts + 1], self.values[starts])
        one_way = np.median(np.abs(np.diff(bearings))) < _BEARING
        if max(rest, default=0) < _ALIKE and (one_way or (x + y) / 2 < _ALIKE):
            # Three small columns after x, y and z might be anything.
            return [width] if rest or max(x, y) < _ALIKE else [width, longer]
        enough = self.odds[longer] - self.odds[width] > 4 * _SURE and first.sum() > FEW_ROWS
        return [longer] if enough and min(x, y, z) > _ALIKE and not one_way else [width, longer]


def plainly_usual(sample: SampledValues) -> bool:
    """A quick proof for most scans: were they of another width, some y would be an intensity."""
    if len(sample.values) < _STRETCHES * _STRETCH_BYTES // 4:
        return False
    rows = sample.values.reshape(-1, USUAL_WIDTH)
    negative = sample.positions[::USUAL_WIDTH][rows[:, 1] < -1] // USUAL_WIDTH
    # Two or three rows could be one of a longer width, unless each of them has such a y.
    everywhere = np.bincount(negative % 6, minlength=6).all()
    # And rows that are parts of one longer row lie at unlike distances, by turns.
    turn, reach = (
        sample.positions[::USUAL_WIDTH] // USUAL_WIDTH % 6,
        np.abs(rows[:, :2]).sum(axis=1),
    )
    means = np.bincount(turn, reach) / np.bincount(turn)
    alike = means.max() < 1.5 * means.min()
    return bool(everywhere and alike and rows[:, 3].min() >= 0 and rows[:, 3].max() <= 1)


def fitting_widths(sample: SampledValues) -> list[int]:
    """The widths that the values point to: one if they prove it, none if they show no pattern."""
    odds = sample.odds
    best = max(WIDTHS, key=odds.__getitem__)
    patternless = max(odds[1], odds[2])
    if odds[best] - patternless < (_SURE if sample.few else _DOUBTFUL):
        return []
    if sample.few and (best % USUAL_WIDTH == 0 or odds[best] - odds[USUAL_WIDTH] < _SURE):
        return [USUAL_WIDTH]
    widths = _without_repeats(sample, best)
    wide = max(_WIDE, key=odds.__getitem__)
    if not sample.few and odds[wide] - odds[best] > _SURE:
        repeats = wide % widths[0] == 0 and _repeats(sample, widths[0])
        if not repeats:
            return [*widths, wide]
    if widths == [USUAL_WIDTH]:
        return widths
    # Half of the best width was judged just now, and twice that width is no other reading.
    rivals = [w for w in WIDTHS if best % w and w % widths[0] and odds[best] - odds[w] < _SURE]
    if odds[best] - max(patternless, odds[USUAL_WIDTH]) < _SURE:
        rivals.append(USUAL_WIDTH)
    return list(dict.fromkeys([*widths, *rivals]))


def _repeats(sample: SampledValues, width: int) -> bool:
    """Whether every stretch of `width` values is a point of one scan.

    Beams that fire in turn share a bearing. Features that follow a point do not.
    """
    rows = sample.rows(width)
    rows = rows[rows[:, :3].any(axis=1)]
    turns = np.abs(np.diff(np.arctan2(rows[:, 1], rows[:, 0])))
    spread = (np.abs(rows[:, :2]).max(axis=1) > 1).mean()
    return bool(np.median(turns) < 2 * _BEARING and spread > 0.5)


def _without_repeats(sample: SampledValues, longer: int) -> list[int]:
    if longer == 6 and are_normals(sample.rows(6)[:, 3:]):
        return [longer]
    shorter = [width for width in WIDTHS if width < longer and longer % width == 0]
    if not shorter:
        return [longer]
    width = max(shorter, key=sample.odds.__getitem__)
    verdict = sample.verdict(width, longer)
    return [*_without_repeats(sample, width), *verdict[1:]] if width in verdict else verdict


def shown_type(sample: SampledValues) -> str:
    """float32, float64, or nothing if the bytes are neither. `sample` must be of float32."""
    words = sample.values.view("<u4")
    # Bytes that are no float32 make numbers of any size, and whole numbers make tiny ones.
    counted = (words << 1 != 0) & (words & 0x7FFFFFFF != _NAN)
    extreme = counted & ~((np.abs(sample.values) > 1e-18) & (np.abs(sample.values) < 1e19))
    # Of a float64, every other word is such noise, unless the number is a round one.
    noisy = extreme[::2].sum() > 0.15 * counted[::2].sum()
    if len(words) % 2 == 0 and (noisy or _are_round_float64(sample)):
        sizes = np.abs(sample.values.view("<f8"))
        sizes = sizes[sizes > 0]
        if ((sizes > 1e-20) & (sizes < 1e20)).sum() > 0.95 * len(sizes):
            return "float64"
    return "" if extreme.sum() > 0.45 * counted.sum() else "float32"


def _are_round_float64(sample: SampledValues) -> bool:
    """As float32, round float64 numbers are zeros and small numbers by turns."""
    words = sample.values.view("<u4")
    if (words[::2] << 3).any():
        return False
    sizes = np.abs(sample.values.view("<f8"))
    sizes = sizes[sizes > 0]
    if not sample.few:
        return bool(len(sizes) and ((sizes > 1e-4) & (sizes < 1e10)).all())
    by_hand = len(sizes) >= 3 and ((sizes > 1e-2) & (sizes < 1e4)).all()
    return bool(by_hand and not words[::2].any())


def why_not_points(rows: Array) -> str:
    """What three columns hold if it is not coordinates, or nothing if it may be."""
    xyz = rows[:, :3].astype(np.float64)
    if not np.nan_to_num(xyz).any():
        return ""
    if are_normals(xyz):
        return "rows of length 1, as normals are"
    if are_bytes(xyz):
        return "whole numbers up to 255, as labels and colours are"
    if ((xyz >= 0) & (xyz <= 1)).all() and are_bytes((xyz * 255).round(2)):
        return "steps of 1/255, as colours are"
    return ""


def are_normals(rows: Array) -> bool:
    lengths = np.linalg.norm(np.nan_to_num(rows.astype(np.float64)), axis=1)
    lengths = lengths[lengths > 0]
    return bool(len(lengths) and np.abs(lengths - 1).max() < 0.01)


def are_bytes(values: Array) -> bool:
    """Whole numbers up to 255, or the -1 that stands for no label."""
    return bool(((values >= -1) & (values <= 255) & (values == np.rint(values))).all())
