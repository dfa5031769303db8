"""Which sightings, in one frame or in many, are of one object."""

from collections import defaultdict

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.content import Array
from lidartools.core.tally import Tally
from lidartools.kernels import regions
from lidartools.ops.audit.sightings import Reason, suggestion

#: In metres: how far outside one sighting's box the centroid of another may lie.
_SLACK = 0.3
#: Sightings of still classes are alike in size if their diagonals are within this factor.
_ALIKE = 4.0
#: In metres: how far an object is followed from one frame to the next.
_STRIDE = 3.0


def reasons_of(sighting: Candidate) -> dict[str, Reason]:
    return {kind: Reason(*reason) for kind, reason in sighting.facts["reasons"].items()}


def objects_of(tally: Tally, sightings: list[Candidate]) -> list[list[Candidate]]:
    """The sightings of each object, in the order in which they were given."""
    alike: dict[tuple[str, int], list[Candidate]] = defaultdict(list)
    for sighting in sightings:
        alike[sighting.facts["scene"], sighting.facts["label"]].append(sighting)
    objects: dict[tuple[str, int, int], list[Candidate]] = defaultdict(list)
    for (scene, label), members in alike.items():
        dynamic = tally.header.label_set.classes[label - 1].dynamic
        links = _Links(members, tally.scenes[scene].frames, dynamic)
        for number, member in zip(links.groups().tolist(), members, strict=True):
            objects[scene, label, number].append(member)
    return list(objects.values())


class _Links:
    """Among sightings of one scene and one label."""

    def __init__(self, members: list[Candidate], frames: list[str], dynamic: bool) -> None:
        facts = [member.facts for member in members]
        position = {name: number for number, name in enumerate(frames)}
        self._dynamic = dynamic
        self._frame = np.array([position[each["frame"]] for each in facts])
        self._spot = np.unique([each["spot"] for each in facts], return_inverse=True)[1]
        self._instance, self._points, self._placed, boxes = (
            np.array([each[key] for each in facts])
            for key in ("instance", "points", "placed", "box")
        )
        self._centroid, self._low, self._high = boxes.transpose(1, 0, 2)
        self._size = np.linalg.norm(self._high - self._low, axis=1) + _SLACK
        self._suggested = np.array([suggestion(reasons_of(member)) for member in members])

    def groups(self) -> Array:
        count = len(self._frame)
        partners = [self._partners(one) for one in range(count)]
        ones = np.repeat(np.arange(count), [len(found) for found in partners])
        return regions.connect_pairs(ones, np.concatenate(partners), count)

    def _partners(self, one: int) -> Array:
        """The first sighting of its spot, and the earlier ones that it continues."""
        way = np.linalg.norm(self._centroid[:one] - self._centroid[one], axis=1)
        near = np.flatnonzero(way <= np.maximum(self._size[:one], self._size[one]) + _STRIDE)
        near = near[self._frame[near] != self._frame[one]]
        if self._instance[one]:
            near = near[self._instance[near] == 0]
        linked = self._overlaps(one, near) | (self._follows(one, near) & (way[near] <= _STRIDE))
        return np.append(near[linked], np.argmax(self._spot == self._spot[one]))

    def _overlaps(self, one: int, others: Array) -> Array:
        """In the world, each lies in the other's box. One way will do if the same is suggested."""
        within, holds = self._is_inside(one, others), self._is_inside(others, one)
        suggested = self._suggested[others], self._suggested[one]
        same = (suggested[0] == suggested[1]) | (suggested[0] * suggested[1] == 0)
        alike = self._dynamic | _within_factor(self._size[others], self._size[one], _ALIKE)
        placed = self._placed[others] & self._placed[one]
        return placed & alike & ((within & holds) | ((within | holds) & same))

    def _is_inside(self, inner: Array | int, outer: Array | int) -> Array:
        centroid = self._centroid[inner]
        inside = (centroid >= self._low[outer] - _SLACK) & (centroid <= self._high[outer] + _SLACK)
        return inside.all(axis=-1)

    def _follows(self, one: int, others: Array) -> Array:
        """Whether it may be the same in the next frame, after it or the sensor has moved."""
        return (
            (self._dynamic or not self._placed[one])
            & (np.abs(self._frame[others] - self._frame[one]) == 1)
            & (self._suggested[others] == self._suggested[one])
            & _within_factor(self._points[others], self._points[one], 2)
        )


def _within_factor(one: Array, other: Array, factor: float) -> Array:
    return (one <= factor * other) & (other <= factor * one)
