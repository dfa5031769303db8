"""The predictions found for a frame's points, in any order, and given back in the frame's."""

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block
from lidartools.store.piles import Piles

#: A point's place in its frame. No column can have this name, which has a comma.
ROW = "row, in the frame"


class Answers:
    def __init__(self) -> None:
        self._by_block = Piles()

    def add(self, rows: Array, values: Block) -> None:
        blocks, within = np.divmod(rows, BLOCK_POINTS)
        self._by_block.deal(blocks, {**values, ROW: within.astype(np.int32)})

    def fill(self, number: int, block: Block) -> Block:
        """Write the answers for one of the frame's blocks into the columns of `block`."""
        for piece in self._by_block.blocks(number):
            for name, values in block.items():
                values[piece[ROW]] = piece[name]
        return block
