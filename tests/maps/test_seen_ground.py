"""A model knows the points that it was trained on, however a map has been cut since."""

import numpy as np
import pyproj
from support import result, run
from writers import write_las

from lidartools.learn.marks import marks_of

CORNER = np.array([770_500, 6_277_500, 20])


def test_tiles_that_hold_the_training_patches_count_as_seen():
    random = np.random.default_rng(0)
    for number in range(3):
        xyz = (random.random((4000, 3)) * [19.9, 19.9, 4] + CORNER + [20 * number, 0, 0]).round(2)
        write_las(f"tiles/{number}.las", np.where(xyz[:, 2] > 22, 6, 2), xyz, pyproj.CRS(2154))
    run("tile", "tiles", "--size", 10, "-o", "patches.h5")
    run("train", "patches.h5", "--scenes", "x77051*,x77052*", "--trees", 2, "-o", "forest.h5")
    run("predict", "tiles", "--model", "forest.h5", "-o", "predicted.h5")
    assert result("evaluate", "predicted.h5")["frames_seen_in_training"] == 2
    assert result("evaluate", "predicted.h5", "--scenes", "2")["frames_seen_in_training"] == 0


def test_the_marks_that_stored_models_hold_do_not_change():
    xyz = np.indices((40, 40, 4)).reshape(3, -1).T * 0.25 + CORNER
    expected = []
    for point in xyz:
        mark = factor = 0x9E3779B97F4A7C15
        for value in point:
            mark = (mark ^ (mark >> 32) ^ round(value * 1000)) * factor % 2**64
        expected += [mark] if mark < 2**56 else []
    assert 10 < len(expected) < 50
    unplaced = [[np.nan, 0, 0], [0, np.inf, 0]]
    assert marks_of(np.vstack([xyz[::-1] + 1e-8, unplaced])).tolist() == sorted(expected)
