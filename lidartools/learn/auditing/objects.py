"""Surveying the source's objects, which each frame's are then compared with."""

from collections import Counter

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.learn.asking.pool import spread_frames
from lidartools.ops.audit.evidence import Evidence, Inquiry, Unusable
from lidartools.ops.audit.objects.evidence import ObjectEvidence
from lidartools.ops.audit.objects.sightings import TILES, find_sightings
from lidartools.ops.audit.objects.tracks import Seen
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.run.tiles import with_tiles

#: The survey reads at most so many frames, with about so many points.
_MOST_FRAMES, _MOST_POINTS = 2_000, 250_000_000


def things_of(label_set: LabelSet) -> Array:
    """Whether each class, from 0, is countable."""
    return np.array([False, *(entry.thing for entry in label_set.classes)])


def object_evidence(inquiry: Inquiry) -> Evidence:
    label_set = inquiry.source.header.label_set
    frames, things = with_tiles(inquiry.source, TILES, inquiry.threads).frames, things_of(label_set)
    if not things.any() and not any("instance" in frame.columns for frame in frames):
        raise Unusable("there are no instance ids, and the label set marks no class as a thing")
    places, counted = {}, Counter[str]()
    for frame in frames:
        places[frame.key] = counted[frame.scene.name]
        counted[frame.scene.name] += 1

    def look(frame: Frame, content: Content) -> list[Seen]:
        found = find_sightings(frame, hiding_withheld(frame, content), things)
        return [Seen(frame.scene.name, places[frame.key], sighting) for sighting, _ in found]

    surveyed = [frames[number] for number in spread_frames(frames, _MOST_FRAMES, _MOST_POINTS)]
    with Progress(len(surveyed)) as progress:
        of_frames = map_frames(surveyed, look, inquiry.threads, progress)
        survey = [seen for of_frame in of_frames for seen in of_frame]
    return ObjectEvidence(survey, places, things, label_set.names)
