"""`--sensor auto`: giving scenes the sensor that their source's first frames show."""

from collections.abc import Iterator
from dataclasses import replace

from lidartools.core.errors import DataError, UsageError, log
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.sensor import Sensor
from lidartools.core.source import Source
from lidartools.ops.sensor import layout
from lidartools.ops.sensor.returns import SCAN_COLUMNS, returns_of
from lidartools.ops.sensor.shape import Layout
from lidartools.ops.withheld import hiding_withheld
from lidartools.sources.spooling import with_random_access


def with_measured_sensors(source: Source, stated: bool) -> Source:
    """If the user `stated` it, for every scene or not at all. Otherwise for scans without one."""
    parts = _Measuring(stated).parts(source)
    return Source.in_parts(parts) if source.streamed else next(parts)


class _Measuring:
    def __init__(self, stated: bool) -> None:
        self._stated = stated
        #: By the name of the source: what its first frames showed, and then its sensor.
        self._layouts: dict[str, list[Layout | None]] = {}
        self._sensors: dict[str, Sensor | None] = {}

    def parts(self, source: Source) -> Iterator[Source]:
        """Parts of a pipe wait here until their source has shown enough frames."""
        waiting: list[Source] = []
        latest = ""
        for part in source.parts():
            waiting.append(self._looked_at(part))
            latest = part.frames[-1].scene.source.name if part.frames else latest
            if not 0 < len(self._layouts.get(latest, ())) < layout.FIRST_FRAMES:
                yield from (held.with_scenes(self._with_sensor) for held in waiting)
                waiting = []
        yield from (held.with_scenes(self._with_sensor) for held in waiting)

    def _wants(self, scene: Scene) -> bool:
        return self._stated or bool(scene.scan and scene.units and not scene.sensor)

    def _looked_at(self, part: Source) -> Source:
        """The same part, whose frames can still be opened."""
        if not any(map(self._wants, part.scenes.values())):
            return part
        if part.header.shard:
            # Each shard would measure other frames, and so find a slightly different sensor.
            if self._stated:
                raise UsageError("the input is a shard. Give --sensor auto where --shard is given.")
            return part
        if part.streamed and len({scene.source.name for scene in part.scenes.values()}) > 1:
            part = replace(part, frames=with_random_access(part.alone()).frames)
        return replace(part, frames=[self._measured(frame, part.streamed) for frame in part.frames])

    def _measured(self, frame: Frame, streamed: bool) -> Frame:
        if not self._wants(frame.scene):
            return frame
        found = self._layouts.setdefault(frame.scene.source.name, [])
        if len(found) == layout.FIRST_FRAMES:
            return frame
        found.append(None)
        if frame.fault or "xyz" not in frame.columns:
            return frame
        try:
            content = frame.open()
            content.hold()
            blocks = hiding_withheld(frame, content).blocks(frame.columns & SCAN_COLUMNS)
            found[-1] = layout.layout_of(returns_of(frame.scene, next(blocks)))
        except (DataError, OSError):
            # A file that cannot be read gives its error to the commands that select it.
            if streamed or frame.scene.viewpoint is None:
                raise
            return frame
        return replace(frame, open=lambda: content) if streamed else frame

    def _with_sensor(self, scene: Scene) -> Scene:
        name = scene.source.name
        if not self._wants(scene) or name not in self._layouts:
            return scene
        if name not in self._sensors:
            self._sensors[name] = self._sensor(name)
        return replace(scene, sensor=self._sensors[name])

    def _sensor(self, name: str) -> Sensor | None:
        common = layout.common_layout([found for found in self._layouts[name] if found])
        why = layout.why_no_sensor(common)
        if why and self._stated:
            raise DataError(
                f"--sensor auto cannot measure {name}: {why}. Give --sensor a preset, or a YAML "
                "file with height, width, fov_up and fov_down."
            )
        if why:
            return None
        sensor = layout.as_sensor(common)
        log.info(
            "measured the sensor of %s: %d beams from %g to %g degrees, and %d columns",
            *(name, sensor.height, sensor.fov_down, sensor.fov_up, sensor.width),
        )
        return sensor
