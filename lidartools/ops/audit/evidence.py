"""What a kind of evidence is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

from lidartools.core.content import Array, Content
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.ops.context import Tiles

#: The kinds of evidence, as --evidence names them.
KINDS = ("neighbours", "model", "objects", "frames")


@dataclass(frozen=True)
class Finding:
    """Valid points of one frame, all of one class, that one kind of evidence doubts."""

    #: Their rows in the frame, ascending.
    rows: Array
    #: Class numbers, from 1. `suggested` is 0 if the evidence points to no other class.
    label: int
    suggested: int
    #: From 0 to 1: about how likely the label is to be wrong. Ranking adds the size.
    score: float
    #: Why, as one sentence with its full stop.
    words: str
    #: If positive, findings of one scene with this number and label are one object, wherever it is.
    instance: int = 0


class Evidence(Protocol):
    """A kind of evidence that is ready to examine frames, on any thread and in any order."""

    #: What it rests on, as a phrase. The shards of a run must agree on it.
    basis: str
    #: If set, `tiling_of(content)` gives tiles with at least this halo and these columns.
    tiles: Tiles | None

    def examine(self, frame: Frame, content: Content) -> list[Finding]:
        """The frame has points and labels, and its content can be read many times."""


@dataclass(frozen=True)
class Inquiry:
    """What a kind of evidence may prepare itself from."""

    #: All the selected frames that have labels, of every shard. They open in any order.
    source: Source
    #: Whether the user gave --predictions, which the frames then carry.
    predictions: bool
    #: Whether only a shard of them will be examined.
    sharded: bool
    seed: int
    threads: int


class Unusable(Exception):
    """The data does not allow a kind of evidence. The message is the reason, as a clause."""
