"""Giving each frame its neighbours, from files and pipes alike, with each frame read once."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

from lidartools.core.content import Block, Content, Layer, Wrapped
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Shard, Source
from lidartools.ops.context import InWindow, Window
from lidartools.ops.withheld import hide_withheld
from lidartools.sources.spooling import with_random_access

#: A later part of a pipe may go on with a scene, so the last frames of this many are kept.
_SCENES_KEPT = 4


def with_windows(whole: Source, window: Window) -> Source:
    """The same frames, each opening with its neighbours. Select and shard them afterwards.

    Sharding copies a pipe, which loses the windows, so give such a pipe random access first.
    """
    supplier = _Supplier(whole, window)
    if whole.streamed:
        return Source.in_parts(supplier.parts())
    (only,) = supplier.parts()
    return only


class _Listed(NamedTuple):
    frame: Frame
    #: Its number or its place in its scene. None if numbers count and its name is not one.
    number: int | None
    #: Unlike a pipe's own frames, these open in any order within a window.
    open: Callable[[], Content]


class _Supplier:
    def __init__(self, whole: Source, window: Window) -> None:
        self._window, self._coming = window, whole.parts()
        self._pipe = _Pipe(window.before + 1 + window.after) if whole.streamed else None
        #: Parts that are listed and not yet handed on.
        self._ready: deque[Source] = deque()
        self._listed: dict[tuple[str, int], _Listed] = {}
        self._latest: _Listed | None = None
        self._counts: Counter[str] = Counter()
        self._shard: Shard | None = None
        #: Frames that some window went without.
        self._absent: set[tuple[str, int]] = set()
        #: The frames of the last window, most of which the next one shares.
        self._shared: dict[str, _Shared] = {}

    def parts(self) -> Iterator[Source]:
        while self._ready or self._list_next_part():
            yield self._ready.popleft()

    def _list_next_part(self) -> bool:
        if self._pipe:
            self._pipe.finish_part()
        part = next(self._coming, None)
        self._check_shard(part)
        if part is None:
            return False
        numbers = [self._number(frame) for frame in part.frames]
        frames = []
        for entry in map(_Listed, part.frames, numbers, self._openers(part, numbers)):
            if entry.number is not None:
                if (entry.frame.scene.name, entry.number) in self._absent:
                    raise _out_of_order(entry.frame)
                self._listed[entry.frame.scene.name, entry.number] = self._latest = entry
            frames.append(replace(entry.frame, open=partial(self._open, entry)))
        self._ready.append(replace(part, frames=frames))
        return True

    def _number(self, frame: Frame) -> int | None:
        if self._window.by_number:
            return int(frame.name) if frame.name.isdecimal() else None
        self._counts[frame.scene.name] += 1
        return self._counts[frame.scene.name]

    def _openers(self, part: Source, numbers: list[int | None]) -> list[Callable[[], Content]]:
        if self._pipe and _ascend(part.frames, numbers):
            return [self._pipe.expect(frame) for frame in part.frames]
        # No bounded memory serves a pipe whose frames are shuffled, so that part goes to a file.
        return [frame.open for frame in with_random_access(part.alone()).frames]

    def _check_shard(self, part: Source | None) -> None:
        """A shard will do only beside those that hold its neighbours. None is the source's end."""
        last, shard = self._shard, part.header.shard if part else None
        follows = last and shard and (last.digest, last.stop) == (shard.digest, shard.start)
        lacks_before = self._window.before and shard and shard.start > 0
        lacks_after = self._window.after and last and last.index < last.count - 1
        if (lacks_before or lacks_after) and not follows:
            raise DataError(
                f"a shard lacks the frames {'before' if lacks_before else 'after'} its own. "
                "Give this command the whole source and --shard, or merge the shards first."
            )
        self._shard = shard

    def _open(self, own: _Listed) -> Content:
        earlier, window = self._shared, {}
        for offset, entry in self._members(own).items():
            if entry.frame.fault:
                raise DataError(entry.frame.fault)
            # A frame whose turn is still to come will be wanted with all its columns.
            window[offset] = earlier.get(entry.frame.key) or _Shared(
                entry.frame, entry.open(), self._window.columns, in_full=offset >= 0
            )
        self._shared = {shared.frame.key: shared for shared in window.values()}
        return InWindow(window[0], window)

    def _members(self, own: _Listed) -> dict[int, _Listed]:
        if own.number is None:
            return {0: own}
        scene = own.frame.scene.name
        while self._may_follow(scene, own.number + self._window.after) and self._list_next_part():
            pass
        members = {}
        for offset in range(-self._window.before, self._window.after + 1):
            if entry := self._listed.get((scene, own.number + offset)):
                members[offset] = entry
            elif self._pipe:
                self._absent.add((scene, own.number + offset))
        return members | {0: own}

    def _may_follow(self, scene: str, number: int) -> bool:
        """Whether the pipe's next part could go on with this scene, up to this frame."""
        if not (self._pipe and self._window.after and self._latest):
            return False
        return self._latest.frame.scene.name == scene and (self._latest.number or 0) < number


