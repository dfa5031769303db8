import numpy as np
import reference
from clouds import clouds
from hypothesis import given
from hypothesis import strategies as st

from lidartools.ops.sample import METHODS, Sample, choose
from lidartools.ops.tree import PointTree, farthest_points
from lidartools.ops.unproject import Unproject, Voting, true_classes

whole_clouds = clouds(invalid=False, maps=True, least=1)


@given(whole_clouds, st.sampled_from([1, 3, 40]))
def test_nearest_neighbours(cloud, k):
    xyz = cloud["xyz"]
    queries = np.concatenate([xyz[:20], xyz[-20:] + 0.25])
    found, squared = PointTree(xyz).nearest(queries, k)
    for query, indices, lengths in zip(queries, found, squared, strict=True):
        distances = reference.squared_distances(xyz, query)
        nearest = np.argsort(distances, kind="stable")[:k]
        assert (indices.tolist(), lengths.tolist()) == (
            nearest.tolist(),
            distances[nearest].tolist(),
        )


@given(whole_clouds, st.sampled_from([1, 50, 600]))
def test_farthest_points(cloud, count):
    xyz, first = cloud["xyz"], len(cloud["xyz"]) // 2
    assert farthest_points(xyz, count, first).tolist() == reference.farthest(xyz, count, first)


@given(clouds(), st.sampled_from(METHODS))
def test_a_sample_is_of_valid_points_and_the_rest_follow_the_nearest(cloud, method):
    points, layers = cloud.through(
        Sample(method, 20, 0), Unproject("sample", true_classes, Voting())
    )
    index = layers["sample"]["index"]
    valid = [i for i, point in enumerate(cloud["xyz"].tolist()) if reference.is_valid(point)]
    assert len(set(index) & set(valid)) == len(index) == min(20, len(valid))
    expected = np.zeros(len(cloud["xyz"]))
    for i in valid:
        expected[i] = cloud["label"][
            index[reference.squared_distances(cloud["xyz"][index], cloud["xyz"][i]).argmin()]
        ]
    assert np.array_equal(points["prediction"], expected)


def test_inverse_density_evens_out_a_dense_patch_and_a_sparse_one():
    random = np.random.default_rng(0)
    xyz = np.concatenate([random.random((18000, 3)), random.random((2000, 3)) + 5]) * [1, 1, 0]
    sparse = {method: (choose(xyz, method, 400, random) >= 18000).mean() for method in METHODS}
    assert sparse["random"] < 0.15
    assert 0.42 < sparse["inverse-density"] < 0.58
