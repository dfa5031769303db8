"""LAS's extra bytes: fields that a record describes, and that may be scaled or lack values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

from lidartools.core.content import Array

#: What laspy calls the bytes that no record describes.
UNDESCRIBED = "ExtraBytes"
#: The types in the order of their numbers. Vectors of two come next, and then those of three.
TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")


@dataclass(frozen=True)
class ExtraField:
    description: ExtraBytesStruct

    @classmethod
    def all_in(cls, record: bytes) -> list[ExtraField]:
        size = ExtraBytesStruct.size()
        starts = range(0, len(record) - size + 1, size)
        return [cls(ExtraBytesStruct.from_buffer_copy(record, start)) for start in starts]

    @classmethod
    def new(cls, name: str, dtype: np.dtype[Any], width: int = 1) -> ExtraField:
        """`width` is at most 3, except for plain bytes."""
        description = ExtraBytesStruct.from_buffer_copy(bytes(ExtraBytesStruct.size()))
        description.name = name.encode()
        if width > 3:
            description.options = width
        else:
            description.data_type = TYPES.index(dtype.str[1:]) + 1 + len(TYPES) * (width - 1)
        return cls(description)

    @property
    def name(self) -> str:
        return self.description.format_name()

    @property
    def stored_type(self) -> np.dtype[Any]:
        return self.description.dtype()

    @property
    def value_type(self) -> np.dtype[Any]:
        return np.dtype(("f8", self.stored_type.shape)) if self._scaling else self.stored_type

    @property
    def no_data(self) -> Any:
        """The stored value that stands for none, for each element, or None."""
        return self.description.no_data if self.description.data_type else None

    @property
    def _scaling(self) -> tuple[Array, Array] | None:
        # For plain bytes, the bits that would say so hold their number instead.
        if not self.description.data_type:
            return None
        scale, offset = self.description.scale, self.description.offset
        if scale is None and offset is None:
            return None
        return np.array(scale or 1.0), np.array(offset or 0.0)

    def decode(self, stored: Array) -> Array:
        """Scaled values, with NaN for no data. Those without a scale stay as they are."""
        if self._scaling is None:
            return stored
        scale, offset = self._scaling
        values = stored * scale + offset
        if self.no_data is not None:
            values[stored == self.no_data] = np.nan
        return values

    def encode(self, values: Array) -> Array:
        """The inverse of `decode`, short of the cast to the stored type."""
        if self._scaling is None:
            return values
        scale, offset = self._scaling
        stored = (values - offset) / scale
        if self.stored_type.base.kind != "f":
            stored = np.rint(stored)
        return stored if self.no_data is None else np.where(np.isnan(values), self.no_data, stored)
