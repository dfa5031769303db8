"""The searches behind propagation, against slow references."""

import numpy as np
import pytest

from lidartools.kernels import sight
from lidartools.ops.kd_tree import Tree


@pytest.mark.parametrize("seed", range(3))
def test_nearest_points_and_rivals_match_a_full_search(seed):
    random = np.random.default_rng(seed)
    tree, _ = Tree.of(random.uniform(0, 4, (700, 3)))
    classes = ((tree.xyz[:, 0] + random.normal(0, 0.2, 700)).clip(0, 3.9)).astype(np.uint16)
    queries = random.uniform(-1, 5, (400, 3))
    distances = np.linalg.norm(queries[:, None] - tree.xyz, axis=2)
    nearest = np.where(distances.min(axis=1) <= 0.4, distances.argmin(axis=1), -1)
    assert np.array_equal(tree.nearest_within(queries, 0.4), nearest)

    own, radii = random.integers(1, 4, 400).astype(np.uint16), random.uniform(0, 1, 400)
    rivals = (distances <= radii[:, None]) & (classes > 0) & (classes != own[:, None])
    assert 0 < rivals.any(axis=1).sum() < 400
    assert np.array_equal(tree.have_rivals(queries, own, radii, classes), rivals.any(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_a_place_is_empty_only_between_beams_that_went_further(seed):
    def rays(pitch, yaw):
        pitch, yaw = np.radians(pitch), np.radians(yaw)
        flat = np.cos(pitch)
        return np.column_stack([flat * np.cos(yaw), flat * np.sin(yaw), np.sin(pitch)])

    # Sixteen beams, two degrees apart, inside a sphere of 20 m.
    pitch, yaw = np.meshgrid(np.arange(-15, 16, 2), np.arange(0, 360, 0.2))
    image = np.empty((450, 900), np.float32)
    sight.least_ranges(20 * rays(pitch.ravel(), yaw.ravel()), image)

    random = np.random.default_rng(seed)
    pitch, reach = random.uniform(-90, 90, 5000), random.uniform(1, 30, 5000)
    empty = np.empty(5000, bool)
    places = reach[:, None] * rays(pitch, random.uniform(0, 360, 5000))
    sight.seen_through(places, image, 8, 0.5, empty)
    clear = abs(abs(pitch) - 15) > 0.4
    assert np.array_equal(empty[clear], ((abs(pitch) < 15) & (reach < 19.5))[clear])
