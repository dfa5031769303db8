"""The margin of a patch: points that it borrows from its neighbours, and that count only there."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from lidartools.core.columns import Column
from lidartools.core.content import Block, Content, Layer, Wrapped, in_blocks
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Source

#: 1 for a point that another patch owns. The name alone marks it, so it survives every export.
MARGIN = Column("patch_margin", "uint8")


def without_margins(part: Source) -> Source:
    """The same frames with only their own points, so that each point of a map occurs once."""
    if MARGIN.name not in part.header.columns:
        return part
    frames = [
        frame.with_content(frame.columns - {MARGIN.name}, partial(_open_own, frame))
        for frame in part.frames
    ]
    return replace(part, frames=frames)


def _open_own(frame: Frame) -> Content:
    return _OwnPoints(frame.open()) if MARGIN.name in frame.columns else frame.open()


class _OwnPoints(Wrapped):
    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces(columns))

    def layer(self, name: str) -> Layer:
        if name in ("voxels", "bev"):
            raise DataError(
                f"the {name} layer of these patches includes their margins, which would be counted "
                "twice. Give the patches without that layer, or cut them without --overlap."
            )
        return self.inner.layer(name)

    def _pieces(self, columns: Collection[str]) -> Iterator[Block]:
        for block in self.inner.blocks({*columns, MARGIN.name}):
            own = block[MARGIN.name] == 0
            yield {name: block[name].compress(own, axis=0) for name in columns}
