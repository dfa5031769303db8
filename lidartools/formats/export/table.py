"""Fitting a frame's fields to the names, types and shapes that a format allows."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.columns import PREFIX
from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.formats.clouds.facts import StoredField
from lidartools.formats.export.fields import RGB, Fields, Piece, Target

#: The types that no format but NumPy's has, and what holds their values.
WIDENED = {"bool": "uint8", "float16": "float32", "float128": "float64"}


@dataclass(frozen=True)
class Limits:
    #: The nearest name that the format can hold.
    clean: Callable[[str], str]
    #: The type to store for each that the format lacks.
    types: dict[str, str]
    #: The longest vector that is one field. A longer one becomes a field for each element.
    longest_vector: float = 1
    #: Goes before the name of each role but the coordinates and colours.
    role_prefix: str = ""
    #: Names that the format uses for something else.
    reserved: Collection[str] = ()
    #: The most fields that the columns without a role may take.
    most_fields: float = math.inf


class FieldPlan:
    """The fields of one file. They are chosen by its first piece."""

    def __init__(self, first: Piece, target: Target, limits: Limits) -> None:
        self._target, self._limits = target, limits
        self._taken = set(limits.reserved)
        #: The name of each role's field.
        self.roles = {role: self._role_name(role, first.others) for role in first.roles}
        self._taken |= set(self.roles.values())
        #: How each of the other columns is stored, by the name that it came with.
        self.others: dict[str, StoredField] = {}
        room = limits.most_fields
        for name, values in first.others.items():
            needed = len(self._endings(values))
            if not fits(values, self._stored_type(values.dtype)):
                target.lost.append(f"{name}, whose numbers have too many digits")
            elif needed > room:
                target.lost.append(f"{name}, for want of room")
            else:
                self.others[name] = self._place(name, values)
                room -= needed

    def fields(self, piece: Piece) -> Fields:
        fields = {name: piece.roles[role] for role, name in self.roles.items()}
        for name, stored in self.others.items():
            values = piece.others[name]
            values = cast(values, self._stored_type(values.dtype), name, self._target)
            if stored.shape:
                values = values.reshape(len(values), math.prod(stored.shape))
            if len(stored.parts) > 1 or values.shape[1:] == (1,):
                fields |= zip(stored.parts, values.T, strict=True)
            else:
                fields[stored.parts[0]] = values
        return fields

    def _role_name(self, role: str, others: Collection[str]) -> str:
        """If another field has a role's name, the role keeps the one that it came with."""
        if role in (*"xyz", *RGB):
            return role
        usual, original = self._limits.role_prefix + role, self._target.source_field(role)
        while usual in self._taken:
            usual = f"new_{usual}"
        free = original and original not in (*others, *self._taken, *"xyz", *RGB)
        name = (
            original
            if usual in others and free and self._limits.clean(original) == original
            else usual
        )
        self._taken.add(name)
        return name

    def _stored_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(self._limits.types.get(dtype.name, dtype.name))

    def _endings(self, values: Array) -> list[str]:
        """What follows a column's name in each of its fields."""
        width = math.prod(values.shape[1:])
        return [f"_{i}" for i in range(width)] if width > self._limits.longest_vector else [""]

    def _place(self, name: str, values: Array) -> StoredField:
        endings = self._endings(values)
        while name in self._taken:
            name = PREFIX + name
        stem, tries = self._limits.clean(name), 1
        while not self._taken.isdisjoint(stem + ending for ending in endings):
            tries += 1
            stem = self._limits.clean(f"field{tries}_{name}")
        parts = [stem + ending for ending in endings]
        self._taken |= {name, *parts}
        return StoredField(name, parts, values.dtype.name, list(values.shape[1:]))


def fits(values: Array, dtype: np.dtype[Any]) -> bool:
    """Whether a type holds these very values. Floats may be rounded to other floats."""
    if values.dtype == dtype or values.dtype.kind == dtype.kind == "f":
        return True
    with np.errstate(invalid="ignore"):
        stored = values.astype(dtype)
        return np.array_equal(stored, values) and np.array_equal(
            stored.astype(values.dtype), values
        )


def cast(values: Array, dtype: np.dtype[Any], name: str, target: Target) -> Array:
    if not fits(values, dtype):
        raise DataError(
            f"{target.scene.name}: some values of {name} do not fit its field, of {dtype.name}. "
            "Leave it out with --drop, or write .h5 or .npz, which hold any."
        )
    return values.astype(dtype, copy=False)
