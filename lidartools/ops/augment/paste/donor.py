"""An object that was cut from its scan, and what is known of its class."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lidartools.core.content import Array, Block
from lidartools.core.scene import Scene


class Footprint(NamedTuple):
    """A rectangle around the origin, in metres."""

    half_length: float
    half_width: float
    #: Of its length, anticlockwise from x.
    heading: float


@dataclass(frozen=True)
class Donor:
    """Its origin is on the ground, in the middle of its footprint, and x leads from the sensor."""

    scene: Scene
    #: The fingerprints of the recorded frames behind the one that it is from.
    lenders: tuple[int, ...]
    #: All the columns of its points, as they were stored. Those of its own class come first.
    points: Block
    #: How many are of its own class. The rest hold it up, as a post does a sign.
    own: int
    #: Rows of x, y, z, and of how far that point's patch of surface extends sideways, up and down.
    #: After the points come the dark patches, which stopped a ray and returned nothing.
    patches: Array
    footprint: Footprint
    height: float
    #: Where it stood, from its sensor.
    bearing: float
    reach: float
    ground: float
    #: The distance between its points, sideways and upwards.
    spacing: tuple[float, float]
    #: Whether it rose above the top beam.
    cut: bool
    #: 0 for an object that is whole, in plain view and well sampled, and more for any other.
    flaws: float

    @cached_property
    def aside(self) -> float:
        """How far it extends to either side of the line of sight."""
        return float((abs(self.patches[:, 1]) + self.patches[:, 3]).max())

    @cached_property
    def front(self) -> float:
        """How far it extends towards the sensor."""
        return float(-self.patches[:, 0].min())

    def half_angle(self, reach: float) -> float:
        """It fills no more than this on either side, from that far away."""
        return math.atan2(self.aside, reach - self.front)


@dataclass(frozen=True)
class Stock:
    """The objects of one class."""

    donors: list[Donor]
    #: For each class, with 0 for unlabelled, the share of such objects that stood on it.
    grounds: Array
