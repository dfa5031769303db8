"""Frames made ready for a pipe, by whichever thread reads them: fewer bytes, in its own pages."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core import narrowing
from lidartools.core.content import Array, Block, Layer, Wrapped
from lidartools.core.frame import Frame
from lidartools.core.repeats import IMAGE, REPEATED
from lidartools.core.source import Source
from lidartools.kernels.packing import copy_xyz
from lidartools.store.outlet import Outlet
from lidartools.store.parts import SMALL_BYTES

#: From this many scans, copying and looking up ids in kernels repays Numba's start-up.
_MANY_FRAMES = 1000


def packed(outlet: Outlet, part: Source) -> Source:
    if len(part.frames) >= _MANY_FRAMES and not part.streamed:
        start_numba()
    types = {column.name: np.dtype(column.dtype) for column in part.columns}
    frames = [f.with_content(f.columns, partial(_Packed, f, types, outlet)) for f in part.frames]
    return replace(part, frames=frames)


def start_numba() -> None:
    """Pay for its start-up now, by running the smallest kernel on nothing."""
    nothing = np.empty((0, 3), np.float32)
    copy_xyz(nothing, nothing)


def least_version(part: Source) -> int:
    """The oldest format version whose readers can unpack these frames."""
    names = {column.name for column in part.columns}
    omits_repeats = IMAGE in part.header.layers and names >= REPEATED
    return 3 if omits_repeats or names & narrowing.DECLARED.keys() else 1


class _Packed(Wrapped):
    def __init__(self, frame: Frame, types: dict[str, np.dtype], outlet: Outlet) -> None:
        super().__init__(frame.open())
        self._types, self._outlet = types, outlet
        # A reader restores an image from the points that come in the same piece.
        self._omits_repeats = frame.columns >= REPEATED and not self.long

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for block in self.inner.brief_blocks(columns):
            yield {name: self._column(name, values) for name, values in block.items()}

    def layer(self, name: str) -> Layer:
        layer = self.inner.brief_layer(name) if self._omits_repeats else self.inner.layer(name)
        return {member: self._ready(values, values.dtype) for member, values in layer.items()}

    def _column(self, name: str, values: Array) -> Array:
        if name in narrowing.DECLARED:
            return self._ready(values, narrowing.narrowest_type(name, values))
        return self._ready(values, self._types[name])

    def _ready(self, values: Array, dtype: np.dtype) -> Array:
        if values.nbytes < SMALL_BYTES:
            return values.astype(dtype, copy=False)
        return self._outlet.ready(values, dtype)
