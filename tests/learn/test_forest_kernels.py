"""The forest's kernels against slow references."""

import numpy as np
import pytest

from lidartools.kernels.forest import best_in_block, sum_in_block
from lidartools.kernels.forest_shapes import SHAPES, describe_shapes
from lidartools.learn.forest import features, sampling, trees
from lidartools.learn.forest.cells import cell_keys, number_cells
from lidartools.learn.model import ModelInput, Training


def blocks_by_brute_force(xyz, size):
    cells, cell_of = np.unique(np.floor(xyz / size), axis=0, return_inverse=True)
    return cell_of, [np.flatnonzero(np.abs(cells - cell).max(axis=1) <= 1) for cell in cells]


def slow_shapes(points, light, own, cell):
    values, vectors = np.linalg.eigh(np.cov(points.T, bias=True))
    thickness, width, length = np.sqrt(np.maximum(values, 0))
    rise = points[:, 2] - own[2]
    off_centre = np.hypot(*(points.mean(axis=0) - own)[:2])
    sizes = np.array([length, 4 * thickness, 2 * rise.std(), max(rise), -min(rise), 2 * off_centre])
    shares = [
        *np.array([length - width, width - thickness, thickness]) / length,
        *np.abs(vectors[2, [0, 2]]),
        *sizes / (sizes + cell),
        (light.mean() + 1) / 2,
        2 * light.std(),
    ]
    return [*(255 * np.clip(shares, 0, 1)), len(points)]


@pytest.fixture
def xyz():
    return np.random.default_rng(0).normal(0, (2, 2, 0.7), (1500, 3))


def test_shapes_are_those_of_each_block(xyz):
    grid = features.Grid(xyz, 0.5)
    cell_of, blocks = blocks_by_brute_force(xyz, 0.5)
    assert (grid.cell_of == cell_of).all()
    centroids = grid.centroids(xyz)
    assert np.array_equal(centroids.T, [grid.mean(axis) for axis in xyz.T])
    light = np.random.default_rng(1).random(len(grid), np.float32)
    shapes = np.empty((len(SHAPES), len(grid)), np.uint8)
    describe_shapes(centroids, light, grid.starts, grid.stops, 0.5, shapes)
    assert shapes[-1].tolist() == list(map(len, blocks))
    for cell, block in enumerate(blocks):
        if len(block) > 4:
            expected = slow_shapes(centroids[block], light[block], centroids[cell], 0.5)
            assert np.abs(shapes[:, cell] - expected).max() <= 0.51


def test_heights_are_those_of_each_column(xyz):
    column, blocks = blocks_by_brute_force(xyz[:, :2], 1.0)
    z = xyz[:, 2]
    low, high = (np.array([end(z[column == c]) for c in range(len(blocks))]) for end in (min, max))
    ground = np.array(
        [sorted([*low[b], *[low[c]] * (9 - len(b))])[1] for c, b in enumerate(blocks)]
    )
    sky = np.array([high[block].max() for block in blocks])
    low, high, ground, sky = (values[column] for values in (low, high, ground, sky))
    metres = np.maximum([z - low, high - z, high - low, z - ground, sky - z], 0)
    assert np.abs(features.heights(xyz, 1.0) - 255 * metres / (metres + 1)).max() <= 0.51


def test_the_best_class_of_a_block(xyz):
    grid = features.Grid(xyz, 0.5)
    chances = np.random.default_rng(2).integers(0, 99, (len(grid), 5)).astype(np.float32)
    best = np.empty(len(grid), np.int32)
    best_in_block(chances, grid.starts, grid.stops, best)
    blocks = blocks_by_brute_force(xyz, 0.5)[1]
    assert best.tolist() == [chances[block].sum(axis=0).argmax() for block in blocks]


@pytest.mark.parametrize("width", [1, 16, 19, 40])
def test_sums_over_blocks_are_added_in_the_cells_order(xyz, width):
    grid = features.Grid(xyz, 1.0)
    chances = np.random.default_rng(width).random((len(grid), width), np.float32)
    sums = np.empty_like(chances)
    sum_in_block(chances, grid.starts, grid.stops, sums)
    expected = [chances[block].cumsum(axis=0)[-1] for block in blocks_by_brute_force(xyz, 1.0)[1]]
    assert np.array_equal(sums, expected)


