"""Kernels read records of three, four and more values in different ways, with the same results."""

import numpy as np
import pytest
from clouds import Cloud

from lidartools.ops.describe.tally import Describe
from lidartools.ops.grids import Cartesian
from lidartools.ops.project_range import ProjectRange, View
from lidartools.ops.voxelize import Voxelize


def results(cloud):
    points, layers = cloud.through(Voxelize(Cartesian.of(0.3)), ProjectRange(View(8, 50, 30, -30)))
    tally = Describe(cloud.source.header).tally(cloud.frame, cloud)
    return points, layers, tally.sums, tally.rows


@pytest.mark.parametrize("width", [4, 5, 7])
@pytest.mark.parametrize("count", [15, 16, 1041])
def test_the_width_of_records_changes_nothing(width, count):
    random = np.random.default_rng(count)
    rows = random.normal(size=(count, width)).astype(np.float32)
    rows[random.integers(0, count, 5), random.integers(0, 4, 5)] = np.nan
    points = {"xyz": rows[:, :3], "intensity": rows[:, 3]}
    points["label"] = random.integers(0, 3, count, np.uint16)
    packed = {name: values.copy() for name, values in points.items()}
    np.testing.assert_equal(results(Cloud(points, 10**6)), results(Cloud(packed, 10**6)))
