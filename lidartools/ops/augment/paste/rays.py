"""The rays of one scan, as its returns show them: those that met something, and those that did not.

A ray leaves the sensor's axis at the height of its beam, which on some sensors is 20 cm above the
origin. Its `reach` is a distance in plan, and its `slope` the rise for each metre of that.
"""

import math
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.scene import Scene
from lidartools.kernels import pasting_rays
from lidartools.ops.augment.step import BEAM
from lidartools.ops.sensor.returns import median

TURN = 2 * math.pi
#: In radians. Returns of one beam that are closer than this are echoes of one ray.
SAME_RAY = 1e-4
#: A scan with fewer returns shows too little of its sensor.
FEWEST_RETURNS = 100


class Rays(NamedTuple):
    #: For each ray: the rows of its beam's returns to the right and to the left, which of the rays
    #: between those it is, from 1, and how many there are. A return has its own row, and zeros.
    origins: Array
    #: Its azimuth, its height at the axis, its slope, and how far it is known to be free.
    lines: Array

    @property
    def row(self) -> Array:
        """Its own return, or else one of the same beam."""
        return self.origins[:, 0]

    @property
    def returned(self) -> Array:
        return self.origins[:, 2] == 0

    @property
    def azimuth(self) -> Array:
        return self.lines[:, 0]

    @property
    def reach(self) -> Array:
        return self.lines[:, 3]

    def z_at(self, reach: Array) -> Array:
        return self.lines[:, 1] + self.lines[:, 2] * reach

    def take(self, positions: Array) -> "Rays":
        return Rays(self.origins.take(positions, axis=0), self.lines.take(positions, axis=0))


class Scan:
    """Its arrays of points are in the stored order, and in metres from the sensor."""

    def __init__(self, scene: Scene, points: Block) -> None:
        """`points` has `BEAM`, and at least `FEWEST_RETURNS` returns."""
        self.beam = points[BEAM]
        with np.errstate(over="ignore", invalid="ignore"):
            xyz = scene.from_sensor(points["xyz"])
            self.x, self.y, self.z = (np.array(axis, np.float32) for axis in xyz.T)
            self.azimuth = np.arctan2(self.y, self.x)
            self.reach = np.sqrt(self.x * self.x + self.y * self.y + np.float32(1e-12))
        self.order, self.starts = pasting_rays.sort_by_column(self.azimuth, self.beam)
        beams = int(self.beam.max()) + 1
        #: For each return, the one before it in its beam, and the angle between them.
        self.before, self.turned = pasting_rays.earlier_returns(
            self.order, self.azimuth, self.beam, beams
        )
        #: The rows of a few thousand returns.
        self.sample = self.order[:: len(self.order) // 4096 | 1]
        turned = self.turned[self.sample]
        self.has_echoes = bool(np.mean(turned < SAME_RAY) > 0.01)
        #: The angle between two firings of a beam.
        self.step = _usual_step(turned[turned >= SAME_RAY])
        self._fit_beams(beams)

        left = np.flatnonzero(self.turned > 1.5 * self.step)
        right, width = self.before[left], self.turned[left]
        #: For each gap in a beam: the returns on either side, and the rays that met nothing there.
        self.gaps = np.column_stack([right, left, np.rint(width / self.step) - 1]).astype(np.int32)
        self._gap_angles = np.column_stack([self.azimuth[right], width])

    def levels(self, reach: float) -> Array:
        """The height of each of `beams` at some distance."""
        return self._heights[self.beams] + self._slopes * reach

    def rays_towards(self, bearing: float, half_angle: float, beams: Array) -> Rays:
        wanted = np.zeros(len(self._heights), bool)
        wanted[beams] = True
        tables = pasting_rays.rays_towards(
            self.order, self.starts, self.azimuth, self.z, self.reach, self.beam, self._heights,
            self.gaps, self._gap_angles, wanted, bearing, min(half_angle, TURN / 4),
        )  # fmt: skip
        return Rays(*tables)

    def _fit_beams(self, beams: int) -> None:
        """Where a beam steps from a near surface to a far one, the two returns draw its line.

        Neighbours share the sensor's tilt and motion, which would mislead a fit to a whole turn.
        """
        counts, nearness, rises, products, squares = pasting_rays.sum_beams(
            self.z, self.reach, self.beam, self.before, self.turned, 5 * self.step, beams
        )
        # A beam with few edges takes the height that all share, and a scan with few takes none.
        doubt = 0.002
        shared = products.sum() / (squares.sum() + doubt)
        heights = np.clip((products + doubt * shared) / (squares + doubt), -0.5, 0.5)
        self._heights = heights.astype(np.float32)
        #: The beams that have returns, from the top down.
        self.beams = np.flatnonzero(counts)
        self._slopes = (rises - heights * nearness)[self.beams] / counts[self.beams]
        #: The usual difference in slope between two of them.
        gaps = np.abs(np.diff(self._slopes))
        self.beam_gap = max(median(gaps), SAME_RAY) if len(gaps) else self.step


def wrapped(angle: Array) -> Array:
    """From -pi to pi."""
    return angle - TURN * np.rint(angle / TURN)


def _usual_step(turned: Array) -> float:
    if not len(turned):
        return TURN
    return float(turned[np.abs(turned / median(turned) - 1) < 0.25].mean())
