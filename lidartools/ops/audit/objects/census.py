"""The source's own objects: the sizes that each class has, and which objects look alike.

A sensor sees only a part of an object, and less of a far one. So a sighting is compared with other
sightings from about its range, and it can be too large for its class but never too small.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.kernels.regions import connect_pairs
from lidartools.ops.audit.objects.sightings import Sighting
from lidartools.ops.audit.objects.tracks import Seen

#: A sighting of fewer points has no shape to speak of.
FEWEST_POINTS = 10
#: The most sightings that are kept of an object, and the fewest objects that give a class's sizes.
_VIEWS, _FEWEST_OBJECTS = 8, 4
#: Sightings of one class without ids are one object if their centres are within this many metres.
_SAME_PLACE = 1.5
#: A size is out of the ordinary this many robust deviations above the median, and at least by this
#: factor. Classes of few objects get more room.
_DEVIATIONS, _LEAST_FACTOR = 4.0, 1.35
#: So many of the most alike sightings vote, each object once.
_VOTERS = 160
#: Length, width, top, bottom and range are compared as logarithms, once these metres are added.
#: Those that differ by the tolerance are still much alike.
_PADDING = np.array([0.3, 0.4, 0.3, 0.8, 5.0])
_TOLERANCE = np.array([0.22, 0.25, 0.12, 0.3, 0.6])
#: Sightings that are so many tolerances apart have nothing in common.
_UNLIKE = 3.0
#: The votes of about so many objects are needed to be half sure.
_QUORUM = 2.5


class Sizes(NamedTuple):
    """Of the objects of one class, in metres."""

    length: float
    top: float
    most_length: float
    most_top: float


class Likeness(NamedTuple):
    #: The other class that a sighting looks most like, or 0.
    suggested: int
    #: From 0 to 1: how clearly that class outvotes its own.
    lead: float
    #: How many objects of that class and of its own look like it.
    theirs: float
    own: float


class Census:
    def __init__(self, survey: Sequence[Seen], tracked: bool) -> None:
        """`survey` has at least one sighting. `tracked` says that ids hold across frames."""
        from scipy.spatial import cKDTree

        self._tracked = tracked
        self._scenes = {name: n for n, name in enumerate(sorted({seen.scene for seen in survey}))}
        self._places = cKDTree([self._place(seen) for seen in survey])
        self._object_of = self._identify(survey)
        self._by_track = {self._track(s): n for s, n in zip(survey, self._object_of, strict=True)}
        by_object = defaultdict(list)
        for seen, number in zip(survey, self._object_of.tolist(), strict=True):
            by_object[number].append(seen.sighting)
        #: Some sightings of each object, by its number.
        self.views = {number: _views(sightings) for number, sightings in by_object.items()}
        self.sizes = _sizes_by_class(list(self.views.values()))
        voters = [(number, view) for number, views in self.views.items() for view in views]
        self._voter = np.array([number for number, _ in voters])
        self._vote = np.array([view.label for _, view in voters])
        self._classes = int(self._vote.max()) + 1
        self._looks = cKDTree([_looks(view) for _, view in voters])

    def number_of(self, seen: Seen) -> int | None:
        """The surveyed object that a sighting is of."""
        if track := self._track(seen):
            return self._by_track.get(track)
        distance, nearest = self._places.query(self._place(seen))
        return int(self._object_of[nearest]) if distance <= _SAME_PLACE else None

    def likeness(self, views: Sequence[Sighting], number: int | None) -> Likeness:
        """The votes of all the other objects on some views of one. A better view counts more."""
        votes = np.average(
            [self._votes(view, number) for view in views],
            axis=0,
            weights=[np.sqrt(view.points) for view in views],
        )
        label, total = views[0].label, (votes**2).sum() + _QUORUM**2
        own = float(votes[label]) if label < len(votes) else 0.0
        best = int(votes.argmax())
        if votes[best] <= own:
            return Likeness(0, 0.0, 0.0, own)
        return Likeness(best, float((votes[best] ** 2 - own**2) / total), float(votes[best]), own)

    def nearest_other(self, view: Sighting) -> int:
        """The other class that has the most alike object, or 0 if none is at all alike."""
        distances, near = self._nearest(view)
        classes = self._vote[near[distances < _UNLIKE]]
        return int(next(iter(classes[classes != view.label]), 0))

    def _nearest(self, view: Sighting) -> tuple[Array, Array]:
        return self._looks.query(_looks(view), range(1, min(_VOTERS, len(self._voter)) + 1))

    def _votes(self, view: Sighting, number: int | None) -> Array:
        distances, near = self._nearest(view)
        # They come nearest first, so each object votes with its most alike view.
        voters, first = np.unique(self._voter[near], return_index=True)
        weights = np.exp(-(distances[first] ** 2) / 2) * (voters != number)
        return np.bincount(self._vote[near[first]], weights, self._classes)

    def _track(self, seen: Seen) -> tuple[str, int, int] | None:
        sighting = seen.sighting
        known = self._tracked and sighting.identity
        return (seen.scene, sighting.identity, sighting.label) if known else None

    def _place(self, seen: Seen) -> tuple[float, ...]:
        """Scenes and classes are set far apart."""
        apart = 10 * _SAME_PLACE
        scene = self._scenes.get(seen.scene, -1)
        return *seen.sighting.centre, apart * scene, apart * seen.sighting.label

    def _identify(self, survey: Sequence[Seen]) -> Array:
        """The number of each sighting's object: by its track, or else by its place."""
        firsts: dict[object, int] = {}
        tracks = [self._track(seen) for seen in survey]
        links = [(row, firsts.setdefault(t, row)) for row, t in enumerate(tracks) if t]
        loose = [row for row, track in enumerate(tracks) if not track]
        _, near = self._places.query(self._places.data[loose], 16, distance_upper_bound=_SAME_PLACE)
        for row, others in zip(loose, near.tolist(), strict=True):
            links += [(row, other) for other in others if other < len(survey) and not tracks[other]]
        first, second = np.array(links, np.int64).reshape(-1, 2).T.copy()
        return connect_pairs(first, second, len(survey))


def _looks(sighting: Sighting) -> Array:
    return np.log(np.array(sighting.shape) + _PADDING) / _TOLERANCE


def _views(sightings: list[Sighting]) -> list[Sighting]:
    """From the fullest view to the sparsest."""
    ordered = sorted(sightings, key=lambda sighting: -sighting.points)
    return ordered[:: -(-len(ordered) // _VIEWS)]


def usual_size(views: Sequence[Sighting]) -> tuple[float, float]:
    """An object's length and top, as medians of its fuller views, so that no bad frame decides."""
    fuller = [(view.shape.length, view.shape.top) for view in views[:3]]
    length, top = np.median(fuller, axis=0).tolist()
    return length, top


def _sizes_by_class(objects: list[list[Sighting]]) -> dict[int, Sizes]:
    by_class = defaultdict(list)
    for views in objects:
        if views[0].points >= 3 * FEWEST_POINTS:
            by_class[views[0].label].append(usual_size(views))
    sizes = {}
    for label, measured in by_class.items():
        if len(measured) >= _FEWEST_OBJECTS:
            # The upper side alone gives the spread, since partial views stretch the lower.
            median, upper = np.quantile(np.log(np.maximum(measured, 0.05)), (0.5, 0.75), axis=0)
            room = np.maximum(_DEVIATIONS * (upper - median) / 0.6745, np.log(_LEAST_FACTOR))
            most = median + room * (1 + 2 / len(measured))
            sizes[label] = Sizes(*np.exp([*median, *most]).tolist())
    return sizes
