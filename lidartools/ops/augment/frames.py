"""Frames that run their steps when they are read."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np

from lidartools.core.augmented import AUGMENTED, RECORDED, with_outdated_predictions
from lidartools.core.content import BLOCK_POINTS, Array, Block, Layer, Wrapped, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame, Place
from lidartools.core.scene import Scene
from lidartools.core.sensor import Sensor
from lidartools.core.source import Header, Source
from lidartools.ops.augment.beams import counts_from_lowest
from lidartools.ops.augment.normals import normal_columns
from lidartools.ops.augment.reading import centre_of, hashes_of, read_scan
from lidartools.ops.augment.step import BEAM, Draw, Step
from lidartools.ops.operation import need_points, without_layers


@dataclass(frozen=True)
class Augment:
    steps: list[Step]
    seed: int
    copies: int
    #: Asked whenever a frame is opened, so that listed frames follow `set_epoch`.
    epoch: Callable[[], int]

    @cached_property
    def words(self) -> str:
        words = [step.words for step in self.steps]
        if self.copies > 1:
            words.append(f"--copies {self.copies}")
        if any(step.random for step in self.steps):
            words.append(f"--seed {self.seed}")
            if epoch := self.epoch():
                words.append(f"(epoch {epoch})")
        return " ".join(words)

    @cached_property
    def needs(self) -> frozenset[str]:
        return frozenset({"xyz"}).union(*(step.needs for step in self.steps))

    def apply(self, source: Source) -> Source:
        """With copies, the source's frames must open more than once."""
        return source.each(self._of_part).noting(f"augment {self.words}")

    def sensor(self, sensor: Sensor | None) -> Sensor | None:
        for step in self.steps:
            sensor = sensor and step.sensor(sensor)
        return sensor

    def _of_part(self, part: Source) -> Source:
        header, part = part.header, without_layers(part)
        scenes = {name: self._scene(scene) for name, scene in part.scenes.items()}
        if any(step.is_fault for step in self.steps):
            for name in {f.scene.name for f in part.frames if "prediction" in f.columns}:
                scenes[name] = with_outdated_predictions(scenes[name])
        frames: list[Frame] = []
        for frame in part.frames:
            need_points(frame)
            for step in self.steps:
                step.check(frame)
            frames += self._copies(frame, scenes[frame.scene.name], header)
        shard = header.shard
        if shard:
            sensors = map(self.sensor, part.sensors)
            shard = replace(shard, sensors=[asdict(s) if s else None for s in sensors])
        layers = {**part.header.layers, RECORDED: {}}
        return replace(part, frames=frames).with_header(layers=layers, shard=shard)

    def _scene(self, scene: Scene) -> Scene:
        extras = scene.extras | {AUGMENTED: [*scene.extras.get(AUGMENTED, ()), self.words]}
        # A scan's CRS is that of its poses.
        crs = None if self._drops_poses(scene) else scene.crs
        return replace(scene, sensor=self.sensor(scene.sensor), crs=crs, extras=extras)

    def _drops_poses(self, scene: Scene) -> bool:
        return scene.scan and not all(step.keeps_pose for step in self.steps)

    def _copies(self, frame: Frame, scene: Scene, header: Header) -> Iterator[Frame]:
        columns = frame.columns.difference(*(step.spoils for step in self.steps))
        if BEAM in self.needs:
            columns |= {"ring"}
        for copy in range(self.copies):
            draw = partial(self._draw, frame, header, copy)
            made = replace(
                frame,
                scene=scene,
                columns=columns,
                open=partial(_Augmented, self, draw),
                place=partial(self._place, draw),
            )
            # A token names one frame of a benchmark, and files are named after it.
            yield (
                made
                if self.copies == 1
                else replace(made, name=f"{frame.name}-{copy + 1}", token="")
            )

    def _draw(self, frame: Frame, header: Header, copy: int) -> Draw:
        centre = frame.scene.origin or (0.0, 0.0, 0.0)
        return Draw(frame, header, self.seed, copy, self.epoch(), centre=centre)

    def _place(self, make_draw: Callable[[], Draw]) -> Place:
        """A scan's pose puts its points back where they were. A map turns where it lies."""
        draw = make_draw()
        pose, time = draw.frame.place()
        if self._drops_poses(draw.frame.scene):
            return Place(None, time)
        if pose is not None and draw.frame.scene.scan:
            for step in self.steps:
                pose = step.pose(draw, pose)
        return Place(pose, time)


class _Augmented(Wrapped):
    def __init__(self, op: Augment, make_draw: Callable[[], Draw]) -> None:
        self._op, self._draw = op, make_draw()
        self._frame = self._draw.frame
        super().__init__(self._frame.open())
        # The centre and the hashes each take a pass of their own.
        self.inner.hold()

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces(columns))

    def layer(self, name: str) -> Layer:
        if name != RECORDED:
            return self.inner.layer(name)
        own = hashes_of(self._frame, self.inner, self._draw.header)
        lent = [np.array(step.lenders(self._draw), np.uint64) for step in self._op.steps]
        return {"hash": np.unique(np.concatenate([own, *lent]))}

    @cached_property
    def _centred(self) -> Draw:
        if not any(step.turns for step in self._op.steps):
            return self._draw
        return replace(self._draw, centre=centre_of(self._frame, self.inner))

    def _pieces(self, columns: Collection[str]) -> Iterator[Block]:
        draw, wanted = self._centred, self._to_read(columns)
        if any(step.whole for step in self._op.steps):
            blocks = iter([read_scan(self._frame, self.inner, wanted)])
        else:
            blocks = self.inner.blocks(wanted & self._frame.columns)
        for number, recorded in enumerate(blocks):
            points = recorded
            for step in self._op.steps:
                points = step.apply(replace(draw, block=number) if number else draw, points)
            if length(points) > BLOCK_POINTS and not self.long:
                raise DataError(
                    f"{self._frame.key} grew past {BLOCK_POINTS:,} points, the most that an "
                    "augmented scan can have. Thin the scans first, as with `augment --dropout`."
                )
            if BEAM in points and "ring" in columns:
                points = points | {"ring": self._rings(recorded, points)}
            yield {name: points[name] for name in columns}

    def _to_read(self, columns: Collection[str]) -> set[str]:
        """One number of a normal cannot turn without the other two."""
        wanted = {*columns, *self._op.needs}
        normals = normal_columns(self._frame.columns)
        return wanted.union(*(names for names in normals if not wanted.isdisjoint(names)))

    def _rings(self, recorded: Block, points: Block) -> Array:
        """They count from the same end as the frame's own. A point of no beam keeps its ring."""
        beam, sensor = points[BEAM], self._op.sensor(self._frame.scene.sensor)
        assert sensor
        if "ring" not in recorded:
            return np.maximum(beam, np.int16(0))
        upwards = counts_from_lowest(recorded["ring"], recorded[BEAM])
        rings = np.int16(sensor.height - 1) - beam if upwards else beam
        return np.where(beam < 0, points["ring"], rings)
