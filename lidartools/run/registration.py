"""Giving frames their poses as they pass, a few at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from lidartools.core.content import Array, Content, InMemory
from lidartools.core.errors import DataError, listed, log, plural
from lidartools.core.frame import Frame, Place
from lidartools.core.scene import Scene
from lidartools.core.source import Header, Source
from lidartools.ops.odometry import Odometry, Settings
from lidartools.ops.operation import need_points, without_layers
from lidartools.ops.sweeps import time_column
from lidartools.run.progress import Progress
from lidartools.sources.spooling import with_random_access

#: A part is handed on once its frames hold this much.
PART_BYTES = 2**25
_PART_FRAMES = 64


def with_poses(source: Source, settings: Settings, replacing: bool, threads: int) -> Source:
    registration = _Registration(settings, replacing, threads)
    source = source.noting(f"register {settings} {replacing}")
    source = with_random_access(source) if source.header.shard else source
    if not source.streamed:
        for frame in source.frames:
            registration.needs_pose(frame)
        if not any(registration.estimated.values()):
            return source.finally_checking(registration.report)
    posed = Source.in_parts(registration.parts(source))
    if settings.deskew_points:
        posed = posed.each(lambda part: part.with_scenes(_marked_deskewed))
    if source.header.shard:
        # A shard is one list of frames.
        return with_random_access(posed).with_header(
            shard=source.header.shard, digests=source.header.digests
        )
    return posed


def _marked_deskewed(scene: Scene) -> Scene:
    """Its points keep their times, which must not be applied a second time."""
    return replace(scene, extras=scene.extras | {"deskewed": True})


class _Registration:
    def __init__(self, settings: Settings, replacing: bool, threads: int) -> None:
        self._settings, self._replacing, self._threads = settings, replacing, threads
        #: For each scene met, whether it gets new poses.
        self.estimated: dict[str, bool] = {}
        self._odometry: Odometry | None = None
        self._paths: dict[str, list[Array]] = {}
        self._deskewed = False

    def needs_pose(self, frame: Frame) -> bool:
        scene = frame.scene
        needed = self._replacing or frame.place().pose is None
        if self.estimated.setdefault(scene.name, needed) != needed:
            raise DataError(
                f"{frame.key} has {'no' if needed else 'a'} pose, unlike the frames before it, and "
                "new poses would not fit the old. Choose those that have poses with --frames, or "
                "give --replace to estimate them all."
            )
        if not needed and self._settings.deskew_points:
            raise DataError(f"{scene.name} has poses. --deskew-points needs new ones: --replace.")
        if needed and not (scene.scan and scene.units):
            raise DataError(
                f"{scene.name} is a map, and only scans can be registered. If its points are as "
                "a sensor at (0, 0, 0) saw them, give --origin 0,0,0."
            )
        return needed

    def parts(self, source: Source) -> Iterator[Source]:
        for part in source.parts():
            # Residual images rest on the old poses, and every layer on the old points.
            if self._replacing or self._settings.deskew_points:
                part = without_layers(part)
            header = replace(part.header, continues=True)
            if not part.frames:
                yield Source(header, [])
            with Progress(len(part.frames), shown=not part.streamed) as progress:
                for needed, frames in groupby(part.frames, self.needs_pose):
                    if needed:
                        yield from self._registered(list(frames), header, progress)
                    else:
                        yield Source(header, list(frames))
        self.report()

    def _registered(
        self, frames: list[Frame], header: Header, progress: Progress
    ) -> Iterator[Source]:
        # Writers keep their lists of frames, so the points lie here, until the part has been read.
        held: dict[str, Content] = {}
        ready, size = [], 0
        for frame in frames:
            pose, content = self._register(frame, header)
            held[frame.key] = content
            place = partial(Place, pose, frame.place().time)
            ready.append(replace(frame, open=partial(held.pop, frame.key), place=place))
            for group in (content.points, *content.layers.values()):
                size += sum(values.nbytes for values in group.values())
            progress.advance()
            if size >= PART_BYTES or len(ready) >= _PART_FRAMES or frame is frames[-1]:
                yield Source(header, ready)
                held.clear()
                ready, size = [], 0

    def _register(self, frame: Frame, header: Header) -> tuple[Array, InMemory]:
        need_points(frame)
        odometry, times = self._odometry_of(frame), self._times_of(frame, header)
        content = frame.open()
        points = content.whole(frame.columns)
        layers = {name: content.layer(name) for name in header.layers}
        pose, xyz = odometry.add(frame, points, times)
        self._paths[frame.scene.name].append(frame.scene.in_metres(pose[:3, 3]))
        self._deskewed |= odometry.deskewed
        return pose, InMemory({**points, "xyz": xyz}, layers)

    def _odometry_of(self, frame: Frame) -> Odometry:
        scene = frame.scene.name
        if scene not in self._paths:
            self._paths[scene], self._odometry = [], Odometry(self._settings, self._threads)
        elif scene != next(reversed(self._paths)):
            raise DataError(
                f"{frame.key} does not come with the rest of its scene. Register each scene "
                "apart, with --scenes."
            )
        assert self._odometry
        return self._odometry

    def _times_of(self, frame: Frame, header: Header) -> str | None:
        stated, moving = self._settings.time_field, self._settings.deskew_points
        if frame.scene.extras.get("deskewed"):
            if moving or stated not in (None, "none"):
                raise DataError(
                    f"{frame.key} is already deskewed. Drop --deskew-points and --time-field."
                )
            return None
        column = time_column(frame, header, stated)
        if moving and not column:
            raise DataError(
                f"{frame.key} has no times for --deskew-points. Name their field with --time-field."
            )
        return column

    def report(self) -> None:
        if kept := [scene for scene, estimated in self.estimated.items() if not estimated]:
            log.info("kept the poses of %s; --replace estimates them anew", listed(kept))
        if not self._paths:
            return
        steps = (np.diff(path, axis=0) for path in self._paths.values())
        metres = sum(np.linalg.norm(step, axis=1).sum() for step in steps)
        log.info(
            "registered %s over %s m, %s deskewing",
            plural(sum(map(len, self._paths.values())), "frame"),
            f"{metres:,.1f}",
            "with" if self._deskewed else "without",
        )
        if all(len(path) == 1 for path in self._paths.values()):
            log.warning("each scene has one frame, whose pose is the identity. See --drive.")
