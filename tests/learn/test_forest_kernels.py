"""The forest's kernels against slow references."""

import numpy as np
import pytest

from lidartools.kernels.forest import SHAPES, best_in_block, describe_shapes
from lidartools.learn.forest import features, sampling, trees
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
    centroids = np.column_stack([grid.mean(axis) for axis in xyz.T])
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
