"""Columns of whole numbers cross a pipe in the smallest type that holds their values."""

import numpy as np

from lidartools.core.columns import STANDARD
from lidartools.core.content import Array, Block

_SMALL_TYPES = [np.iinfo(dtype) for dtype in ("uint8", "int8", "uint16", "int16")]
#: The columns that may be narrowed, each with its declared type.
DECLARED = {
    name: np.dtype(column.dtype)
    for name, column in STANDARD.items()
    if column.dtype in ("uint16", "int16", "int32")
}


def narrowest_type(name: str, values: Array) -> np.dtype:
    """For one of these columns. Values that came narrowed are not looked at again."""
    declared = DECLARED[name]
    if values.dtype != declared:
        return values.dtype if np.can_cast(values.dtype, declared) else declared
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    fitting = (small.dtype for small in _SMALL_TYPES if small.min <= low and high <= small.max)
    return next((dtype for dtype in fitting if dtype.itemsize < declared.itemsize), declared)


def widened(block: Block) -> Block:
    """The block with these columns in their declared types."""
    return {
        name: values.astype(DECLARED[name], copy=False) if name in DECLARED else values
        for name, values in block.items()
    }
