"""A cloud as a graph of superpoints: simple shapes, found by cut pursuit."""

import numpy as np

from lidartools.core.content import Array, Layer
from lidartools.learn.model import ModelInput
from lidartools.learn.networks import points
from lidartools.learn.networks.cut_pursuit import partition
from lidartools.learn.networks.recipe import Change
from lidartools.ops.tree import PointTree

#: Those of `points`, then linearity, planarity, scattering and verticality.
FEATURES = points.FEATURES + 4
_SHAPE_NEIGHBOURS, _ADJACENT, _NEARBY = 20, 6, 4
_STRENGTH, _SMALLEST = 0.07, 10
#: The weight in the partition of each feature, and then of x, y and z.
_IMPORTANCE = (2, 0.5, 0, 0, 1, 1, 1, 2, 0.1, 0.1, 0.1)
_AT_ONCE = 2**16


def build(cloud: ModelInput) -> Layer:
    """Voxels sorted by superpoint, each superpoint's extent, and the superedges."""
    graph = points.thin(cloud)
    xyz = graph["xyz"]
    tree, shape, nearest = PointTree(xyz), [], []
    for piece in np.array_split(xyz, len(xyz) // _AT_ONCE + 1):
        near = tree.nearest(piece, _SHAPE_NEIGHBOURS)[0]
        shape.append(shapes(xyz[near]))
        nearest.append(near[:, 1 : _ADJACENT + 1].copy())
    features, adjacent = np.hstack([graph["features"], np.vstack(shape)]), np.vstack(nearest)
    first, second = np.arange(len(xyz)).repeat(adjacent.shape[1]), adjacent.ravel()
    length = np.linalg.norm(xyz[first] - xyz[second], axis=1)
    weight = _STRENGTH / (1 + length * len(length) / length.sum())
    # A little of the position keeps a road from being one superpoint.
    signal = np.hstack([points.changed(features, Change()), xyz]) * _IMPORTANCE
    part = partition(signal[:, np.flatnonzero(_IMPORTANCE)], first, second, weight, _SMALLEST)
    size = np.bincount(part)
    centre, spread = _moments(xyz, part)
    variances = np.linalg.eigvalsh(spread)[:, ::-1].clip(1e-4)
    order = np.argsort(part, kind="stable")
    return _superedges(xyz, first, second, part, centre) | {
        "xyz": xyz[order],
        "features": features[order],
        "channels": graph["channels"][order],
        "point": graph["point"][order],
        "part": part[graph["voxel"]].astype(np.int32),
        "size": size,
        "start": size.cumsum() - size,
        "centre": centre,
        # Length, surface, volume and count, as logarithms so that ratios are differences.
        "bulk": np.log(np.column_stack([variances.cumprod(1) ** 0.5, size])).astype(np.float32),
    }


def shapes(groups: Array) -> Array:
    """Linearity, planarity, scattering and verticality of each of [groups, points, 3]."""
    offsets = groups - groups.mean(1, keepdims=True)
    values, vectors = np.linalg.eigh(offsets.mT @ offsets)
    low, middle, high = np.sqrt(values.clip(1e-12)).T
    direction = (np.abs(vectors) * values.clip(1e-12)[:, None]).sum(2)
    upright = direction[:, 2] / np.linalg.norm(direction, axis=1)
    return np.column_stack([1 - middle / high, (middle - low) / high, low / high, upright])


def _superedges(xyz: Array, first: Array, second: Array, part: Array, centre: Array) -> Layer:
    """Both ways between superpoints that touch or are near, with the moments of their offsets."""
    crossing = part[first] != part[second]
    first, second = first[crossing], second[crossing]
    # Each centre is nearest to itself, which gives every superpoint a loop.
    near = PointTree(centre).nearest(centre, _NEARBY + 1)[0]
    own = np.arange(len(centre)).repeat(near.shape[1])
    source, target = np.append(part[first], own), np.append(part[second], near)
    offsets = np.vstack([xyz[first] - xyz[second], centre[own] - centre[near.ravel()]])
    keys = np.append(source * len(centre) + target, target * len(centre) + source)
    keys, edge = np.unique(keys, return_inverse=True)
    mean, spread = _moments(np.vstack([offsets, -offsets]), edge)
    return {"ends": np.column_stack(np.divmod(keys, len(centre))), "gap": mean, "spread": spread}


def _moments(xyz: Array, group: Array) -> tuple[Array, Array]:
    """Each group's mean and covariance."""
    count = np.bincount(group)
    mean = np.column_stack([np.bincount(group, axis) / count for axis in xyz.T])
    axes = (xyz - mean[group]).T
    spread = np.column_stack([np.bincount(group, a * b) / count for a in axes for b in axes])
    return mean.astype(np.float32), spread.reshape(-1, 3, 3).astype(np.float32)
