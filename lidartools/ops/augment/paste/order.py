"""Where a ray that met nothing would have been stored, had it returned."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.augment.paste.rays import TURN, Rays, Scan
from lidartools.ops.sensor.returns import median

#: In radians. A seam this near to straight ahead is there exactly, as unfolding assumes.
_AHEAD = 0.02


class Places(NamedTuple):
    #: Among the stored points. A fraction lies between two of them, and NaN has no room.
    place: Array
    #: Each ray was fired this share of the way from one stored point to another.
    start: Array
    end: Array
    share: Array


class StoredOrder:
    """Scans are stored beam by beam or firing by firing, and turn either way."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        apart = (scan.sample - scan.before[scan.sample])[scan.turned[scan.sample] > scan.step / 2]
        #: From a return to its beam's next one anticlockwise, in rows.
        self._stride = (int(median(apart)) if len(apart) else 0) or 1
        right, left, missing = scan.gaps.T
        has_room = np.abs((left - right) / self._stride / (missing + 1) - 1) < 0.2
        has_blanks = len(scan.order) < len(scan.beam)
        #: Whether every ray has a row, even if it met nothing.
        self.organised = bool(has_blanks and has_room.sum() > len(has_room) / 2)

    def places(self, rays: Rays) -> Places:
        right, left, number, missing = rays.origins.T.astype(np.int64)
        share = number / (missing + 1)
        across = ~rays.returned & (self._crosses_seam(left - right) | (left == right))
        # Across the seam, a ray goes with the return on its own side.
        beyond = np.zeros(len(across), bool)
        if across.any():
            to_seam = (self._seam() - self._scan.azimuth[right]) % TURN
            beyond = across & (share * self._scan.turned[left] >= to_seam)
        start = np.where(beyond, left, right)
        steps = np.where(beyond, number - missing - 1, number)
        place = start + steps * self._stride
        if self.organised:
            slot = np.clip(place, 0, len(self._scan.beam) - 1)
            is_free = rays.returned | (slot == place) & (self._scan.beam[slot] < 0)
            return Places(np.where(is_free, slot, np.nan), slot, slot, share)
        if abs(self._stride) <= 2:
            # The next rows are another beam's, so the rays all fit in before them.
            place = start + steps * np.sign(self._stride) / (2 * missing + 2)
        place = np.where(across, place, right + share * (left - right))
        return Places(place, start, np.where(across, start, left), share)

    def _seam(self) -> float:
        """The azimuth at which the beams start and end."""
        scan = self._scan
        across = scan.order[self._crosses_seam(scan.order - scan.before[scan.order])]
        if not len(across):
            return 0.0
        narrowest = across[scan.turned[across].argmin()]
        seam = float(scan.azimuth[narrowest] - scan.turned[narrowest] / 2)
        return seam if abs(seam) > _AHEAD else 0.0

    def _crosses_seam(self, apart: Array) -> Array:
        """Jitter also puts neighbours the wrong way round, but only by a few firings."""
        return apart * np.sign(self._stride) < -20 * abs(self._stride)
