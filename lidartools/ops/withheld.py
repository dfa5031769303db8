"""Withheld points keep their place in a frame, and no operation sees them."""

from collections.abc import Collection, Iterator

import numpy as np

from lidartools.core.content import Block, Content, Wrapped
from lidartools.core.frame import Frame


def hiding_withheld(frame: Frame, content: Content) -> Content:
    """The content with its withheld points invalid and unlabelled."""
    return _Hiding(content) if "withheld" in frame.columns else content


def hide_withheld(block: Block) -> Block:
    """The same for one block, if it has the column `withheld`."""
    if "withheld" not in block or not block["withheld"].any():
        return block
    hidden, withheld = dict(block), block["withheld"] != 0
    for name, blank in (("xyz", np.nan), ("label", 0)):
        if name in block:
            hidden[name] = block[name].copy()
            hidden[name][withheld] = blank
    return hidden


class _Hiding(Wrapped):
    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for block in map(hide_withheld, self.inner.blocks({*columns, "withheld"})):
            yield {name: block[name] for name in columns}
