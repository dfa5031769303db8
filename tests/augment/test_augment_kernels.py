"""The kernels of `augment`, against slow references."""

import numpy as np
import pytest

from lidartools.kernels import augment as kernels
from lidartools.ops.augment.points import joined


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 1000])
def test_joined_points_are_those_that_numpy_picks(count):
    random = np.random.default_rng(count)

    def block(width):
        scan = random.random((count, width), np.float32)
        # Only a scan of four columns has the intensity in its fourth.
        points = {"xyz": scan[:, :3], "intensity": scan[:, -1]}
        for dtype, shape in (("u1", ()), ("u2", ()), ("u2", (3,)), ("f2", (4,)), ("f8", (3,))):
            points[f"{dtype} {shape}"] = random.integers(200, size=(count, *shape)).astype(dtype)
        return points

    choices = [random.random(count) < share for share in (0, 0.02, 0.5, 0.99, 1)]
    choices += [np.arange(count) // 150 % 2 == 1, random.permutation(count)[::2]]
    for widths in ((4, 4), (3, 3), (5, 5), (4, 3)):
        one, two = map(block, widths)
        for first, second in zip(choices, choices[1:] + choices[:1], strict=True):
            found = joined((one, first), (two, second))
            for name in one:
                wanted = np.concatenate([one[name][first], two[name][second]])
                np.testing.assert_array_equal(found[name], wanted, strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_turns_are_counted_across_gaps_and_jitter_at_the_seam(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(100, 1500, 20)
    yaws = [np.append([0.01, -0.01], np.sort(random.uniform(0, 6.28, n))) for n in counts]
    yaw, beam = np.concatenate(yaws), np.repeat(np.arange(20), counts + 2)
    points = np.column_stack([np.cos(yaw), np.sin(yaw), -beam / 50]).astype(np.float32) * 9
    lost = (random.random(len(beam)) < 0.1) & (yaw != 0.01)
    points[lost] = random.choice([0, 0.1, np.nan, np.inf], (lost.sum(), 1))
    turn = np.empty(len(points), np.int16)
    assert kernels.number_turns(points, 0.5, turn) == 20
    np.testing.assert_array_equal(turn, np.where(lost, -1, beam))


@pytest.mark.parametrize("width", [3, 4, 5])
@pytest.mark.parametrize("count", [0, 1, 16, 531])
def test_masks_and_moves_are_those_of_numpy(count, width):
    random = np.random.default_rng(count)
    points = random.normal(0, 10, (count, width)).astype(np.float32)
    lost = random.random(count) < 0.2
    points[lost, :3] = random.choice([0, np.nan, np.inf], (lost.sum(), 1))
    xyz = np.where(lost[:, None], 1, points[:, :3]).astype(float)
    x, y, z = xyz.T
    # The last flag shows a write past the end.
    flags = np.ones(count + 1, bool)

    kernels.in_half_turn(points, 0.6, -0.8, flags[:-1])
    np.testing.assert_array_equal(flags, [*(~lost & (0.6 * x > 0.8 * y)), True])
    slopes = np.array([0.5, -0.1, -1], np.float32)
    kernels.in_odd_bands(points, slopes, flags[:-1])
    below = (z / np.hypot(x, y))[:, None] <= slopes
    np.testing.assert_array_equal(flags, [*(~lost & (below.sum(axis=1) % 2 == 1)), True])

    matrix, centre = random.normal(size=(3, 3)), random.normal(size=3)
    out = np.empty((count, 3), np.float32)
    kernels.move(points, matrix, centre, True, out)
    wanted = np.where(lost[:, None], points[:, :3], (xyz - centre) @ matrix.T + centre)
    np.testing.assert_allclose(out, wanted, rtol=1e-6)
