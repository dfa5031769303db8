"""--beams: a scan as a sensor of fewer beams would have recorded it."""

from dataclasses import replace

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.sensor import MEASURED, Sensor
from lidartools.kernels import augment as kernels
from lidartools.ops.augment.beams import need_sensor
from lidartools.ops.augment.points import keep
from lidartools.ops.augment.step import BEAM, Draw, Step


def evenly(count: int, height: int) -> Array:
    """A flag for each of `height` beams, which is set for `count` of them, from the top one on."""
    kept = np.zeros(height, bool)
    kept[np.arange(count) * height // count] = True
    return kept


def on_beams(points: Block, numbers: Array, halved: bool = False) -> Block:
    """The returns of the beams that have one of `numbers` and not -1, with that as their beam.

    If `halved`, only every second return of each is kept.
    """
    beam = np.empty_like(points[BEAM])
    kernels.renumber_beams(points[BEAM], numbers.astype(np.int16), halved, beam)
    return keep(points | {BEAM: beam}, beam >= 0)


class FewerBeams(Step):
    needs = frozenset({"xyz", BEAM})
    random = False

    def __init__(self, count: int) -> None:
        self.words, self._count = f"--beams {count}", count

    def check(self, frame: Frame) -> None:
        sensor = need_sensor(frame, "--beams")
        if sensor.height < self._count:
            raise DataError(
                f"--beams takes beams away, and the sensor of {frame.scene.name} "
                f"({sensor.name}) has only {sensor.height}"
            )

    def apply(self, draw: Draw, points: Block) -> Block:
        assert draw.frame.scene.sensor
        kept = evenly(self._count, draw.frame.scene.sensor.height)
        return on_beams(points, np.where(kept, np.cumsum(kept) - 1, -1))

    def sensor(self, sensor: Sensor) -> Sensor:
        """Its view is raised a little, to keep each beam in the middle of a row that is taller."""
        if sensor.height == self._count:
            return sensor
        kept = evenly(self._count, sensor.height)
        span = sensor.fov_up - sensor.fov_down
        raised = min((span / self._count - span / sensor.height) / 2, 90 - sensor.fov_up)
        return replace(
            sensor,
            # That name says how images are to be drawn.
            name=MEASURED if sensor.name == MEASURED else f"{sensor.name} with {self._count} beams",
            height=self._count,
            fov_up=round(sensor.fov_up + raised, 3),
            fov_down=round(sensor.fov_down + raised, 3),
            beams=tuple(beam for row, beam in enumerate(sensor.beams) if kept[row]),
        )
