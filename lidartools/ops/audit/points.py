"""A suspect with what the result leaves out: its exact points, and those about it."""

from dataclasses import dataclass

from lidartools.core.excerpt import Excerpt
from lidartools.core.point_sets import PointSet
from lidartools.ops.audit.shape import Suspect


@dataclass(frozen=True)
class Located:
    suspect: Suspect
    #: In the scene's order. A frame may have several, which share no point.
    point_sets: list[PointSet]
    #: With the suspect marked, and no caption.
    excerpt: Excerpt
