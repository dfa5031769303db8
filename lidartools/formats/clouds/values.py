"""From the values in a file's fields to those of our columns."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import NO_ID


def whole_numbers(values: Array, what: str) -> Array:
    if values.dtype.kind not in "biuf":
        raise DataError(f"{what} are not numbers")
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.int32, order="C")
    if not np.can_cast(values.dtype, np.int32) and (wrong := ids != values).any():
        raise DataError(f"{what} must be whole numbers of 32 bits, and one is {values[wrong][0]}")
    return ids


def as_type(values: Array, dtype: str, what: str) -> Array:
    """For a field whose values were parsed or stored in another type than the one it declares."""
    with np.errstate(invalid="ignore"):
        typed = np.ascontiguousarray(values, dtype)
    if typed.dtype.kind != "f" and typed.dtype != values.dtype and (wrong := typed != values).any():
        raise DataError(
            f"{what} is declared as {dtype}, and holds {values[wrong][0]}. "
            "Mend the file, or leave the field out with --drop."
        )
    return typed


def as_ids(values: Array, what: str, no_data: float | None = None, blank: int = NO_ID) -> Array:
    """Whole numbers, with `blank` where the field holds NaN or its no-data value."""
    if no_data is None and values.dtype.kind != "f":
        return whole_numbers(values, what)
    missing = np.isnan(values) if no_data is None else np.isnan(values) | (values == no_data)
    if not missing.any():
        return whole_numbers(values, what)
    ids = whole_numbers(np.where(missing, 0, values), what)
    ids[missing] = blank
    return ids


def marks_none(instances: Array, no_data: float | None) -> bool:
    """Whether something other than 0 stands for no object."""
    if instances.dtype.kind not in "iuf":
        return False
    return bool((instances < 0).any() or (no_data is not None and (instances == no_data).any()))


def as_instances(values: Array, what: str, no_data: float | None, from_zero: bool) -> Array:
    """Objects numbered from 1, with 0 for none."""
    ids = as_ids(values, what, no_data, blank=-1)
    return np.maximum(ids + 1 if from_zero else ids, 0)


def as_colors(channels: list[Array], shares: bool) -> Array:
    """Three channels, or one that packs them. `shares` says that they run from 0 to 1."""
    if len(channels) == 1:
        # PCL packs the colour into the bits of one number, even where it calls that a float.
        (packed,) = channels
        is_float = packed.dtype.kind == "f"
        bits = packed.astype(np.float32).view(np.uint32) if is_float else packed.astype(np.uint32)
        channels = [bits >> shift & 255 for shift in (16, 8, 0)]
    rgb = np.stack(channels, axis=1)
    if rgb.dtype == np.uint16:
        return rgb
    rgb = np.nan_to_num(rgb)
    if rgb.dtype.kind == "f" and (shares or (rgb.max(initial=0) <= 1 and (rgb % 1).any())):
        rgb = np.rint(rgb * 255)
    return rgb.clip(0, 65535 if rgb.itemsize > 1 else None).astype(np.uint16)
