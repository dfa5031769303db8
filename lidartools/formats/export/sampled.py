"""The points that a sample chose, as frames of their own."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.content import Block, Wrapped, in_blocks, length
from lidartools.core.frame import Frame
from lidartools.core.source import Source


def sampled_points(source: Source) -> Source:
    """They keep their order and all their columns."""
    frames = [replace(frame, open=partial(_Sampled, frame)) for frame in source.frames]
    layers = {name: settings for name, settings in source.header.layers.items() if name != "sample"}
    return replace(source, frames=frames).with_header(layers=layers)


class _Sampled(Wrapped):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.open())

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces(columns))

    def _pieces(self, columns: Collection[str]) -> Iterator[Block]:
        chosen, start = np.sort(self.inner.layer("sample")["index"]), 0
        for block in self.inner.blocks(columns):
            stop = start + length(block)
            here = chosen[(chosen >= start) & (chosen < stop)] - start
            yield {name: values[here] for name, values in block.items()}
            start = stop
