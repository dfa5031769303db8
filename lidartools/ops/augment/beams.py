"""Which of the sensor's beams measured each point."""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.sensor import Sensor
from lidartools.ops.sensor.beams import MOST_BEAMS, find_beams
from lidartools.ops.sensor.returns import Returns


def need_sensor(frame: Frame, option: str) -> Sensor:
    if not frame.scene.scan:
        raise DataError(
            f"{option} needs scans, and {frame.scene.name} is a map. If its sensor is at "
            "(0, 0, 0), say so with --origin 0,0,0."
        )
    if frame.scene.sensor is None:
        raise DataError(
            f"{option} needs the beams of {frame.scene.name}, whose sensor is unknown. Name it "
            "with --sensor. `describe` says what its scans show."
        )
    return frame.scene.sensor


def elevations(sensor: Sensor) -> Array:
    """Of each beam from the top down, in degrees. Without a table, they are evenly spaced."""
    if sensor.beams:
        return np.array(sensor.beams)
    return np.linspace(sensor.fov_up, sensor.fov_down, sensor.height)


def beams_of(frame: Frame, points: Block) -> Array:
    """`BEAM` for a whole scan as it was read, from its `xyz` and, if it has one, its `ring`."""
    sensor = frame.scene.sensor
    assert sensor
    returns = Returns(frame.scene, points)
    beam = np.full(returns.stored, -1, np.int16)
    if not len(returns):
        return beam
    found = find_beams(returns)
    if found is None or len(found.numbers) > sensor.height:
        raise DataError(f"the points of {frame.key} do not show which beam measured each")
    rows = np.zeros(MOST_BEAMS, np.int16)
    rows[found.numbers] = np.argsort(np.argsort(-found.elevations))
    beam[returns.rows] = rows[found.number]
    return beam
