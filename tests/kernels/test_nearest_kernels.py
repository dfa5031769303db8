"""The tree's searches, against comparing every pair."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from lidartools.kernels import nearest
from lidartools.ops.kd_tree import Tree

#: On a small grid, ties and duplicates are the rule.
CLOUDS = st.integers(0, 2**32), st.sampled_from([1, 2, 40, 300]), st.sampled_from([1, 3, 9, 500])


@settings(max_examples=60)
@given(*CLOUDS, st.sampled_from([0.0, 1.0, 3.0, np.inf]))
def test_the_nearest_point_is_found_and_ties_go_to_the_lowest_position(seed, count, side, reach):
    random = np.random.default_rng(seed)
    points, queries = (random.integers(0, side, (n, 3)).astype(float) for n in (count, 50))
    tree, rows = Tree.of(points, 4)
    assert (points[rows] == tree.xyz).all()
    best, found = np.full((50, 4), np.inf), np.empty(50, np.int32)
    best[:, 0] = reach**2
    nearest.find_nearest(queries, *tree, best, found)
    twins = tree.twins()
    for query, winner in zip(queries, found, strict=True):
        squared, *place = min((((point - query) ** 2).sum(), *point) for point in points)
        assert (winner >= 0) == (squared <= reach**2)
        assert winner < 0 or (list(tree.xyz[winner]) == place and twins[winner] == winner)


@settings(max_examples=60)
@given(*CLOUDS)
def test_groups_are_the_components_of_close_pairs(seed, count, side):
    random = np.random.default_rng(seed)
    points, queries = random.integers(0, side, (count, 3)) * 0.9, random.random((60, 3)) * side
    tree, _ = Tree.of(points, 4)
    group, touched = tree.twins(), np.empty(60, np.int32)
    nearest.link_close(queries, *tree, group, touched)
    close = np.abs(queries[:, None] - tree.xyz).max(axis=2) < 1
    equal = (tree.xyz[:, None] == tree.xyz).all(axis=2)
    expected = connected_components((close.T.astype(int) @ close > 0) | equal)[1]
    assert ((group[:, None] == group) == (expected[:, None] == expected)).all()
    assert (touched == np.where(close.any(axis=1), group[close.argmax(axis=1)], -1)).all()
