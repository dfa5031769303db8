"""What a condition of --where means for one frame's columns and classes."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import reduce
from typing import Any

import numpy as np

from lidartools.core.columns import in_order
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Header
from lidartools.ops.conditions import SIGNS, Comparison, Condition

#: Gives a value, or a verdict, for each point of a block.
PerPoint = Callable[[Block], Array]

_COMPARE = dict(
    zip(
        SIGNS,
        (operator.eq, operator.ne, operator.le, operator.ge, operator.lt, operator.gt),
        strict=True,
    )
)
_PARTS = {
    **{name: ("xyz", axis) for axis, name in enumerate("xyz")},
    **{name: ("rgb", channel) for channel, name in enumerate(("red", "green", "blue"))},
}
_OF_CLASSES = ("label", "prediction")
_NO_CLASS = ("ignore", "unlabelled", "unlabeled")
#: Past every integer type.
_HUGE = Decimal(2**65)


def ranges(scene: Scene, xyz: Array) -> Array:
    """Metres from the viewpoint."""
    x, y, z = (axis.astype(np.float64) for axis in scene.from_sensor(xyz).T)
    return np.sqrt(x * x + y * y + z * z)


class Meaning:
    """Turns conditions into tests for a frame, and collects in `needs` the columns they read."""

    def __init__(self, frame: Frame, header: Header) -> None:
        self._frame, self._header = frame, header
        self.needs: set[str] = set()
        own = {field: column for column, field in frame.scene.extras.get("fields", {}).items()}
        own |= {column.field: column.name for column in header.columns.values() if column.field}
        own |= {name: name for name in frame.columns}
        #: Each column by our name and by its file's.
        self._columns = {name: column for name, column in own.items() if column in frame.columns}

    def test(self, condition: Condition) -> PerPoint:
        if isinstance(condition, Comparison):
            of_classes = condition.name in _OF_CLASSES
            return self._of_classes(condition) if of_classes else self._of_numbers(condition)
        tests = [self.test(member) for member in condition.members]
        if condition.word == "not":
            return lambda block: ~tests[0](block)
        join = operator.and_ if condition.word == "and" else operator.or_
        return lambda block: reduce(join, (test(block) for test in tests))

    def _of_numbers(self, comparison: Comparison) -> PerPoint:
        values, number = self._values(comparison), _as_number(comparison.value)
        if number is None:
            raise DataError(
                f"--where compares {comparison.name} with a number, not with {comparison.value!r}. "
                "Class names go with label and prediction, as in label==road."
            )
        return lambda block: _compare(values(block), comparison.sign, number)

    def _of_classes(self, comparison: Comparison) -> PerPoint:
        name, _, _, sign, value = comparison
        values, names = self._values(comparison), self._header.label_set.names
        compare = _COMPARE[sign]
        numbers = dict.fromkeys(_NO_CLASS, 0) | {n: number for number, n in enumerate(names, 1)}
        if sign in ("==", "!=") and value in numbers:
            return lambda block: compare(values(block), numbers[value])
        if sign in ("==", "!=") and value in _OF_CLASSES:
            other = self._column(value)
            return lambda block: compare(values(block), block[other])
        # Any other number could be a class's position or a file's id.
        if value == "0" and not self._frame.scene.source.classes.get(0):
            return lambda block: compare(values(block), 0)
        has_ids = f"raw_{name}" in self._frame.columns and _as_number(value) is not None
        ids = f" For the file's own ids, write raw_{name}{sign}{value}." if has_ids else ""
        raise DataError(
            f"--where {name}{sign}{value}: {name} takes == or != and a class of "
            f"{self._header.label_set.name}: {listed(['ignore', *names], 40)}.{ids}"
        )

    def _values(self, comparison: Comparison) -> PerPoint:
        name, scene = comparison.name, self._frame.scene
        derived = not comparison.quoted and comparison.part is None
        if derived and name == "range":
            if name in self._columns:
                raise DataError(
                    f"{self._frame.key} has a field called range, which may not be in metres. For "
                    """metres give --range MIN,MAX; for the field, quote it: '"range">1000'."""
                )
            xyz = self._column("xyz")
            return lambda block: ranges(scene, block[xyz])
        if derived and name in _PARTS and _PARTS[name][0] in self._columns:
            column, position = self._column(_PARTS[name][0]), _PARTS[name][1]
            return lambda block: block[column][:, position]
        column = self._column(name)
        index: tuple[Any, ...] = (slice(None), *self._index(column, comparison))
        return lambda block: block[column][index]

    def _column(self, name: str) -> str:
        if name not in self._columns:
            known = [part for part, (column, _) in _PARTS.items() if column in self._columns]
            known += in_order(self._frame.columns, self._header.columns)
            raise DataError(
                f"--where: {self._frame.key} has no column {name!r}. It has: {listed(known, 60)}"
            )
        self.needs.add(self._columns[name])
        return self._columns[name]

    def _index(self, column: str, comparison: Comparison) -> tuple[int, ...]:
        shape, name, part = self._header.column(column).shape, comparison.name, comparison.part
        if not shape:
            if part is not None:
                raise DataError(f"--where: {name} is a single number, so leave out [{part}]")
            return ()
        parts = [str(position) for position in range(math.prod(shape))]
        parts = self._header.label_set.names if column == "probability" else parts
        if part not in parts:
            raise DataError(
                f"--where: {name} holds several numbers for each point. Name one of "
                f"{listed(parts, 40)}, as in {name}[{parts[0]}]."
            )
        return tuple(map(int, np.unravel_index(parts.index(part), shape)))


def _as_number(text: str) -> Decimal | None:
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.lower(), text))
    except InvalidOperation:
        return None
    return None if number.is_nan() else number


def _compare(values: Array, sign: str, number: Decimal) -> Array:
    """Floats in their own precision, so that a stored 0.1 equals 0.1. Integers exactly."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return _COMPARE[sign](values, values.dtype.type(float(number)))
    values = values.view(np.uint8) if values.dtype.kind == "b" else values
    number = max(-_HUGE, min(number, _HUGE))
    below = math.floor(number)
    if below == number:
        return _COMPARE[sign](values, below)
    if sign in ("==", "!="):
        return np.full(len(values), sign == "!=")
    return values > below if ">" in sign else values <= below
