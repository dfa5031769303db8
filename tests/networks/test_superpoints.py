"""The minimum cut, cut pursuit, and the graph that is built on them."""

from itertools import product

import numpy as np
import pytest

pytest.importorskip("torch")

from lidartools.kernels.cuts import minimum_cut
from lidartools.learn.model import ModelInput
from lidartools.learn.networks import cut_pursuit, superpoints


@pytest.mark.parametrize("seed", range(20))
def test_minimum_cut_is_the_best_of_all_sides(seed):
    random, nodes = np.random.default_rng(seed), 11
    graph = cut_pursuit.both_ways(*random.integers(nodes, size=(2, 25)), random.random(25), nodes)
    excess, side = random.normal(size=nodes) * 2, np.empty(nodes, bool)
    arcs = graph.indptr, graph.indices, np.argsort(graph.indices, kind="stable")
    minimum_cut(*(a.astype(np.int32) for a in arcs), graph.data.copy(), excess.copy(), side)
    sides = np.array([side, *product([False, True], repeat=nodes)])
    costs = sides @ excess + ((sides @ graph.toarray()) * ~sides).sum(1)
    assert costs[0] == pytest.approx(costs.min())


def test_cut_pursuit_finds_the_steps_that_are_worth_a_border():
    truth = np.repeat(range(4), [30, 10, 40, 20])
    signal = np.array([0, 2, 1, 3])[truth, None] + np.random.default_rng(0).normal(0, 0.1, (100, 2))
    chain = signal, np.arange(99), np.arange(1, 100)
    assert (cut_pursuit.partition(*chain, np.full(99, 1.0), 1) == truth).all()
    assert not cut_pursuit.partition(*chain, np.full(99, 1e3), 1).any()
    assert np.bincount(cut_pursuit.partition(*chain, np.full(99, 1.0), 15)).min() >= 15


def test_shapes_of_a_pole_and_a_floor():
    pole = np.arange(9.0)[:, None] * [0, 0, 1]
    floor = np.array([(x, y, 0.0) for x in range(3) for y in range(3)])
    found = superpoints.shapes(np.stack([pole, floor]))
    np.testing.assert_allclose(found, [[1, 0, 0, 1], [0, 1, 0, 0]], atol=1e-5)


def test_a_wall_and_a_floor_part_and_are_joined_both_ways():
    floor = np.array([(x, y, 0) for x in range(1, 25) for y in range(25)]) * 0.2
    xyz = np.vstack([floor, floor[:, ::-1]]).astype(np.float32)
    blank = np.zeros(len(xyz), np.float32), np.zeros(len(xyz), np.uint16)
    graph = superpoints.build(ModelInput(xyz, *blank, False, None))
    clear = floor[:, 0] > 0.7
    assert not set(graph["part"][:600][clear]) & set(graph["part"][600:][clear])
    assert len(graph["size"]) < 30
    gaps = dict(zip(map(tuple, graph["ends"]), graph["gap"], strict=True))
    for (source, target), gap in gaps.items():
        np.testing.assert_allclose(gaps[target, source], -gap, atol=1e-5)
