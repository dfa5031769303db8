"""Regions of boxes and the cells of points, against the same on dense grids."""

import numpy as np
import pytest
from scipy import ndimage

from lidartools.kernels import ground_cells
from lidartools.ops.delivery import outline, regions

SIDE, MARGIN = 40, 10


def random_boxes(random, most=25):
    low = random.integers(-SIDE // 2, SIDE // 2 - 8, (random.integers(1, most), 2))
    return np.hstack([low, low + random.integers(1, 9, low.shape)])


def painted(boxes, values=None):
    grid = np.zeros((SIDE + 2 * MARGIN,) * 2, int)
    for number, (west, south, east, north) in enumerate(boxes + SIDE // 2 + MARGIN):
        grid[south:north, west:east] += 1 if values is None else values[number]
    return grid


@pytest.mark.parametrize("seed", range(40))
def test_regions_agree_with_a_grid(seed):
    random = np.random.default_rng(seed)
    boxes, side = random_boxes(random, 60), int(random.integers(1, 6))
    depth, corners, square = painted(boxes), regions.corners_of(boxes), np.ones((side, side), bool)
    assert regions.summed_area(corners) == regions.summed_area(regions.reduced(corners))
    assert regions.summed_area(corners) == depth.sum()
    for times in (1, 2):
        region = regions.covered(corners, times)
        assert np.array_equal(painted(region), depth >= times)
        assert (
            regions.holds_square(region, side)
            == ndimage.binary_erosion(depth >= times, square).any()
        )

    frame, empty = regions.open_ground(boxes, side)
    free = (painted(frame) > 0) & (depth == 0)
    assert np.array_equal(painted(empty), ndimage.binary_opening(free, square))

    expected, count = ndimage.label(painted(empty))
    found = painted(empty, regions.connected_parts(empty) + 1)
    assert (
        len(set(zip(found.flat, expected.flat, strict=True))) == count + 1 == len(np.unique(found))
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("level", [0, 3])
def test_cells_are_those_of_the_finite_points(dtype, level):
    random = np.random.default_rng(level)
    xyz = random.normal(0, 30, (1500, 3)).astype(dtype).repeat(2, axis=0)
    xyz[random.integers(0, 3000, 50), random.integers(0, 3, 50)] = [np.nan, np.inf] * 25
    finite, scale = np.isfinite(xyz).all(axis=1), np.array([8.0, 2.4384])
    bounds, valid = np.array([np.inf, np.inf, -np.inf, -np.inf]), np.empty(len(xyz), bool)
    keys, masks = np.empty((2, len(xyz)), np.int64)
    count = ground_cells.mark_cells(xyz, scale, level, bounds, valid, keys, masks)
    cells = outline.Cells.joining(keys[:count], masks[:count], level).doubled().doubled()
    places = np.floor(xyz[finite, :2] * scale).astype(int) + ground_cells.OFFSET
    expected = np.unique(places[:, ::-1] >> level + 2, axis=0).tolist()
    assert cells.number() == len(expected)
    boxes = []
    for row, column in expected:
        if not boxes or boxes[-1][1] != row or column - boxes[-1][2] >= 3:
            boxes.append([column, row, None, row + 1])
        boxes[-1][2] = column + 1
    runs = np.empty((len(expected), 4), np.int64)
    assert runs[: ground_cells.find_runs(cells.keys, cells.masks, 3, runs)].tolist() == boxes
    assert np.array_equal(valid, finite)
    assert bounds.tolist() == [*xyz[finite, :2].min(axis=0), *xyz[finite, :2].max(axis=0)]


def test_an_outline_keeps_its_area_within_its_limits_in_any_blocks_and_order(monkeypatch):
    monkeypatch.setattr(outline, "_MOST_STRIPS", 400)
    monkeypatch.setattr(outline, "_MOST_CORNERS", 100)
    random = np.random.default_rng(0)
    xyz = random.uniform(-50, 50, (200_000, 3))
    xyz = xyz[np.hypot(xyz[:, 0], xyz[:, 1]) < 50]
    found = []
    for blocks in ([xyz], np.array_split(xyz[np.argsort(xyz[:, 0])], 7)):
        outliner = outline.Outliner((1, 1, 1))
        for block in blocks:
            outliner.add(block)
        found.append(outliner.finish())
    whole, in_blocks = found
    assert np.array_equal(whole.corners, in_blocks.corners) and whole[1:] == in_blocks[1:]
    assert len(whole.corners[0]) <= 100
    for area in (whole.area, regions.summed_area(whole.corners)):
        assert area / regions.PER_METRE**2 == pytest.approx(np.pi * 50**2, rel=0.04)
