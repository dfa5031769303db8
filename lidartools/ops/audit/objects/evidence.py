"""The evidence of objects: their shapes, and instances that contradict themselves."""

from collections import defaultdict
from collections.abc import Sequence
from math import dist

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.errors import plural
from lidartools.core.frame import Frame
from lidartools.ops.audit.evidence import Finding, Unusable
from lidartools.ops.audit.objects.census import FEWEST_POINTS, Census
from lidartools.ops.audit.objects.shapes import Doubt, Shapes
from lidartools.ops.audit.objects.sightings import TILES, Sighting, find_sightings
from lidartools.ops.audit.objects.tracks import Seen, Tracks
from lidartools.ops.context import Tiles

_LOWEST_SCORE = 0.1


class ObjectEvidence:
    tiles: Tiles | None = TILES

    def __init__(
        self, survey: Sequence[Seen], places: dict[str, int], things: Array, names: Sequence[str]
    ) -> None:
        """`places` has each frame's place in its scene, and `things` marks classes from 0."""
        self._places, self._things, self._names = places, things, ["", *names]
        # Where no class is marked as a thing, whatever has an id is one.
        self._counted = things if things.any() else ~things
        survey = [seen for seen in survey if self._counted[seen.sighting.label]]
        measured = [seen for seen in survey if seen.sighting.points >= FEWEST_POINTS]
        if not measured:
            raise Unusable("the labels outline no instance, and no object of a countable class")
        self._tracks = Tracks(survey)
        self._census = Census(measured, self._tracks.are_real)
        self._shapes = Shapes(self._census, names)
        with_ids = any(seen.sighting.instance for seen in measured)
        self.basis = f"the shapes of {plural(len(self._census.views), 'object')}, found by " + (
            "their instance ids" if with_ids else "joining the touching points of a class"
        )

    def examine(self, frame: Frame, content: Content) -> list[Finding]:
        found = find_sightings(frame, content, self._things)
        by_id = defaultdict(list)
        for sighting, _ in found:
            by_id[sighting.instance].append(sighting)
        findings = []
        for sighting, rows in found:
            seen = Seen(frame.scene.name, self._places[frame.key], sighting)
            doubts = self._doubts(seen, by_id[sighting.instance])
            score, suggested, words = max(doubts, default=(0, 0, ""))
            if score >= _LOWEST_SCORE:
                instance = sighting.identity if self._tracks.are_real else 0
                findings.append(Finding(rows, sighting.label, suggested, score, words, instance))
        return findings

    def _doubts(self, seen: Seen, same_id: list[Sighting]) -> list[Doubt]:
        sighting = seen.sighting
        is_thing = self._counted[sighting.label]
        if sighting.part_of and (is_thing or self._counted[sighting.part_of]):
            return [self._of_two_classes(sighting)]
        if not is_thing:
            return []
        doubts = self._shapes.doubts(seen)
        if sighting.instance:
            doubts += self._changes_class(seen, same_id) + self._in_two_places(sighting, same_id)
        return doubts

    def _of_two_classes(self, part: Sighting) -> Doubt:
        words = f"It is part of instance {part.instance}, which is mostly "
        score = 0.85 * part.points / (part.points + FEWEST_POINTS)
        return Doubt(score, part.part_of, f"{words}{self._names[part.part_of]}.")

    def _changes_class(self, seen: Seen, same_id: list[Sighting]) -> list[Doubt]:
        classes = self._tracks.classes_nearby(seen)
        for usual, frames in classes.most_common(1):
            # If that class has the id here too, the two are different objects.
            is_elsewhere = any(other.label == usual for other in same_id)
            if not is_elsewhere and frames >= max(2, 3 * classes[seen.sighting.label]):
                words = (
                    f"Instance {seen.sighting.instance} is {self._names[usual]} in {frames} of the "
                    f"{classes.total()} nearest frames that show it."
                )
                return [Doubt(0.95 * frames / (classes.total() + 1), usual, words)]
        return []

    def _in_two_places(self, part: Sighting, same_id: list[Sighting]) -> list[Doubt]:
        parts = [other for other in same_id if other.identity == part.identity]
        main = max(parts, key=lambda other: other.points)
        sizes = self._census.sizes.get(part.label)
        longest = max(sizes.most_length if sizes else np.inf, 2 * main.shape.length)
        apart = dist(part.centre, main.centre)
        if apart <= min(longest, TILES.halo):
            return []
        words = f"Instance {part.instance} is in two places, and most of it is {apart:.0f} m away."
        return [Doubt(0.6 * part.points / (part.points + FEWEST_POINTS), 0, words)]
