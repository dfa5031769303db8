"""An object as its own scan saw it: its footprint, its patches of surface, and what hid it."""

import math

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.augment.paste.donor import Footprint
from lidartools.ops.augment.paste.rays import Scan, wrapped

#: A patch extends halfway to the next ray. Towards another patch it goes this share of the way
#: further, so that uneven beams leave no cracks. All round, that would thicken a spoke or a post.
_OVERLAP = 0.1
#: The firings on either side of an object that show whether something cuts it off.
_BESIDE = 3
#: In metres. What is this much nearer than an object stands before it.
_BEFORE = 0.3


class Outline:
    def __init__(self, scan: Scan, members: Array, level: float) -> None:
        """`members` are the object's rows, and `level` is the height of its ground."""
        self._scan, self._members, self._level = scan, members, level
        centre, footprint = _footprint(np.column_stack([scan.x[members], scan.y[members]]))
        self.reach, self.bearing = math.hypot(*centre), math.atan2(centre[1], centre[0])
        self.footprint = footprint._replace(heading=footprint.heading - self.bearing)

        self._own_aside = wrapped(scan.azimuth[members] - self.bearing)
        half_angle = float(np.abs(self._own_aside).max()) + _BESIDE * scan.step
        self._rays = rays = scan.rays_towards(self.bearing, half_angle, scan.beams)
        self._aside = wrapped(rays.azimuth - self.bearing)
        order = np.argsort(self._own_aside, kind="stable")
        #: How far each ray would go to the object, and whether something nearer stopped it.
        self._due = np.interp(self._aside, self._own_aside[order], scan.reach[members][order])
        self._is_own = rays.returned & np.isin(rays.row, members)
        self._stopped = rays.returned & ~self._is_own & (rays.reach < self._due - _BEFORE)

    def hidden(self) -> float:
        """The largest share of rays that something nearer stopped: at either side, or between."""
        aside, margin = self._aside, _BESIDE * self._scan.step
        first, last = self._own_aside.min(), self._own_aside.max()
        z = self._rays.z_at(self._due)
        passing = (z > self._level + 0.2) & (z < self._scan.z[self._members].max())
        right = passing & (aside < first) & (aside > first - margin)
        left = passing & (aside > last) & (aside < last + margin)
        between = self._is_own | passing & self._stopped & (aside >= first) & (aside <= last)
        return max(
            float(self._stopped[part].mean()) for part in (right, left, between) if part.any()
        )

    def patches(self) -> Array:
        """As `Donor.patches`."""
        scan, members = self._scan, self._members
        positions, dark_reach = self._dark()
        dark = self._rays.take(positions)
        aside = np.concatenate([self._own_aside, self._aside[positions]])
        reach = np.concatenate([scan.reach[members], dark_reach])
        z = np.concatenate([scan.z[members], dark.z_at(dark_reach)]) - self._level
        beam = np.searchsorted(scan.beams, scan.beam[np.concatenate([members, dark.row])])

        gaps = np.abs(np.diff(scan.levels(self.reach))) / self.reach
        gaps = np.concatenate([[scan.beam_gap], gaps, [scan.beam_gap]])
        right, left, above, below = _neighbours(beam, aside / scan.step)
        sideways = (0.5 + _OVERLAP * right + _OVERLAP * left) * scan.step * reach
        up = (0.5 + _OVERLAP * above) * gaps[beam] * reach
        down = (0.5 + _OVERLAP * below) * gaps[beam + 1] * reach
        x, y = reach * np.cos(aside) - self.reach, reach * np.sin(aside)
        return np.column_stack([x, y, z, sideways, up, down])

    def _dark(self) -> tuple[Array, Array]:
        """The rays that the object would stop, though it has no point for them, and where.

        Between two of its points in a beam, they returned nothing or met something before it.
        """
        scan, rays = self._scan, self._rays
        ends = rays.origins[:, :2]
        swallowed = ~rays.returned & np.isin(ends, self._members).all(axis=1)
        first, last = np.full((2, scan.beams[-1] + 1), [[np.inf], [-np.inf]])
        np.minimum.at(first, scan.beam[self._members], self._own_aside)
        np.maximum.at(last, scan.beam[self._members], self._own_aside)
        beam = scan.beam[rays.row]
        shaded = self._stopped & (self._aside > first[beam]) & (self._aside < last[beam])
        reach = np.where(swallowed, scan.reach[ends].mean(axis=1), self._due)
        positions = np.flatnonzero(swallowed | shaded)
        return positions, reach[positions]


def _neighbours(beam: Array, firing: Array) -> list[Array]:
    """Whether each patch has another to its right, to its left, above it and below it."""
    row = np.ptp(firing) + 4.0
    places = beam * np.float64(row) + firing
    taken = np.sort(places)
    return [
        taken.searchsorted(places + step - 0.6) < taken.searchsorted(places + step + 0.6)
        for step in (-1, 1, -row, row)
    ]


def _footprint(xy: Array) -> tuple[Array, Footprint]:
    """The smallest rectangle, with its centre. It has room for the side that was not seen."""
    angles = np.radians(np.arange(0, 180, 5))
    along = xy[:, :1] * np.cos(angles) + xy[:, 1:] * np.sin(angles)
    low, high = along.min(axis=0), along.max(axis=0)
    extent, crosswise = high - low, np.roll(np.arange(len(angles)), len(angles) // 2)
    area = np.where(extent >= extent[crosswise], extent * extent[crosswise], np.inf)
    lengthwise = int(area.argmin())
    sides = [lengthwise, crosswise[lengthwise]]
    (length, width), middle = extent[sides], (low[sides] + high[sides]) / 2
    unseen = max(min(length / 2, 1.8) - width, 0)
    middle[1] += math.copysign(unseen / 2, middle[1])
    centre = np.array([np.cos(angles[sides]), np.sin(angles[sides])]) @ middle
    return centre, Footprint(
        float(length / 2), float(width + unseen) / 2, float(angles[lengthwise])
    )
