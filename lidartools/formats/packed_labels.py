"""The .label file: a bare number for each point."""

from typing import Any

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.formats.binary import StrPath, read_records
from lidartools.formats.label_words import LabelWords


def other_width(size: int, count: int) -> str:
    """A hint for a label file whose size fits its points at another width."""
    widths = {count: "One byte", 2 * count: "Two bytes", 8 * count: "Eight bytes"}
    if size in widths and count:
        return f" {widths[size]} per label would fit: write labels as uint32."
    return ""


def read_packed(path: StrPath, count: int) -> LabelWords:
    (words,) = read_records(path, (count,), "<u4")
    return LabelWords(words)


def unpack_labels(packed: Array, ids: str, instances: str, wanted: Any) -> Block:
    """SemanticKITTI's labels: id in the low half, instance in the high. Overwrites `packed`."""
    block = {}
    if instances in wanted:
        block[instances] = (packed >> 16).view(np.int32)
    if ids in wanted:
        block[ids] = np.bitwise_and(packed, 0xFFFF, out=packed).view(np.int32)
    return block
