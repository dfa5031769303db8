"""Which of a LAS record's fields each column goes in."""

import re
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.formats.clouds.facts import StoredField
from lidartools.formats.clouds.las import EXACT_INTENSITY
from lidartools.formats.clouds.las_extra_bytes import UNDESCRIBED, ExtraField
from lidartools.formats.export import las_classes
from lidartools.formats.export.fields import RGB, Fields, Piece, Target
from lidartools.formats.export.table import WIDENED, FieldPlan, Limits, cast, fits

_ID_ROLES = ("label", "prediction", "instance", "predicted_instance", "ring")
#: Degrees in each step of `scan_angle`, which replaced whole degrees in the newer formats.
_ANGLE_STEP = 0.006
#: As many descriptions as one record holds.
_MOST_EXTRA_FIELDS = 341


def _as_extra_name(name: str) -> str:
    """A name has 32 bytes, and some are left for the number of a vector's element."""
    return re.sub(r"[^ -~]", "_", name)[:27]


class LasFields:
    """The choice, made by the first piece, and the values that follow from it.

    A column goes back to the standard or extra field that it came from, if its values fit there.
    So does a role, if that field still says the same. All else gets a new extra field.
    """

    def __init__(
        self, first: Piece, target: Target, point_format: Any, described: list[ExtraField]
    ) -> None:
        self._target = target
        self._standard = {d.name: d for d in point_format.standard_dimensions}
        self._described = {field.name: field for field in described}
        self._taken_by_roles = {
            "X",
            "Y",
            "Z",
            *(first.roles.keys() & {*RGB, "intensity", "withheld"}),
        }
        self._homes = [
            name for name, values in first.others.items() if self._has_home(name, values)
        ]
        self._classified = "label" in first.roles and "classification" not in self._homes

        #: The field of each role.
        self.roles = {role: role for role in first.roles if role in (*"xyz", *self._taken_by_roles)}
        if self._classified and las_classes.holds_labels(target):
            self.roles["label"] = "classification"
        if "intensity" in first.roles and not self._intensity_fits(first.roles["intensity"]):
            self.roles["intensity"] = EXACT_INTENSITY
        #: The roles that share a field with a column, and what was added to that field's ids.
        self._shared = {
            role: shift
            for role in _ID_ROLES
            if role in first.roles and (shift := self._shift(role, first)) is not None
        }
        self.roles |= {role: target.source_field(role) for role in self._shared}

        self._placed = set(self.roles)
        reserved = {*self._standard, *self._homes, *self.roles.values(), EXACT_INTENSITY}
        room = _MOST_EXTRA_FIELDS - len(described) - len(first.roles)
        limits = Limits(
            _as_extra_name, WIDENED, longest_vector=3, reserved=reserved, most_fields=room
        )
        self._table = FieldPlan(self._rest(first), target, limits)
        self.roles |= self._table.roles
        #: The extra fields, in their order.
        self.extra = self._extra_fields(first)

    @property
    def others(self) -> list[StoredField]:
        """The fields that have no role, or are columns as well."""
        types = {name: self._value_type(name) for name in self._homes}
        if "classification" not in self.roles.values() and self.roles.keys() & {
            "label",
            "prediction",
        }:
            types["classification"] = np.dtype(np.uint8)
        at_home = [StoredField(n, [n], t.base.name, list(t.shape)) for n, t in types.items()]
        return at_home + list(self._table.others.values())

    @property
    def as_in_source(self) -> bool:
        """Whether the file needs no record of ours to say what its fields are."""
        new = self._table.others.values()
        plain = all(
            f.parts == [f.name] and f.dtype not in WIDENED and f.shape in ([], [2], [3])
            for f in new
        )
        return (
            plain
            and not self._table.roles
            and self.roles.get("label", "classification") == "classification"
        )

    def values(self, piece: Piece) -> Fields:
        """Every field but the coordinates, with extra ones as they are stored."""
        fields = {name: piece.others[name] for name in self._homes}
        fields |= {role: piece.roles[role] for role in RGB if role in piece.roles}
        if "withheld" in piece.roles:
            fields["withheld"] = (piece.roles["withheld"] != 0).view(np.uint8)
        if "intensity" in piece.roles:
            fields |= self._intensities(piece.roles["intensity"])
        if self._classified:
            fields["classification"] = las_classes.classification(piece, self._target)
        if "scan_angle" in self._standard and "scan_angle_rank" in piece.others:
            fields.setdefault("scan_angle", np.rint(piece.others["scan_angle_rank"] / _ANGLE_STEP))
        for role, shift in self._shared.items():
            fields[self.roles[role]] = self._with_changes(role, shift, piece)
        for name in fields.keys() & self._described.keys() & set(self._homes):
            field = self._described[name]
            fields[name] = cast(
                field.encode(fields[name]), field.stored_type.base, name, self._target
            )
        return fields | self._table.fields(self._rest(piece))

    def _rest(self, piece: Piece) -> Piece:
        """What needs new fields."""
        return Piece(
            {role: values for role, values in piece.roles.items() if role not in self._placed},
            {name: values for name, values in piece.others.items() if name not in self._homes},
        )

    def _has_home(self, name: str, values: Array) -> bool:
        if name in self._standard:
            dimension = self._standard[name]
            free = name not in self._taken_by_roles and values.ndim == 1
            if not free or not fits(values, self._value_type(name)):
                return False
            return (
                dimension.num_bits >= 8
                or name == "classification"
                or values.max(initial=0) <= dimension.max
            )
        if field := self._described.get(name):
            same_shape = values.shape[1:] == field.stored_type.shape
            return same_shape and fits(field.encode(values), field.stored_type.base)
        return False

    def _value_type(self, name: str) -> np.dtype[Any]:
        if name not in self._standard:
            return self._described[name].value_type
        return np.dtype("u1") if self._standard[name].num_bits < 8 else self._standard[name].dtype

    def _extra_fields(self, first: Piece) -> list[ExtraField]:
        extra = [field for name, field in self._described.items() if name in self._homes]
        known = {*self._standard, *self._homes}
        for name, values in self.values(first).items():
            if name not in known:
                extra.append(
                    ExtraField.new(name, values.dtype, values.shape[1] if values.ndim > 1 else 1)
                )
        return extra

    def description(self) -> bytes:
        """The record of the extra fields. Bytes that had no description get none at the end."""
        extra = self.extra[:-1] if self.extra and self.extra[-1].name == UNDESCRIBED else self.extra
        return b"".join(bytes(field.description) for field in extra)

    def _intensity_fits(self, intensity: Array) -> bool:
        scene = self._target.scene
        if "las_envelope" in scene.extras and self._target.source_field("intensity") == "intensity":
            # Thinning leaves means, which are rounded as the source's own values were.
            intensity = np.rint(intensity)
        elif scene.intensity_scale not in (None, 65535):
            return False
        return fits(intensity, np.dtype(np.uint16))

    def _intensities(self, intensity: Array) -> Fields:
        if self.roles["intensity"] == EXACT_INTENSITY:
            scaled = np.nan_to_num(intensity) * (
                65535 / (self._target.scene.intensity_scale or 65535)
            )
            rounded = np.rint(scaled).clip(0, 65535).astype(np.uint16)
            return {"intensity": rounded, EXACT_INTENSITY: intensity}
        if not self._intensity_fits(intensity):
            raise DataError(
                f"{self._target.scene.name}: its intensities start as whole numbers of 16 bits, "
                "and later are not. Give their full value with --intensity-scale."
            )
        return {"intensity": np.rint(intensity).astype(np.uint16)}

    def _shift(self, role: str, piece: Piece) -> int | None:
        """What reading added to the ids of a role's own field. None if the two now differ."""
        if self._target.source_field(role) not in self._homes:
            return None
        shifts = (0, 1) if role.endswith("instance") else (0,)
        return next((shift for shift in shifts if self._agrees(role, shift, piece).all()), None)

    def _agrees(self, role: str, shift: int, piece: Piece) -> Array:
        name = self._target.source_field(role)
        original, now = piece.others[name], piece.roles[role]
        if original.ndim > 1:
            return np.zeros(1, bool)
        blank = np.isnan(original)
        field = self._described.get(name)
        if field and field.no_data is not None and field.value_type == field.stored_type:
            blank |= original == field.no_data
        if role.endswith("instance"):
            return np.where(blank | (original < 0), now == 0, original == now - shift)
        return np.where(
            blank, now == (-1 if role == "ring" else self._target.ids.ignored), original == now
        )

    def _with_changes(self, role: str, shift: int, piece: Piece) -> Array:
        """Past the first piece, a role may have changed where its field has not."""
        original, agrees = piece.others[self.roles[role]], self._agrees(role, shift, piece)
        return original if agrees.all() else np.where(agrees, original, piece.roles[role] - shift)
