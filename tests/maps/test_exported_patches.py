"""Patches keep their meaning through other commands and formats."""

import numpy as np
import pyproj
import pytest
from support import error, result, run, write_frame
from writers import write_las

CORNER = np.array([770_500, 6_277_500, 20])


@pytest.fixture
def accuracy():
    """Of the predictions in two tiles of 20 m, one of which has a stray point."""
    random, right = np.random.default_rng(0), 0
    for number in range(2):
        xyz = random.random((500, 3)) * [19.9, 19.9, 4] + CORNER + [20 * number, 0, 0]
        xyz[0, 0] += 5000 * number
        truth, guessed = random.choice([2, 3, 6], (2, len(xyz)))
        predicted = np.where(random.random(len(xyz)) < 0.8, truth, guessed)
        write_las(f"tiles/{number}.las", truth, xyz, pyproj.CRS(2154), predicted=predicted)
        right += (truth == predicted).sum()
    return right / 1000


def test_margins_stay_marked_when_other_columns_are_kept(accuracy):
    cut = "--size", 10, "--overlap", 4, "--prediction-field", "predicted"
    run("tile", "tiles", *cut, "-o", "patches.h5")
    run("convert", "patches.h5", "--keep", "intensity", "-o", "small.h5")
    assert result("evaluate", "small.h5")["accuracy"] == accuracy


def test_codes_are_not_read_as_the_ids_of_an_export_that_counts_from_zero(accuracy):
    run("tile", "tiles", "--size", 20, "--prediction-field", "predicted", "-o", "patches.h5")
    run("convert", "patches.h5", "--to", "pointcept", "-o", "export")
    run("convert", "patches.h5", "--to", "laz", "-o", "coded")
    scored = "evaluate", "export", "coded", "--match", "order"
    assert "--prediction-ids class" in error(*scored)
    assert result(*scored, "--prediction-ids", "class")["accuracy"] == accuracy


def test_such_an_export_takes_known_classes_by_name():
    car, road, building = 10, 40, 50
    write_frame("drive", [car, road, road, building], predictions=[car, road, car, building])
    run("convert", "drive", "--label-set", "semantickitti", "-o", "drive.h5")
    run("convert", "drive.h5", "--to", "pointcept", "-o", "export")
    assert result("evaluate", "export", "drive.h5")["accuracy"] == 0.75


def test_a_stray_point_does_not_swell_the_size_of_patch_that_split_advises(accuracy):
    assert "--size 2 " in error("split", "tiles", "-o", "lists")
