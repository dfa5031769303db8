"""What an operation may ask to see besides one block of one frame.

An operation declares a `Window` or `Tiles`. Its function in `api/` hands the declaration to
`run.windows.with_windows` or `run.tiles.with_tiles`, and the operation then finds what it asked for
through `neighbours_of(content)` or `tiling_of(content)`. Layers and tallies do this alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, Wrapped
from lidartools.core.frame import Frame

C = TypeVar("C")
T = TypeVar("T")


@dataclass(frozen=True)
class Window:
    """The frames before and after each one in its scene, whatever is selected or sharded."""

    before: int
    after: int = 0
    #: What is read of each neighbour, as far as it has these columns.
    columns: frozenset[str] = frozenset({"xyz"})
    #: Count frames by the numbers in their names, so that a gap in those is a gap in the window.
    #: Otherwise they count by their places in the scene.
    by_number: bool = False


class Neighbour(Protocol):
    #: Its pose is `frame.place().pose`. Do not open it: a pipe has moved on.
    frame: Frame

    def points(self) -> Block:
        """The window's columns, whole, with withheld points hidden. Other frames share them."""


class InWindow(Wrapped):
    def __init__(self, inner: Content, neighbours: Mapping[int, Neighbour]) -> None:
        super().__init__(inner)
        self.neighbours = neighbours


def neighbours_of(content: Content) -> Mapping[int, Neighbour]:
    """The frames of the window that exist, by offset: -1 is the one before, and 0 this one."""
    return _find(content, InWindow).neighbours


@dataclass(frozen=True)
class Tiles:
    """A frame as rectangles of its ground plan. Each valid point is the own point of just one."""

    #: A tile also holds every valid point within this many metres of its rectangle, in x and y.
    halo: float
    #: What a tile holds of each point besides `xyz`, as far as the frame has these columns.
    columns: frozenset[str] = frozenset()
    #: A rectangle is halved until it has at most about this many points, or is two halos wide.
    points: int = BLOCK_POINTS


class TileBlock(NamedTuple):
    """Some of a tile's points, in the frame's order, units and types."""

    points: Block
    #: Which are the tile's own. The others are its halo.
    own: Array
    #: Each point's row in the frame.
    rows: Array


class Tile(Protocol):
    def blocks(self) -> Iterator[TileBlock]:
        """In bounded pieces, any number of times. No cut can bound a halo in a dense cloud."""

    def whole(self) -> TileBlock: ...


class Tiling(Protocol):
    """One frame's tiles, which wait in a temporary file."""

    @property
    def tiles(self) -> list[Tile]: ...

    def map(self, work: Callable[[Tile], T]) -> Iterator[T]:
        """Each tile's result in order, with a few tiles at work at once."""

    def columns(
        self, work: Callable[[Tile], Iterable[Block]], blank: Callable[[int], Block]
    ) -> Iterator[Block]:
        """New columns for each of the frame's blocks in turn.

        `work` gives those of a tile's own points, in order, in pieces of any length. `blank` gives
        the columns for a number of points, and so the values of invalid ones.
        """


class InTiles(Wrapped):
    def __init__(self, inner: Content, cut: Callable[[], Tiling]) -> None:
        super().__init__(inner)
        self.cut = cut


def tiling_of(content: Content) -> Tiling:
    """Cut the frame into tiles now, which takes two passes over it."""
    return _find(content, InTiles).cut()


def _find(content: Content, kind: type[C]) -> C:
    while not isinstance(content, kind):
        assert isinstance(content, Wrapped), "the operation's context was not supplied"
        content = content.inner
    return content
