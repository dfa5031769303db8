"""How a source of labels plugs in to `annotate`.

A labeller only proposes. Which proposal wins, the labels that were there, raw ids, invalid and
withheld points, `--min-probability` and the counting are all dealt with in `apply.py`.
"""

from typing import NamedTuple, Protocol

from lidartools.core.content import Array, Block, Content
from lidartools.core.frame import Frame
from lidartools.core.origins import Origin


class Proposal(NamedTuple):
    """What one labeller says of each point of a block."""

    #: The class, from 1, or 0 where it has nothing to say.
    label: Array
    #: One for all the points, or an array with each point's.
    origin: Origin | Array
    #: The object, from 1, or 0 for none.
    instance: Array | None = None
    #: How likely a model's label is to be right, for `--min-probability`.
    probability: Array | None = None
    #: Raw ids that say more than the class, such as "moving car". Otherwise the class's is taken.
    raw_label: Array | None = None
    #: Whether its instances are numbered as the source's own, so that equal ids are one object.
    has_own_instances: bool = False


class Proposer(Protocol):
    """A labeller at work on one frame, in one thread."""

    #: The columns that `propose` reads.
    needs: frozenset[str]

    def propose(self, block: Block) -> Proposal:
        """Take the frame's next block, in which withheld points are at NaN."""


class Labeller(Protocol):
    """Shared by all threads. What it says of a frame must not depend on the shard."""

    #: Whether its proposals have instances.
    gives_instances: bool

    def start(self, frame: Frame, content: Content) -> Proposer | None:
        """None if it has nothing to say of this frame. It may read `content` for itself first."""
