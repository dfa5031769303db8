"""Frames on a thread pool, a bounded number in flight, with results in order."""

import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from lidartools.core.content import Block, Content, InMemory, Layer, Wrapped, length
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally, Tally
from lidartools.core.thread_limit import THREAD_LIMIT, limited_to
from lidartools.ops.margins import without_margins
from lidartools.ops.operation import TallyOp
from lidartools.run.cpus import usable_cpus
from lidartools.run.progress import Progress

T = TypeVar("T")
Work = Callable[[Frame, Content], T]

#: Tallies are small, so frames go to a thread in batches, which spares hand-overs of the GIL.
_BATCH, _BATCH_SECONDS = 16, 0.03
#: These tallies are of all that frames hold. Others count each point of overlapping patches once.
_OF_STORED_POINTS = ("info", "check", "suspects")


def map_frames(
    frames: Iterable[Frame], work: Work[T], threads: int | None, progress: Progress, batch: int = 1
) -> Iterator[T]:
    """Each frame's result. A long frame runs inline, once all before it are done.

    Quick frames go to a thread up to `batch` at a time. Whatever the number of threads, an error
    is that of the first frame that fails.
    """
    pool_size = threads or usable_cpus()
    keep_freed_memory()
    pool = ThreadPoolExecutor(pool_size, initializer=THREAD_LIMIT.set, initargs=(threads,))
    running: deque[Future[tuple[list[T], float]]] = deque()
    waiting: list[tuple[Frame, Content]] = []
    at_once = 1

    def drain(leave: int) -> Iterator[T]:
        """Submit the frames that wait, and give results until `leave` batches are running."""
        nonlocal at_once
        if waiting:
            running.append(pool.submit(_work_through, work, waiting.copy()))
            waiting.clear()
        while len(running) > leave:
            results, seconds = running.popleft().result()
            at_once = min(batch, int(_BATCH_SECONDS * len(results) / max(seconds, 1e-6)) + 1)
            progress.advance(len(results))
            yield from results

    try:
        for frame in frames:
            try:
                content = frame.open()
            except Exception:
                yield from drain(0)
                raise
            if content.long or pool_size == 1:
                yield from drain(0)
                yield work(
                    frame, _ReadAhead(content, pool_size, progress) if content.long else content
                )
                progress.advance()
            else:
                waiting.append((frame, content))
                if len(waiting) >= at_once:
                    yield from drain(pool_size + 1)
        yield from drain(0)
    finally:
        pool.shutdown(cancel_futures=True)


def _work_through(work: Work[T], frames: list[tuple[Frame, Content]]) -> tuple[list[T], float]:
    """The results, and the seconds of CPU that they took."""
    start = time.thread_time()
    return [work(frame, content) for frame, content in frames], time.thread_time() - start


def keep_freed_memory() -> None:
    """Have malloc reuse a frame's arrays for the next, which spares a page fault for every 4 kB.

    Once glibc has freed a mapping of up to 32 MB, it serves smaller ones from a heap that it keeps.
    """
    np.empty(31 * 2**20, np.uint8)


class _ReadAhead(Wrapped):
    """A long frame, whose next block is read while this one is worked on."""

    def __init__(self, inner: Content, threads: int, progress: Progress) -> None:
        super().__init__(inner)
        self._threads, self._progress = threads, progress

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        blocks = self.inner.blocks(columns)
        for block in _read_ahead(blocks) if self._threads > 1 else blocks:
            yield block
            self._progress.advance(0, length(block))


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    limit = THREAD_LIMIT.get()
    with ThreadPoolExecutor(1, initializer=THREAD_LIMIT.set, initargs=(limit,)) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block


def run_tally(source: Source, op: TallyOp, threads: int | None) -> Tally:
    tally = Tally(op.kind, source.header, op.settings)
    for part in source.parts():
        if part is not source:
            tally.header = replace(tally.header, shard=None)
        frames = frames_to_tally(part, op)
        # Frames from a pipe are in memory once opened, so they are not batched.
        batch = 1 if part.streamed else batch_for(len(frames))
        with Progress(len(frames)) as progress:
            add_frames(tally, frames, op, threads, progress, batch)
    return tally


def frames_to_tally(part: Source, op: TallyOp) -> list[Frame]:
    return (part if op.kind in _OF_STORED_POINTS else without_margins(part)).frames


def batch_for(frames: int) -> int:
    """Small enough that the last batches end at about the same time."""
    return min(_BATCH, frames // 64 + 1)


def add_frames(
    tally: Tally, frames: Iterable[Frame], op: TallyOp, threads: int | None, progress: Progress,
    batch: int,
) -> None:  # fmt: skip
    def work(frame: Frame, content: Content) -> tuple[Frame, FrameTally]:
        return frame, op.tally(frame, content)

    with limited_to(threads):
        for frame, result in map_frames(frames, work, threads, progress, batch):
            tally.of(frame.scene).add([frame.name], result)


@contextmanager
def loading(
    source: Source, threads: int | None, totals: Counter[tuple[str, str]], shown: bool = True
) -> Iterator[Source]:
    """The source for a writer: frames opened in order have been read and worked on already.

    `totals` receives the sums of the layers of totals that are written.
    """
    with limited_to(threads), ExitStack() as stack:

        def change(part: Source) -> Source:
            # The part before has been written, and would keep its threads and its last frames.
            stack.close()
            progress = stack.enter_context(Progress(len(part.frames), shown=shown))
            load = partial(_load, list(part.header.layers))
            contents = map_frames(part.frames, load, threads, progress)
            stack.callback(contents.close)  # type: ignore[attr-defined]

            def open_next() -> Content:
                return _Counted(next(contents), totals)

            return replace(part, frames=[replace(frame, open=open_next) for frame in part.frames])

        yield source.each(change)


def _load(layers: list[str], frame: Frame, content: Content) -> Content:
    if content.long:
        return content
    (points,) = content.blocks(frame.columns) if frame.columns else [{}]
    return InMemory(points, {name: content.layer(name) for name in layers})


class _Counted(Wrapped):
    """Adds each layer of totals that is read to the sums of the whole run."""

    def __init__(self, inner: Content, totals: Counter[tuple[str, str]]) -> None:
        super().__init__(inner)
        self._totals = totals

    def layer(self, name: str) -> Layer:
        layer = self.inner.layer(name)
        if name.endswith("_totals"):
            self._totals.update({(name, key): int(count) for key, count in layer.items()})
        return layer
