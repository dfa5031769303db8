"""Writing a LAS file's point records, and keeping its header's bounds and counts true."""

import laspy
import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.formats.clouds.las_points import bit_fields, parts_for_lazrs, put_together
from lidartools.formats.export.fields import Fields

#: The fields whose least and greatest values a header holds.
_BOUNDED = ("X", "Y", "Z", "gps_time")


class ClassesOverflowError(Exception):
    """The older point formats have five bits for a class."""


class PointWriter:
    """Does the work of `LasWriter.write_points` on contiguous fields, which is far quicker.

    Every piece must have the same fields.
    """

    def __init__(self, writer: laspy.LasWriter, name: str) -> None:
        self._writer, self._header, self._name = writer, writer.header, name
        self._format = writer.header.point_format
        self._room = np.zeros(0, self._format.dtype())

    def write(self, axes: list[Array], fields: Fields) -> None:
        count, before = len(axes[0]), self._header.point_count
        if not count:
            return
        if before + count > self._header.max_point_count():
            raise DataError(
                f"{self._name} has more points than LAS {self._header.version} can count. "
                "Write .ply or .h5, or cut it up with `lidartools tile`."
            )
        single_returns = dict.fromkeys(("return_number", "number_of_returns"), np.ones(count, "u1"))
        fields = single_returns | fields
        stored = self._steps(axes) | self._as_stored(fields)
        if count > len(self._room):
            self._room = np.zeros(count, self._room.dtype)
        put_together(stored, self._room[:count])
        self._grow_header(stored, fields["return_number"])
        for part in parts_for_lazrs(self._room[:count], before):
            self._writer.point_writer.write_points(laspy.PackedPointRecord(part, self._format))

    def _steps(self, axes: list[Array]) -> Fields:
        header, stored = self._header, {}
        for name, axis, scale, offset in zip(
            "XYZ", axes, header.scales, header.offsets, strict=True
        ):
            steps = axis - offset
            steps /= scale
            np.rint(steps, out=steps)
            if steps.min() < -(2**31) or steps.max() >= 2**31:
                raise DataError(
                    f"{self._name} is too wide for LAS at steps of {scale:g}. Write .ply or .h5."
                )
            stored[name] = steps.astype(np.int32)
        return stored

    def _as_stored(self, fields: Fields) -> Fields:
        """With the fields of a few bits joined into their bytes."""
        bits, stored = bit_fields(self._format), dict[str, Array]()
        for name, values in fields.items():
            self._check_range(name, values)
            if name not in bits:
                stored[name] = values
                continue
            byte, _, lowest = bits[name]
            stored[byte] = stored.get(byte, 0) | values.astype(np.uint8, copy=False) * lowest
        return stored

    def _check_range(self, name: str, values: Array) -> None:
        dimension = self._format.dimension_by_name(name)
        same_type = dimension.num_bits >= 8 and values.dtype == dimension.dtype
        if same_type or not dimension.is_standard:
            return
        greatest = values.max()
        if name == "classification" and dimension.max < greatest <= 255:
            raise ClassesOverflowError
        if values.min() < dimension.min or greatest > dimension.max:
            raise DataError(
                f"{self._name}: some values of {name} do not fit LAS. Give --drop {name}."
            )

    def _grow_header(self, stored: Fields, return_numbers: Array) -> None:
        """laspy takes the bounds from two made-up points, which have no return number."""
        header = self._header
        count = header.point_count + len(return_numbers)
        extremes = laspy.PackedPointRecord.zeros(2, self._format)
        for name in stored.keys() & _BOUNDED:
            extremes.array[name] = stored[name].min(), stored[name].max()
        header.grow(extremes)
        header.point_count = count
        for number in range(1, int(return_numbers.max()) + 1):
            found = np.count_nonzero(return_numbers == number)
            header.number_of_points_by_return[number - 1] += np.uint64(found)
