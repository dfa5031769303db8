"""Which of the sensor's beams measured each point."""

import math

import numpy as np

from lidartools.core.augmented import AUGMENTED
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.sensor import Sensor
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records
from lidartools.ops.sensor.beams import MOST_BEAMS, Beams, find_beams
from lidartools.ops.sensor.returns import BLIND, Returns

#: About this many points show how a numbering of beams runs.
_SAMPLED = 1000


def need_scan(frame: Frame, option: str) -> None:
    if not frame.scene.scan:
        raise DataError(
            f"{option} needs scans, and {frame.scene.name} is a map. If its sensor is at "
            "(0, 0, 0), say so with --origin 0,0,0."
        )


def need_sensor(frame: Frame, option: str) -> Sensor:
    need_scan(frame, option)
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
    xyz = records(frame.scene.from_sensor(points["xyz"]))
    if "ring" in points:
        beam = _by_ring(points["ring"], xyz, sensor.height)
    elif AUGMENTED not in frame.scene.extras:
        beam = _by_turns(xyz, sensor.height)
    else:
        # The beams of a scan that was turned no longer start straight ahead.
        beam = None
    return _measured(frame, points, sensor) if beam is None else beam


def counts_from_lowest(ring: Array, beam: Array) -> bool:
    """Whether a scan's own rings are numbered from the bottom beam, as Velodyne's drivers do."""
    rows = _some_rows(len(beam))
    rows = rows[beam[rows] >= 0]
    if not len(rows):
        return False
    return bool(ring[rows[beam[rows].argmin()]] > ring[rows[beam[rows].argmax()]])


def _some_rows(count: int) -> Array:
    # An odd step meets every beam of a scan that is stored column by column.
    step = max(count // _SAMPLED, 1) | 1
    return np.arange(0, count, step + 2 if step % 5 == 0 else step)


def _rises(number: Array, xyz: Array, returned: Array) -> Array:
    """For each number of some returns but the last, whether the next looks higher."""
    rows = _some_rows(len(xyz))
    rows = rows[returned[rows]]
    x, y, z = xyz.take(rows, axis=0)[:, :3].T
    sines = z / np.sqrt(x * x + y * y + z * z)
    counts = np.bincount(number[rows])
    return np.diff(np.bincount(number[rows], sines)[counts > 0] / counts[counts > 0]) > 0


def _by_ring(ring: Array, xyz: Array, height: int) -> Array | None:
    """If the rings are the sensor's beams, in order from either end."""
    if ring.min(initial=0) < 0 or not height / 2 < ring.max(initial=0) + 1 <= height:
        return None
    returned = np.empty(len(xyz), bool)
    kernels.find_returns(xyz, BLIND, returned)
    rises = _rises(ring, xyz, returned)
    if not len(rises) or 0.2 < rises.mean() < 0.8:
        return None
    from_top = np.int16(height - 1) - ring if rises.mean() > 0.5 else ring
    return np.where(returned, from_top, np.int16(-1))


def _by_turns(xyz: Array, height: int) -> Array | None:
    """If the scan turns once for each of the sensor's beams, from the top down, as KITTI's do."""
    turn = np.empty(len(xyz), np.int16)
    if not len(xyz) or kernels.number_turns(xyz, BLIND, turn) != height or min(turn[[0, -1]]) < 0:
        return None
    first, last = (math.atan2(z, math.hypot(x, y)) for x, y, z in xyz[[0, -1], :3].tolist())
    return turn if first > last else None


def _measured(frame: Frame, points: Block, sensor: Sensor) -> Array:
    """By any evidence that `describe` knows, which takes several times as long."""
    returns = Returns(frame.scene, points)
    beam = np.full(returns.stored, -1, np.int16)
    if not len(returns):
        return beam
    found = find_beams(returns)
    if found is None:
        raise DataError(
            f"the points of {frame.key} do not show which beam measured each: they have no ring "
            "column, and may have been shuffled, thinned or moved. Augment the scans as they were "
            "recorded, with all the options in one command."
        )
    rows = np.zeros(MOST_BEAMS, np.int16)
    rows[found.numbers] = _rows_of(found, sensor, frame)
    beam[returns.rows] = rows[found.number]
    return beam


def _rows_of(found: Beams, sensor: Sensor, frame: Frame) -> Array:
    """Which of the sensor's beams each found one is. Those that met only sky were not found."""
    count = len(found.numbers)
    if count > sensor.height:
        raise DataError(
            f"{frame.key} shows {count} beams, and its sensor ({sensor.name}) has "
            f"{sensor.height}. Give --sensor a preset or a YAML file that has all its beams."
        )
    from_top = np.argsort(-found.elevations)
    nearest = np.abs(found.elevations[from_top, None] - elevations(sensor)).argmin(axis=1)
    # Each has a row of its own, and leaves room for those below it.
    skipped = np.maximum.accumulate((nearest - np.arange(count)).clip(0, sensor.height - count))
    rows = np.empty(count, np.int16)
    rows[from_top] = np.arange(count) + skipped
    return rows
