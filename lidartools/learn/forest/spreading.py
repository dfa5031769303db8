"""More examples from lone labels, such as answers: their neighbours are nearly always alike."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from lidartools.learn.model import ModelInput

#: A lone label goes to this many points within this many metres.
_NEIGHBOURS, _RADIUS = 3, 0.3
#: Heights count threefold, since a class ends sooner upwards than sideways.
_STRETCH = (1.0, 1.0, 3.0)


def spread_lone_labels(cloud: ModelInput, random: np.random.Generator) -> ModelInput:
    """Labels that have others near them stay put, so that an object's do not leak to the ground."""
    xyz, labelled = cloud.xyz * _STRETCH, np.flatnonzero(cloud.label)
    distances, _ = cKDTree(xyz[labelled]).query(xyz[labelled], 2, distance_upper_bound=_RADIUS)
    lone = labelled[np.isinf(distances[:, 1])]
    if not len(lone):
        return cloud
    tree, label = cKDTree(xyz, balanced_tree=False), cloud.label.copy()
    around = tree.query_ball_point(xyz[lone], _RADIUS, return_sorted=True)
    for point, near in zip(lone, around, strict=True):
        label[random.choice(near, _NEIGHBOURS)] = cloud.label[point]
    return replace(cloud, label=label)
