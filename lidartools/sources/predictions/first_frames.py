"""Looking into a source's first frames before its work starts, without reading them twice."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

from lidartools.core.content import Block, Content, Wrapped
from lidartools.core.frame import Frame
from lidartools.core.source import Source

_MOST_FRAMES = 16


def remembering_first(source: Source) -> Source:
    """The first frames stay open, so that a pipe can be looked into and a file is read once."""
    frames = source.frames[:_MOST_FRAMES]
    kept = [
        f if isinstance(f.open, Reopener) else replace(f, open=Reopener(f, source.streamed))
        for f in frames
    ]
    return replace(source, frames=kept + source.frames[len(kept) :])


def first_contents(source: Source) -> Iterator[tuple[Frame, Remembering]]:
    """The first frames of a source that `remembering_first` gave, to be read again later."""
    for frame in source.frames[:_MOST_FRAMES]:
        assert isinstance(frame.open, Reopener)
        yield frame, frame.open.remembered()


class Reopener:
    """Opens a frame, or hands over the content that was opened to look into it."""

    def __init__(self, frame: Frame, streamed: bool) -> None:
        self._open, self._streamed = frame.open, streamed
        self._content: Remembering | None = None

    def remembered(self) -> Remembering:
        if self._content is None:
            self._content = Remembering(self._open())
            if self._streamed:
                self._content.hold()
        return self._content

    def __call__(self) -> Content:
        content, self._content = self._content, None
        return content or self._open()


class Remembering(Wrapped):
    """Content whose first block was looked at. The next pass goes on from there, if it can."""

    def __init__(self, inner: Content) -> None:
        super().__init__(inner)
        self._first: Block = {}
        self._rest: Iterator[Block] = iter(())

    def first_block(self, columns: Collection[str]) -> Block:
        if not self._first.keys() >= set(columns):
            self._rest = self.inner.blocks(columns)
            self._first = next(self._rest)
        return self._first

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        first, rest = self._first, self._rest
        self._first, self._rest = {}, iter(())
        if not first or not first.keys() >= set(columns):
            return self.inner.blocks(columns)
        return ({name: block[name] for name in columns} for block in chain([first], rest))