@pytest.mark.parametrize("count", [0, 1, 2000])
@pytest.mark.parametrize("spread", [0.01, 1, 1e5])
def test_cells_are_numbered_in_the_order_of_their_keys(count, spread):
    random = np.random.default_rng(count)
    xyz = random.normal(0, spread, (count, 3)).repeat(random.integers(1, 4, count), axis=0)
    keys = cell_keys(xyz, 0.1)
    expected = np.unique(keys, return_inverse=True)
    assert all(map(np.array_equal, number_cells(keys), expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("axes", [2, 3])
def test_keys_are_worked_out_in_the_type_of_the_coordinates(xyz, dtype, axes):
    points = xyz.round(1).astype(dtype)[:, :axes]
    index = np.pad(np.floor(points / 0.1).astype(np.int64), ((0, 0), (0, 3 - axes))) + 2**20
    assert np.array_equal(cell_keys(points, 0.1), index @ [2**42, 2**21, 1])


@pytest.mark.parametrize(("leaves", "count"), [(1, 3), (7, 512), (24, 1100), (32, 513)])
def test_votes_are_summed_tree_by_tree(leaves, count):
    random, splits = np.random.default_rng(leaves), (12, leaves - 1)
    arrays = {
        "parent": random.integers(0, np.arange(1, leaves), splits).astype(np.uint8),
        "feature": random.integers(0, 5, splits, np.uint8),
        "threshold": random.integers(0, 256, splits, np.uint8),
        "value": random.normal(size=(12, leaves)).astype(np.float32),
    }
    assert trees.fit_together(arrays, 5)
    rows, expected = random.integers(0, 256, (5, count), np.uint8), np.zeros((3, count), np.float32)
    for tree in range(12):
        leaf = np.zeros(count, int)
        for split in range(leaves - 1):
            parent, feature, threshold = (arrays[name][tree, split] for name in trees.PARTS[:3])
            leaf[(leaf == parent) & (rows[feature] > threshold)] = split + 1
        expected[tree % 3] += arrays["value"][tree, leaf]
    assert np.array_equal(trees.votes(arrays, rows, 3), expected)


def test_votes_are_lightgbms_own():
    rows = np.random.default_rng(3).integers(0, 256, (5000, 20), np.uint8)
    target = (rows[:, :6].sum(axis=1) // 150) % 3
    booster = trees.grow(rows, target, 8, 0, 1)
    arrays = trees.as_arrays(booster)
    assert arrays["threshold"][:, 10].min() < 255
    found = trees.votes(arrays, np.ascontiguousarray(rows.T), 3)
    assert np.abs(found.T - booster.predict(rows, raw_score=True)).max() < 1e-5


def test_mixed_trees_vote_the_mean_of_their_halves():
    rows = np.random.default_rng(4).integers(0, 256, (2000, 20), np.uint8)
    target = rows[:, 0] // 90
    halves = trees.grow(rows, target, 3, 0, 1, best_splits=True), trees.grow(rows, target, 2, 0, 1)
    expected = np.mean([half.predict(rows, raw_score=True) for half in halves], axis=0)
    found = trees.votes(trees.grow_mixed(rows, target, 5, 0, 1), np.ascontiguousarray(rows.T), 3)
    assert np.abs(found.T - expected).max() < 1e-5


def test_the_sample_is_balanced_and_bounded():
    xyz = np.column_stack([np.arange(1000), np.zeros((1000, 2))]).astype(np.float32)
    label = np.repeat(np.array([0, 1, 2, 3], np.uint16), [100, 800, 99, 1])
    clouds = [ModelInput(xyz, np.zeros(1000, np.float32), label, False, None)] * 10
    sample, counts = sampling.balanced_sample(Training(clouds, 5, 0, 2), features.Features(), 300)
    assert {k: len(rows) for k, rows in sample.items()} == {1: 100, 2: 100, 3: 10}
    assert counts == {1: 8000, 2: 990, 3: 10}
