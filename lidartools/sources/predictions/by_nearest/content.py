"""A true frame whose points each take the columns of the nearest predicted point."""

import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lidartools.core.columns import UNMATCHED
from lidartools.core.content import BLOCK_POINTS, Array, Block, Layer, Wrapped, in_blocks, length
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.ops.operation import as_totals
from lidartools.sources.predictions.answers import ROW, Answers
from lidartools.sources.predictions.by_nearest import causes
from lidartools.sources.predictions.by_nearest.index import FOUND_AT, KEPT_REGIONS, in_steps
from lidartools.sources.predictions.by_nearest.placing import Placing
from lidartools.sources.predictions.by_nearest.pool import SEEN, Pool
from lidartools.sources.predictions.trees import map_regions
from lidartools.store.piles import Piles, Shelf

#: A frame with this share of its points unmatched gets an explanation.
_NEARLY_ALL = 0.8
#: A frame counts as trained on if this share of its predictions is from frames that were. A few
#: along its border may be a neighbour's.
_SEEN_SHARE = 0.1


@dataclass(frozen=True)
class Search:
    """What the frames of one run share."""

    #: In metres.
    tolerance: float
    threads: int | None
    #: Taken by the first frame that is nearly all unmatched, so that the cause is told once.
    explaining: threading.Lock = field(default_factory=threading.Lock)


class ByNearest(Wrapped):
    """`pool` is one that frames share, or makes this frame's. `theirs` has its columns' names."""

    def __init__(
        self,
        truth: Frame,
        placing: Placing,
        pool: Pool | Callable[[], Pool],
        theirs: dict[str, str],
        search: Search,
    ) -> None:
        super().__init__(truth.open())
        self._truth, self._placing = truth, placing
        self._pool = pool if isinstance(pool, Pool) else pool()
        self._theirs, self._search = theirs, search
        self._reach = float(in_steps(np.array([search.tolerance]))[0])
        self._located = truth.columns & {"xyz", "withheld"}
        #: For a frame that was matched region by region, so that it is matched only once.
        self._answers: Answers | None = None
        self._counts: _Counts | None = None

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        theirs = {name: self._theirs[name] for name in columns if name in self._theirs}
        if not theirs:
            yield from self.inner.blocks(columns)
            return
        for points, answer in self._answered(set(columns) - theirs.keys()):
            yield {c: answer[theirs[c]] if c in theirs else points[c] for c in columns}

    def layer(self, name: str) -> Layer:
        if name != "model" or "prediction" not in self._theirs:
            return self.inner.layer(name)
        if self._counts is None:
            for _ in self._answered(set()):
                pass
        assert self._counts is not None
        return as_totals({"seen": self._counts.seen > _SEEN_SHARE * self._counts.matched})

    def _answered(self, ours: set[str]) -> Iterator[tuple[Block, Block]]:
        index, blocks = self._pool.index, self.inner.blocks(ours | self._located)
        if not self.long or len(index) <= KEPT_REGIONS:
            yield from self._block_by_block(blocks)
            return
        blocks = in_blocks(blocks)
        if self._answers is None:
            blocks, self._answers = self._region_by_region(blocks, ours)
        for number, block in enumerate(blocks):
            yield block, self._answers.fill(number, index.blank(length(block)))

    def _block_by_block(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, Block]]:
        index, counts = self._pool.index, _Counts()
        for block in blocks:
            rows, xyz = self._placing(block)
            answer, found = index.blank(length(block)), index.nearest(xyz, self._reach)
            for name, values in answer.items():
                values[rows] = found[name]
            counts.add_points(xyz)
            counts.add_answers(found)
            yield block, answer
        self._finish(counts)

    def _region_by_region(
        self, blocks: Iterator[Block], ours: set[str]
    ) -> tuple[Iterator[Block], Answers]:
        """For a frame whose every block may touch every region. Gives back the columns `ours`."""
        index, counts, answers = self._pool.index, _Counts(), Answers()
        kept, by_region = Shelf(), Piles()
        for number, block in enumerate(blocks):
            rows, xyz = self._placing(block)
            places = {"xyz": xyz, ROW: rows + number * BLOCK_POINTS}
            by_region.deal(index.regions.locate(xyz)[0], places)
            # A block without columns would have no length.
            kept.put(number, {name: block[name] for name in ours or {"xyz"}})
            counts.add_points(xyz)
        work = partial(self._answer_region, by_region, answers, counts)
        map_regions(work, by_region.numbers, self._search.threads)
        self._finish(counts)
        return iter(kept), answers

    def _answer_region(
        self, points: Piles, answers: Answers, counts: "_Counts", number: int
    ) -> None:
        for block in points.blocks(number):
            found = self._pool.index.nearest(block["xyz"], self._reach)
            del found[FOUND_AT]
            answers.add(block[ROW], found)
            counts.add_answers(found)

    def _finish(self, counts: "_Counts") -> None:
        self._counts, missed = counts, counts.points - counts.matched
        if missed > _NEARLY_ALL * counts.points and self._search.explaining.acquire(blocking=False):
            cause = causes.explain(
                self._truth.key, counts.first, counts.total / counts.points, self._pool, self._reach
            )
            log.warning(
                "%s of the %s points of %s have no prediction within %g m. %s",
                f"{missed:,}",
                f"{counts.points:,}",
                self._truth.key,
                self._search.tolerance,
                cause,
            )


class _Counts:
    """Of the points of one frame that have a position."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.points = self.matched = self.seen = 0
        self.total = np.zeros(3)
        self.first = np.zeros((0, 3))

    def add_points(self, xyz: Array) -> None:
        self.points += len(xyz)
        self.total += np.einsum("ij->j", xyz)
        self.first = self.first if len(self.first) else xyz

    def add_answers(self, found: Block) -> None:
        with self._lock:
            self.matched += length(found) - int(np.count_nonzero(found[UNMATCHED.name]))
            self.seen += int(np.count_nonzero(found.get(SEEN, 0)))
