"""What a step of `augment` is given, and what it must do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from lidartools.core.augmented import AUGMENTED
from lidartools.core.content import Array, Block
from lidartools.core.frame import Frame
from lidartools.core.sensor import Sensor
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
    #: Which block of a long frame a step is given, unless it takes frames `whole`.
    block: int = 0
    #: What the frame turns about, in its own units. Only a step that `turns` may rely on it.
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def random(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that one option never changes the draws of another."""
        return np.random.default_rng(self.key(purpose))

    def uniform(self, purpose: str, low: float, high: float) -> float:
        """One number, without the cost of setting up a stream."""
        return low + (high - low) * self.key(purpose) / 2**63

    def key(self, purpose: str) -> int:
        """63 random bits: the seed of a purpose's stream, which kernels take as it is."""
        # A second `augment` in a pipe must not repeat the draws of the first.
        earlier = len(self.frame.scene.extras.get(AUGMENTED, ()))
        words = f"{self.seed} {self.epoch} {self.copy} {earlier} {purpose}\0{self.frame.key}"
        return xxhash.xxh3_64_intdigest(words.encode(errors="replace")) >> 1


class Step:
    """One change to a frame's points. It holds no state of a frame, since threads share it."""

    #: The option as a user would type it. Results show it, and shards must agree on it.
    words: str
    #: The columns that `apply` reads, where the frame has them. `BEAM` may be among them.
    needs: frozenset[str] = frozenset({"xyz"})
    #: The columns that it makes untrue, which the new frames lack.
    spoils: frozenset[str] = frozenset()
    #: Whether it needs a scan's points all at once. Otherwise it gets a long frame block by block.
    whole = True
    #: Whether it draws anything, so that copies differ.
    random = True
    #: Whether it needs `Draw.centre`.
    turns = False
    #: Whether some rigid pose still puts the points where they were in the world.
    keeps_pose = True
    #: Whether it makes frames to test a model on.
    is_fault = False

    def check(self, frame: Frame) -> None:
        """Refuse a frame that the step cannot change. Its points are not read yet."""

    def apply(self, draw: Draw, points: Block) -> Block:
        """The points after the step, with the same columns, which may be any of the frame's.

        The arrays given are not to be changed. The draws must not depend on which columns there
        are, beyond `needs`.
        """
        raise NotImplementedError

    def pose(self, draw: Draw, pose: Array) -> Array:
        """A scan's pose after a step that `keeps_pose`."""
        return pose

    def sensor(self, sensor: Sensor) -> Sensor:
        """The sensor that the new scans are of."""
        return sensor

    def lenders(self, draw: Draw) -> Sequence[int]:
        """The fingerprints of the other recorded scans that a draw may take points from."""
        return ()
