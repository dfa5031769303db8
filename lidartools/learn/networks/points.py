"""A cloud thinned to one point in each voxel, as PointNet++ and SPG take it."""

import numpy as np

from lidartools.core.content import Array, Layer
from lidartools.learn import channels
from lidartools.learn.model import ModelInput, Training, Weights
from lidartools.learn.networks.recipe import Change
from lidartools.ops.cells import CellMeans, CellTable, as_triples
from lidartools.ops.tree import PointTree

COLUMNS = ("xyz", "intensity", *channels.COLUMNS)
CELL = 0.15
#: Intensity; height above the ground; and, in a scan, height and distance from the sensor.
FEATURES = 4
_GROUND_CELL, _GROUND_CELLS = 1.0, 25


def reach(spacing: float | None) -> float:
    """Blocks and superpoints are counted in voxels, so no distance bounds what a class depends on.

    This many metres hold what matters most to it.
    """
    return 10.0


def channels_offered(training: Training) -> list[str]:
    return list(channels.names_from(training.overview.columns))


def channels_read(weights: Weights) -> int:
    """Networks up to release 0.2.0 read none."""
    return len(weights.settings.get("channels", ()))


def thin(cloud: ModelInput) -> Layer:
    """Each voxel's `xyz`, `features`, `channels` and one `point`; and each point's `voxel`."""
    voxel = _cells(cloud.xyz, CELL)
    count = np.bincount(voxel).astype(np.int32)
    point = np.empty(len(count), np.int32)
    point[voxel] = np.arange(len(voxel))
    if cloud.sparse:
        # The point gives the voxel its class, and no label is to spare.
        labelled = np.flatnonzero(cloud.label)
        point[voxel[labelled]] = labelled
    xyz, intensity = (_means(v, voxel, count) for v in (cloud.xyz, as_triples(cloud.intensity)))
    from_sensor = np.zeros((len(xyz), 2), np.float32)
    if cloud.scan:
        from_sensor = np.column_stack([xyz[:, 2], np.hypot(xyz[:, 0], xyz[:, 1])])
    features = np.column_stack([intensity[:, 0], _elevation(xyz), from_sensor])
    means = np.empty((len(xyz), len(cloud.channels)), np.float32)
    for number, values in enumerate(cloud.channels.values()):
        means[:, number] = np.bincount(voxel, values) / count
    return {"xyz": xyz, "features": features, "channels": means, "point": point, "voxel": voxel}


def changed(features: Array, change: Change) -> Array:
    """The first `FEATURES` columns after augmentation, and the rest as they were."""
    factors = np.ones(features.shape[-1], np.float32)
    factors[0], factors[1:FEATURES] = change.gain, change.scale
    features = features * factors
    # The first decimetres above the ground say more than the last metres.
    features[..., 1] = np.arcsinh(4 * features[..., 1])
    return features


def around(xyz: Array, centre: Array, count: int) -> Array:
    """The indices of the points nearest to `centre` as seen from above, nearest first."""
    squared = (xyz[:, 0] - centre[0]) ** 2 + (xyz[:, 1] - centre[1]) ** 2
    near = np.argpartition(squared, min(count, len(xyz)) - 1)[:count]
    return near[np.argsort(squared[near])]


def _cells(xyz: Array, size: float) -> Array:
    return CellTable((size,) * 3, False, "the cloud").add(xyz, None)


def _means(values: Array, voxel: Array, count: Array) -> Array:
    means = CellMeans()
    means.add(values, voxel, len(count))
    return means.finish(count, np.float32)


def _elevation(xyz: Array) -> Array:
    """Height above a low quantile of the floors of nearby columns, which ignores stray echoes."""
    flat = xyz * np.array([1, 1, 0], np.float32)
    column = _cells(flat, _GROUND_CELL)
    places = _means(flat, column, np.bincount(column).astype(np.int32))
    floor = np.full(len(places), np.inf, np.float32)
    np.minimum.at(floor, column, xyz[:, 2])
    near = np.sort(floor[PointTree(places).nearest(places, _GROUND_CELLS)[0]])
    return xyz[:, 2] - near[column, near.shape[1] // 8]
