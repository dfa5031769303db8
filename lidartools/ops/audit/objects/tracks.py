"""Which sightings in different frames are of one object."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import dist
from typing import NamedTuple

from lidartools.ops.audit.objects.sightings import Sighting

#: In metres: how far an object's centre may seem to jump, and how far it may go in one frame.
_JUMP, _STEP = 3.0, 4.0
#: Ids are tracks if this share of their steps is no longer than that.
_PLAUSIBLE = 0.9
#: An instance's class is compared with its class in this many of the nearest frames.
_FRAMES_ASKED = 8


class Seen(NamedTuple):
    scene: str
    #: The frame's place in its scene.
    position: int
    sighting: Sighting


class Tracks:
    """The instances of the surveyed frames. `are_real` if an id means one object in all frames."""

    def __init__(self, survey: Sequence[Seen]) -> None:
        self._by_id: dict[tuple[str, int], list[Seen]] = defaultdict(list)
        by_identity: dict[tuple[str, int], dict[int, Seen]] = defaultdict(dict)
        # The largest part of an instance comes last, and so stands for it in its frame.
        for seen in sorted(survey, key=lambda seen: (seen.position, seen.sighting.points)):
            if seen.sighting.instance:
                by_identity[seen.scene, seen.sighting.identity][seen.position] = seen
        steps: list[bool] = []
        for track in by_identity.values():
            steps += [_within_reach(*pair) for pair in pairwise(track.values())]
            for seen in track.values():
                self._by_id[seen.scene, seen.sighting.instance].append(seen)
        self.are_real = bool(steps) and sum(steps) >= _PLAUSIBLE * len(steps)

    def classes_nearby(self, seen: Seen) -> Counter[int]:
        """The classes that its id has in the nearest other frames, where it could have got to."""
        same_id = self._by_id.get((seen.scene, seen.sighting.instance), []) if self.are_real else []
        others = [
            one for one in same_id if one.position != seen.position and _within_reach(one, seen)
        ]
        others.sort(key=lambda other: abs(other.position - seen.position))
        return Counter(other.sighting.label for other in others[:_FRAMES_ASKED])


def _within_reach(one: Seen, other: Seen) -> bool:
    reach = _JUMP + _STEP * abs(one.position - other.position)
    return dist(one.sighting.centre, other.sighting.centre) <= reach