def _ascend(frames: list[Frame], numbers: list[int | None]) -> bool:
    """Whether each scene's frames come together, with rising numbers."""
    known = [(f.scene.name, n) for f, n in zip(frames, numbers, strict=True) if n is not None]
    scenes = [scene for scene, _ in groupby(scene for scene, _ in known)]
    rising = all(a != b or m < n for (a, m), (b, n) in pairwise(known))
    return rising and len(known) == len(frames) and len(scenes) == len(set(scenes))


class _Pipe:
    """Opens a pipe's frames in order, and keeps the last few of each recent scene."""

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._waiting: deque[Frame] = deque()
        self._unopened: set[str] = set()
        self._recent: dict[str, deque[tuple[str, Content]]] = {}

    def expect(self, frame: Frame) -> Callable[[], Content]:
        if not frame.fault:
            self._waiting.append(frame)
            self._unopened.add(frame.key)
        return partial(self._content_of, frame)

    def finish_part(self) -> None:
        while self._waiting:
            self._open_next()

    def _content_of(self, frame: Frame) -> Content:
        while frame.key in self._unopened:
            self._open_next()
        for name, content in self._recent.get(frame.scene.name, ()):
            if name == frame.name:
                return content
        raise _out_of_order(frame)

    def _open_next(self) -> None:
        frame = self._waiting.popleft()
        self._unopened.discard(frame.key)
        content = frame.open()
        content.hold()
        recent = self._recent.pop(frame.scene.name, deque(maxlen=self._kept))
        recent.append((frame.name, content))
        self._recent[frame.scene.name] = recent
        if len(self._recent) > _SCENES_KEPT:
            del self._recent[next(iter(self._recent))]


def _out_of_order(frame: Frame) -> DataError:
    return DataError(
        f"{frame.key} does not come beside its neighbours in the pipe. Put the pipe's parts in "
        "order, or save it first with `lidartools convert -o FILE`."
    )


class _Shared(Wrapped):
    """A frame that lies in several windows. Whichever thread first wants its points reads them."""

    def __init__(
        self, frame: Frame, content: Content, columns: frozenset[str], in_full: bool
    ) -> None:
        super().__init__(content)
        self.frame = frame
        self._of_window = frame.columns & (columns | {"withheld"})
        self._to_read = frame.columns if in_full and not self.long else self._of_window
        self._read: Block = {}
        self._lock = threading.Lock()

    def points(self) -> Block:
        return hide_withheld(self._whole(self._of_window))

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        if self.long:
            return self.inner.blocks(columns)
        # Copies, since a caller in Python may change the arrays that it is given.
        return iter([{name: values.copy() for name, values in self._whole(columns).items()}])

    def layer(self, name: str) -> Layer:
        with self._lock:
            return self.inner.layer(name)

    def _whole(self, columns: Collection[str]) -> Block:
        with self._lock:
            if lacking := (self._to_read | set(columns)) - self._read.keys():
                self._read |= self.inner.whole(lacking)
            return {name: self._read[name] for name in columns}
