"""The points of a suspect, and a person's correction of their label."""

from typing import NamedTuple

from lidartools.core.point_sets import PointSet


class Members(NamedTuple):
    """A suspect's points in every frame in which it is wrong."""

    scene: str
    point_sets: list[PointSet]
    #: If so there are two sets, the points of two classes in one frame, which change places.
    is_swap: bool = False


class Correction(NamedTuple):
    """An accepted suspect, in one frame."""

    #: Where it stands, such as "corrections.csv, line 7".
    line: str
    points: PointSet
    #: The class that was audited, and the class that the points get.
    old: int
    new: int
