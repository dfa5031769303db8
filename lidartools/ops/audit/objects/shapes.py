"""Doubts about an object's class that come from its size, its height and its footing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from lidartools.ops.audit.objects.census import FEWEST_POINTS, Census, Likeness, usual_size
from lidartools.ops.audit.objects.sightings import Sighting
from lidartools.ops.audit.objects.tracks import Seen

#: An object of this many points shows half of its shape.
_HALF_SHOWN = 8
#: If this many objects of one class look like another, shape is half as good at parting the two.
_COMMON = 100


class Doubt(NamedTuple):
    score: float
    suggested: int
    words: str


class Shapes:
    def __init__(self, census: Census, names: Sequence[str]) -> None:
        self._census, self._names = census, ["", *names]
        self._likeness = {n: census.likeness(views, n) for n, views in census.views.items()}
        self._mistakable = Counter(
            (census.views[number][0].label, likeness.suggested)
            for number, likeness in self._likeness.items()
            if likeness.lead > 0.5
        )
        lookalikes = defaultdict(list)
        for number, likeness in self._likeness.items():
            lookalikes[census.views[number][0].label].append(likeness.own)
        #: For each class, how many of its objects look like a usual one.
        self._usual = {label: float(np.median(own)) for label, own in lookalikes.items()}

    def doubts(self, seen: Seen) -> list[Doubt]:
        """A surveyed object is judged by all its views, and so alike in every frame."""
        if (number := self._census.number_of(seen)) is not None:
            views, likeness = self._census.views[number], self._likeness[number]
        elif seen.sighting.points >= FEWEST_POINTS:
            views, likeness = [seen.sighting], self._census.likeness([seen.sighting], None)
        else:
            return []
        shown = views[0].points / (views[0].points + _HALF_SHOWN)
        found = self._outvoted(views, likeness), self._too_large(views), self._aloft(views)
        return [doubt._replace(score=doubt.score * shown) for doubt in found if doubt]

    def _outvoted(self, views: Sequence[Sighting], likeness: Likeness) -> Doubt | None:
        if round(likeness.theirs) <= round(likeness.own):
            return None
        label, (length, top) = views[0].label, usual_size(views)
        telling = _COMMON / (_COMMON + self._mistakable[label, likeness.suggested])
        # Among very many cars, a few half-hidden ones look like any rare vehicle.
        typical = likeness.theirs / max(likeness.theirs, self._usual[likeness.suggested])
        words = (
            f"It is {length:.1f} m long and {top:.1f} m high, and the objects that look like that "
            f"are mostly {self._names[likeness.suggested]}: {likeness.theirs:.0f}, against "
            f"{likeness.own:.0f} labelled {self._names[label]}."
        )
        return Doubt(0.95 * likeness.lead * telling * typical, likeness.suggested, words)

    def _too_large(self, views: Sequence[Sighting]) -> Doubt | None:
        label, (length, top) = views[0].label, usual_size(views)
        if (sizes := self._census.sizes.get(label)) is None:
            return None
        measures = [("high", top, sizes.top, sizes.most_top)]
        # Without ids, a row of objects that touch looks like one long one.
        if views[0].instance:
            measures.append(("long", length, sizes.length, sizes.most_length))
        word, size, usual, most = max(measures, key=lambda measure: measure[1] / measure[3])
        if size <= most:
            return None
        excess = log(size / most) / log(most / usual)
        words = (
            f"It is {size:.1f} m {word}, and the usual {self._names[label]} here is {usual:.1f} m."
        )
        suggested = self._census.nearest_other(views[0])
        return Doubt(0.3 + 0.6 * min(2 * excess, 1), suggested, words)

    def _aloft(self, views: Sequence[Sighting]) -> Doubt | None:
        """Something in front may hide an object's foot, but not lift that to its usual top."""
        label, bottom = views[0].label, float(np.median([view.shape.bottom for view in views]))
        sizes = self._census.sizes.get(label)
        if sizes is None or bottom <= sizes.most_top:
            return None
        words = (
            f"It floats {bottom:.1f} m above the ground, and the top of the usual "
            f"{self._names[label]} here is at {sizes.top:.1f} m."
        )
        return Doubt(0.92, 0, words)
