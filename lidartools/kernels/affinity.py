"""How much one point's class says of another's, from where they are and how they look."""

import math

from lidartools.kernels.arrays import Bool, F32x2, F64x2, I32x2
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import kernel

#: In metres: the distances along the road, across it and upwards at which affinity is halved.
ON_GROUND = (1.0, 0.25, 0.08)
RAISED = (0.5, 0.3, 0.3)
#: For raised points, so does this distance between the middles of their objects.
BETWEEN_OBJECTS = 2.0


@kernel
def find_affinities(
    places: F64x2,
    looks: F32x2,
    raised: Bool,
    other_places: F64x2,
    other_looks: F32x2,
    near: I32x2,
    affinities: F32x2,
) -> None:
    """From 0 to 1, between each point and its row of `near` others, where -1 is no other.

    A place is x, y, z, then x and y of the object's middle, then those of the unit vector along
    the road. With zeros for that, no direction is across it.
    """
    for point in range(len(near)):
        along, across, up = RAISED if raised[point] else ON_GROUND
        for rank in range(near.shape[1]):
            if near[point, rank] < 0:
                affinities[point, rank] = 0
                continue
            other = unsigned(near[point, rank])
            x = other_places[other, 0] - places[point, 0]
            y = other_places[other, 1] - places[point, 1]
            z = other_places[other, 2] - places[point, 2]
            aside = x * other_places[other, 6] - y * other_places[other, 5]
            ahead_squared = x * x + y * y - aside * aside
            apart = 1 + ahead_squared / along**2 + (aside / across) ** 2 + (z / up) ** 2
            if raised[point]:
                x = other_places[other, 3] - places[point, 3]
                y = other_places[other, 4] - places[point, 4]
                apart *= 1 + math.sqrt(x * x + y * y) / BETWEEN_OBJECTS
            unlike = 0.0
            for look in range(looks.shape[1]):
                unlike += abs(other_looks[other, look] - looks[point, look])
            affinities[point, rank] = math.exp(-unlike) / apart
