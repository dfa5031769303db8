"""The points of one scan that are returns, as seen from the sensor."""

from functools import cached_property

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block
from lidartools.core.scene import Scene

SCAN_COLUMNS = frozenset({"xyz", "intensity", "ring"})
#: In metres. Some drivers put a ray that met nothing close to the sensor, and not exactly on it.
BLIND = 0.5
_SAMPLED = 2048
#: Steps of the golden ratio favour no beam, in whatever order the points come.
_SAMPLE = np.sort(np.arange(_SAMPLED) * 0.6180339887 % 1)


class Returns:
    """Angles are in degrees. Arrays have an entry for each return, in the scan's order."""

    def __init__(self, scene: Scene, block: Block) -> None:
        self.block = block
        #: How many points the scan stores, returns or not.
        self.stored = len(block["xyz"])
        with np.errstate(over="ignore", invalid="ignore"):
            self._axes = np.ascontiguousarray(scene.from_sensor(block["xyz"]).T, np.float32)
            ranges = np.sqrt(np.einsum("in,in->n", self._axes, self._axes))
        #: Their positions among the stored points.
        self.rows = np.flatnonzero((ranges > BLIND) & (ranges < np.inf))
        self.range = ranges if len(self) == self.stored else ranges.take(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def elevation(self) -> Array:
        z = self._axes[2] if len(self) == self.stored else self._axes[2].take(self.rows)
        return np.arcsin(np.clip(z / self.range, -1, 1)) * np.float32(180 / np.pi)

    @cached_property
    def sample(self) -> Array:
        """The positions of a few thousand returns."""
        if len(self) <= _SAMPLED:
            return np.arange(len(self))
        return (_SAMPLE * len(self)).astype(np.int64)

    @cached_property
    def sampled(self) -> Array:
        return self.points(self.sample)

    def points(self, chosen: Array) -> Array:
        """x, y and z of some returns, as three rows."""
        return self._axes.take(self.rows[chosen], axis=1).astype(np.float64)

    def azimuth(self, chosen: Array) -> Array:
        """Anticlockwise from straight ahead, from 0 to 360."""
        x, y, _ = self.points(chosen)
        return 180 - np.degrees(np.arctan2(y, -x))


def returns_of(scene: Scene, first: Block) -> Returns:
    """From a frame's first block. One that fills it is no single sweep, and counts as empty."""
    if len(first["xyz"]) >= BLOCK_POINTS:
        first = {"xyz": first["xyz"][:0]}
    return Returns(scene, first)


def quantiles(values: Array, shares: tuple[float, ...]) -> Array:
    """Each is one of the values, which is several times as quick as NumPy's interpolation."""
    return np.sort(values)[[round(share * (len(values) - 1)) for share in shares]]


def median(values: Array) -> float:
    return float(quantiles(values, (0.5,))[0])
