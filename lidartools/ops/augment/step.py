"""What a step of `augment` is given, and what it must do."""

from dataclasses import dataclass

import numpy as np
import xxhash

from lidartools.core.content import Block
from lidartools.core.frame import Frame
from lidartools.core.source import Header

#: Among a step's points, each one's beam as int16: 0 is the top one, and -1 is no return. No
#: stored column can have this name.
BEAM = "/beam"


@dataclass(frozen=True)
class Draw:
    """One copy of one frame in one epoch, which with the seed settles every random choice."""

    #: The frame as it was read, before any step.
    frame: Frame
    header: Header
    seed: int
    copy: int
    epoch: int

    def random(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that one option never changes the draws of another."""
        words = f"{self.seed}\0{self.epoch}\0{self.copy}\0{purpose}\0{self.frame.key}"
        return np.random.default_rng(xxhash.xxh3_128_intdigest(words.encode(errors="replace")))


class Step:
    """One change to a frame's points. It holds no state of a frame, since threads share it."""

    #: The option as a user would type it. Results show it, and shards must agree on it.
    words: str
    #: The columns that `apply` reads, where the frame has them. `BEAM` may be among them.
    needs: frozenset[str] = frozenset({"xyz"})

    def check(self, frame: Frame) -> None:
        """Refuse a frame that the step cannot change. Its points are not read yet."""

    def apply(self, draw: Draw, points: Block) -> Block:
        """The whole frame after the step, with the same columns, which may be any of the frame's.

        The arrays given are not to be changed. The draws must not depend on which columns there
        are, beyond `needs`.
        """
        raise NotImplementedError
