"""At most so many of the points of any number of frames, in one pass.

Each point draws a random rank, and the lowest ranks stay, so every place keeps the same share.
Around a place of interest, ranks grow with the square of the distance: all that is near stays.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from lidartools.core.content import Array, Block, Content, concatenate, length
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.ops.withheld import hiding_withheld

Position = tuple[float, float, float]

_METRES_IN_DEGREE = 111_195.0
#: How far past the budget the points may grow before the highest ranks go.
_SLACK = 1.25


@dataclass
class Share:
    """What is kept of one frame."""

    frame: Frame
    #: How many valid points the frame has.
    total: int = 0
    #: Their least and greatest x and y.
    bounds: Array = field(default_factory=lambda: np.array([[np.inf] * 2, [-np.inf] * 2]))
    #: Metres from the place of interest to the nearest of them.
    nearest: float = math.inf
    blocks: list[Block] = field(default_factory=list)
    ranks: list[Array] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(map(length, self.blocks))

    @property
    def points(self) -> Block:
        return concatenate(self.blocks)


class Gathering:
    def __init__(
        self,
        budget: int,
        columns: Callable[[Frame], Collection[str]],
        keep: Callable[[Frame, Block], Block] = lambda frame, block: block,
        at: Position | None = None,
        reach: float = math.inf,
    ) -> None:
        """`keep` makes what is kept from the `columns`. Points further than `reach` metres from
        `at` along x or y are left out."""
        self._budget, self._columns, self._keep = budget, columns, keep
        self._at, self._reach = at, reach
        self._shares: list[Share] = []
        self._held, self._cutoff = 0, math.inf
        self._random = np.random.default_rng(0)

    def add(self, frame: Frame, content: Content) -> None:
        share = Share(frame)
        self._shares.append(share)
        for block in hiding_withheld(frame, content).blocks({"xyz", *self._columns(frame)}):
            valid = np.flatnonzero(frame.scene.valid(block["xyz"]))
            ranks = self._rank(share, block["xyz"][valid])
            low = ranks < self._cutoff
            chosen = valid[low]
            share.blocks.append(self._keep(frame, {name: v[chosen] for name, v in block.items()}))
            share.ranks.append(ranks[low])
            self._held += len(chosen)
            if self._held > _SLACK * self._budget:
                self._cull()

    def finish(self) -> list[Share]:
        if self._held > self._budget:
            self._cull()
        return self._shares

    def _rank(self, share: Share, xyz: Array) -> Array:
        ranks = self._random.random(len(xyz))
        if not len(xyz):
            return ranks
        x, y, _ = xyz.T
        share.total += len(xyz)
        share.bounds[0] = np.minimum(share.bounds[0], [x.min(), y.min()])
        share.bounds[1] = np.maximum(share.bounds[1], [x.max(), y.max()])
        if self._at is None:
            return ranks
        units = metres_per_unit(share.frame.scene, self._at[1])
        east, north, up = (((xyz[:, i] - self._at[i]) * units[i]) ** 2 for i in range(3))
        share.nearest = min(share.nearest, math.sqrt((east + north + up).min()))
        return np.where(np.maximum(east, north) <= self._reach**2, ranks * (east + north), np.inf)

    def _cull(self) -> None:
        ranks = np.concatenate([ranks for share in self._shares for ranks in share.ranks])
        self._cutoff = float(np.partition(ranks, self._budget)[self._budget])
        # Points at the place itself all have the rank 0, so ties are settled by order.
        ties = self._budget - np.count_nonzero(ranks < self._cutoff)
        for share in self._shares:
            for number, ranks in enumerate(share.ranks):
                low = ranks < self._cutoff
                tied = np.flatnonzero(ranks == self._cutoff)[:ties]
                low[tied] = True
                ties -= len(tied)
                share.blocks[number] = {name: v[low] for name, v in share.blocks[number].items()}
                share.ranks[number] = ranks[low]
        self._held = self._budget


def metres_per_unit(scene: Scene, y: float) -> Position:
    """On each axis. For degrees it is that of a sphere at latitude `y`, which is enough to draw."""
    if scene.units:
        return scene.units
    return _METRES_IN_DEGREE * max(math.cos(math.radians(y)), 1e-3), _METRES_IN_DEGREE, 1.0


def bounds_of(shares: Collection[Share]) -> Array:
    every = np.array([share.bounds for share in shares])
    return np.array([every[:, 0].min(axis=0), every[:, 1].max(axis=0)])
