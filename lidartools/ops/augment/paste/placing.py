"""Finding a place for an object in a scan, and recording it there with the scan's own rays."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, length
from lidartools.kernels import pasting
from lidartools.ops.augment.paste.donor import Donor
from lidartools.ops.augment.paste.rays import SAME_RAY, Rays, Scan, wrapped

#: A pasted object has at least so many points, and this share of it is in view.
_FEWEST_POINTS, _LEAST_IN_VIEW = 10, 0.6
#: The share of its height that the known beams must cover.
_LEAST_HEIGHT = 0.85
#: Further than this many times its first distance, the sensor would see another side of it.
_FURTHEST = 2.5
#: In metres: the room around an object, and how much higher or lower than before it may stand.
_ROOM, _MOST_LIFT = 0.3, 1.0
#: A longer object keeps its angle to the direction of travel, as vehicles do, to within the sine.
_LONG, _MOST_ASKEW = 3.0, 0.25
#: The spots in a scan that are considered, those looked at for one donor, and those tried out.
_SPOTS, _LOOKS, _TRIALS = 1536, 16, 2


class Site(NamedTuple):
    #: -1 if the object is mirrored, and otherwise 1.
    side: int
    bearing: float
    reach: float
    level: float


class Pasted(NamedTuple):
    donor: Donor
    site: Site
    #: The rays that return from it. For each, how far away in plan, and from which donor's point.
    rays: Rays
    reach: Array
    source: Array
    #: The rows of the returns that it hides and gives nothing for.
    swallowed: Array


class Placer:
    """Places objects one by one. No two share a ray, so none meets or hides another."""

    def __init__(
        self, scan: Scan, label: Array, grounds: Array, random: np.random.Generator
    ) -> None:
        """`grounds` marks the classes that any of the objects stands on."""
        self._scan, self._label, self._random = scan, np.ascontiguousarray(label), random
        some = np.arange(random.integers(5), len(label), 5)
        some = some[grounds.take(label.take(some)) & (scan.beam.take(some) >= 0)]
        # Returns thin out with distance, so far ones must be likelier for places to be even.
        self._spots = some[draw_by_weight(random, np.minimum(scan.reach[some], 40) ** 2, _SPOTS)]
        self._azimuth, self._reach = scan.azimuth[self._spots], scan.reach[self._spots]
        self._z, self._classes = scan.z[self._spots], label[self._spots].astype(np.intp)
        #: The angle from each spot to the nearest ray that an object has taken.
        self._clear = np.full(len(self._spots), np.inf, np.float32)

    def place(self, donors: list[Donor], grounds: Array) -> Pasted | None:
        """The first of the donors that finds room. `grounds` is as in their `Stock`."""
        for donor in donors:
            for site in islice(self._free_sites(donor, grounds), _TRIALS):
                if pasted := self._record(donor, site):
                    apart = np.abs(wrapped(self._azimuth - site.bearing))
                    np.minimum(self._clear, apart - donor.half_angle(site.reach), out=self._clear)
                    return pasted
        return None

    def _free_sites(self, donor: Donor, grounds: Array) -> Iterator[Site]:
        """Places where the object touches nothing but ground of its kind."""
        scan, (half_length, half_width, heading) = self._scan, donor.footprint
        side, fits = 1 if self._random.random() < 0.5 else -1, grounds > 0
        able = np.flatnonzero(self._suit(donor, side))
        drawn = draw_by_weight(self._random, grounds[self._classes[able]], _LOOKS)
        for spot in dict.fromkeys(self._spots[able[drawn]].tolist()):
            level = pasting.free_ground(
                scan.order, scan.starts, scan.x, scan.y, scan.z, self._label, fits, spot,
                half_length + _ROOM, half_width + _ROOM, side * heading, donor.height + _ROOM,
            )  # fmt: skip
            if not math.isnan(level):
                yield Site(side, float(scan.azimuth[spot]), float(scan.reach[spot]), level)

    def _suit(self, donor: Donor, side: int) -> Array:
        """Which spots suit a donor, before anything around them is looked at."""
        scan, reach = self._scan, self._reach
        # Any nearer, and the beams would fall closer together than the donor's points lie.
        nearest = max(donor.reach, donor.spacing[0] / scan.step, donor.spacing[1] / scan.beam_gap)
        able = (reach >= nearest) & (reach <= _FURTHEST * donor.reach)
        able &= np.abs(self._z - donor.ground) < _MOST_LIFT
        able &= self._clear * (reach - donor.front) > donor.aside + _ROOM
        if donor.cut or scan.beams[0]:
            start, after_a_metre = scan.levels(0)[0], scan.levels(1)[0]
            in_view = start + (after_a_metre - start) * reach - self._z
            if donor.cut:
                # Its top is unknown, and must stay out of view.
                able &= in_view < donor.height + donor.spacing[1]
            if scan.beams[0]:
                # The higher beams met only sky, so the scan does not show their rays.
                able &= in_view + scan.beam_gap * reach > _LEAST_HEIGHT * donor.height
        if 2 * donor.footprint.half_length > _LONG:
            able &= np.abs(np.sin(self._azimuth - side * donor.bearing)) < _MOST_ASKEW
        return able

    def _record(self, donor: Donor, site: Site) -> Pasted | None:
        """None if too little of the object shows, or if it would gain points."""
        rays = self._scan.rays_towards(
            site.bearing, donor.half_angle(site.reach), self._beams_through(donor, site)
        )
        patch, reach = pasting.cast(rays.lines, donor.patches, *site)
        points = length(donor.points)
        is_bright, stopped = (patch >= 0) & (patch < points), (patch >= 0) & (reach < rays.reach)
        shown = self._one_echo_each(rays, stopped & is_bright)
        if_unhidden = self._one_echo_each(rays, is_bright)
        own, own_if_unhidden = (
            np.count_nonzero(patch[r] < donor.own) for r in (shown, if_unhidden)
        )
        if own < max(_FEWEST_POINTS, _LEAST_IN_VIEW * own_if_unhidden) or len(if_unhidden) > points:
            return None
        stopped[shown] = False
        swallowed = rays.row[stopped & rays.returned]
        return Pasted(donor, site, rays.take(shown), reach[shown], patch[shown], swallowed)

    def _beams_through(self, donor: Donor, site: Site) -> Array:
        """Those that may meet the object. A beam's slope wanders a little over a turn."""
        depth = math.hypot(donor.footprint.half_length, donor.footprint.half_width)
        near, far = (self._scan.levels(site.reach + end) - site.level for end in (-depth, depth))
        slack = 0.3 + 0.03 * site.reach
        passing = (np.maximum(near, far) > -slack) & (np.minimum(near, far) < donor.height + slack)
        return self._scan.beams[passing]

    def _one_echo_each(self, rays: Rays, chosen: Array) -> Array:
        """The chosen rays' positions. One that had several echoes has one from the object."""
        (positions,) = chosen.nonzero()
        if not self._scan.has_echoes:
            return positions
        firings = np.rint(rays.azimuth[positions] / SAME_RAY).astype(np.int64)
        keys = firings << 16 | self._scan.beam[rays.row[positions]]
        return positions[np.unique(keys, return_index=True)[1]]


def draw_by_weight(random: np.random.Generator, weights: Array, count: int) -> Array:
    """Positions, which may repeat. There are none if all the weights are 0."""
    totals = weights.cumsum(dtype=np.float64)
    if not len(totals) or not totals[-1]:
        return np.zeros(0, np.intp)
    return totals.searchsorted(random.random(count) * totals[-1], side="right")
