"""Choosing frames: by split, scene, position, list and shard."""

from collections import Counter
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

import xxhash

from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene, usual_split
from lidartools.core.source import Shard, Source
from lidartools.formats.dataset import read_text
from lidartools.sources import identity
from lidartools.sources.request import Request
from lidartools.sources.spooling import with_random_access


def select(source: Source, request: Request) -> Source:
    if not (request.split or request.scenes or request.frames or request.frames_from):
        return source
    selection = _Selection(request)
    source = source.each(selection.apply).finally_checking(selection.check)
    # Commands set themselves up from the first part, so it must not be an empty one.
    while not source.frames and source.later and (part := next(source.later, None)):
        inputs = tuple(dict.fromkeys(source.header.inputs + part.header.inputs))
        source = replace(part, later=source.later).with_header(inputs=inputs)
    return source


def counts_from_end(request: Request) -> bool:
    """Whether --frames needs to know how many frames each scene has."""
    chosen = request.frames
    return bool(chosen and min(chosen.start or 0, chosen.stop or 0, chosen.step or 0) < 0)


def asked_for(request: Request) -> bool:
    """Whether the selection names scenes, so that each one chosen is meant."""
    return bool(request.split or request.scenes or request.frames_from)


class _Selection:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._splits = set(map(usual_split, request.split))
        self._listed = _read_list(Path(request.frames_from)) if request.frames_from else None
        self._passed: Counter[str] = Counter()
        self._found_lines: set[str] = set()
        self._found_patterns: set[str] = set()
        self._found_splits: set[str] = set()
        self._count = 0

    def apply(self, source: Source) -> Source:
        by_scene: dict[str, list[Frame]] = {}
        for frame in source.frames:
            by_scene.setdefault(frame.scene.name, []).append(frame)
        kept = {id(frame) for frames in by_scene.values() for frame in self._of_scene(frames)}
        frames = _with_common_split([frame for frame in source.frames if id(frame) in kept])
        self._count += len(frames)
        # What is left of a shard is not a shard of any list.
        return replace(source, header=replace(source.header, shard=None), frames=frames)

    def _of_scene(self, frames: list[Frame]) -> list[Frame]:
        scene, request = frames[0].scene, self._request
        before = self._passed[scene.name]
        self._passed[scene.name] += len(frames)
        self._found_splits.update(filter(None, (frame.split or scene.split for frame in frames)))
        if self._listed is not None:
            self._found_lines.update(self._listed.keys() & {scene.name, *(f.key for f in frames)})
        if request.scenes and not self._is_named(scene):
            return []
        if request.frames:
            positions = range(before + len(frames))[request.frames]
            frames = [frames[position - before] for position in positions if position >= before]
        if self._splits:
            frames = [f for f in frames if usual_split(f.split or scene.split) in self._splits]
        if self._listed is not None and scene.name not in self._listed:
            frames = [frame for frame in frames if frame.key in self._listed]
        return frames

    def _is_named(self, scene: Scene) -> bool:
        names = {scene.name, scene.name.removeprefix(f"{scene.source.name}/")}
        matching = {
            pattern
            for pattern in self._request.scenes
            if pattern in names or any(fnmatchcase(name, pattern) for name in names)
        }
        self._found_patterns |= matching
        return bool(matching)

    def check(self) -> None:
        request = self._request
        if lost := [name for name in request.scenes if name not in self._found_patterns]:
            raise DataError(
                f"there is no scene {listed(lost)}. The scenes: {listed(self._passed, 24)}"
            )
        if lost := [
            name
            for name in request.split
            if usual_split(name) not in map(usual_split, self._found_splits)
        ]:
            known = listed(sorted(self._found_splits)) or "none; choose with --scenes"
            raise DataError(f"no frames are in split {listed(lost)}. The splits here: {known}")
        if lost := [line for line in self._listed or () if line not in self._found_lines]:
            raise DataError(
                f"{request.frames_from} lists {listed(lost, 4)}, which the source lacks. "
                f"A line is scene/frame, and the scenes are {listed(self._passed, 4)}."
            )
        if not self._count:
            raise DataError("the selection holds no frames. --frames counts positions, from 0.")


def _read_list(path: Path) -> dict[str, None]:
    text = read_text(path)
    lines = (line.strip() for line in text.splitlines())
    keys = dict.fromkeys(line for line in lines if line and not line.startswith("#"))
    if not keys:
        raise DataError(f"{path} lists no frames")
    return keys


def _with_common_split(frames: list[Frame]) -> list[Frame]:
    """A scene that lists divide takes a split once its chosen frames all share one."""
    if not any(frame.split for frame in frames):
        return frames
    result: list[Frame] = []
    for _, run in groupby(frames, lambda frame: frame.scene.name):
        members = list(run)
        splits = {frame.split for frame in members}
        scene = replace(members[0].scene, split=splits.pop() if len(splits) == 1 else None)
        result += (replace(frame, scene=scene) for frame in members)
    return result


def take_shard(source: Source, request: Request) -> Source:
    """The part of the frames that --shard asks for, if it is given."""
    if request.shard is None:
        return source
    index, count = request.shard
    if source.header.shard:
        raise UsageError("the input is already a shard. Give --shard to the first command alone.")
    source = with_random_access(source)
    digest = xxhash.xxh3_64()
    for frame in source.frames:
        digest.update(frame.key.encode(errors="surrogateescape") + b"\0")
    start, stop = (end * len(source.frames) // count for end in (index, index + 1))
    sensors = [asdict(sensor) if sensor else None for sensor in source.sensors]
    shard = Shard(index, count, start, stop, digest.hexdigest(), sensors)
    digests = {} if request.one_run else identity.digest_frames(source)
    header = replace(source.header, shard=shard, digests=digests)
    return replace(source, header=header, frames=source.frames[start:stop])
