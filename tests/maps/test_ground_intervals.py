"""Intervals from blocks of ground."""

import numpy as np
import pytest
from support import error, result, run
from writers import write_las

import lidartools
from benchmarks.coverage import coverage, survey


def test_chosen_blocks_cover_the_truth_where_small_ones_do_not():
    chosen, small = (coverage(100, size, range(1000, 1020)) for size in (None, 100))
    assert chosen["size"] > 200
    assert min(chosen["accuracy"], chosen["miou"]) >= 0.85 and small["accuracy"] <= 0.8


def test_errors_that_are_not_alike_get_small_blocks():
    scores = lidartools.evaluate(lidartools.from_arrays(**survey(1000, 0)), ci=True)
    low, high = scores["ci"]["accuracy"]
    binomial = 1.96 * np.sqrt(0.15 * 0.85 / scores["labelled_points"])
    assert (high - low) / 2 == pytest.approx(binomial, rel=0.2)
    assert scores["ci"]["block_size"] <= 128


def write_survey(name, points, rows=slice(None), shift=0):
    xyz, label, predicted = (points[key][rows] for key in ("xyz", "label", "prediction"))
    write_las(name, label, xyz - shift, predicted=predicted)


def intervals(*arguments):
    return result("evaluate", *arguments, "--prediction-field", "predicted", "--ci")["ci"]


def test_blocks_lie_on_the_maps_grid_however_it_is_cut_into_files():
    points = survey(1001, 20, side=400)
    write_survey("whole.las", points)
    west = points["xyz"][:, 0] < 292_130
    write_survey("tiles/west.las", points, west)
    write_survey("tiles/east.las", points, ~west)
    whole = intervals("whole.las", "--block-size", 100)
    assert whole == intervals("tiles", "--block-size", 100)
    assert (whole["blocks"], whole["block_size"], whole["block_frames"]) == (16, 100, None)
    chosen = intervals("whole.las")
    assert chosen["miou"] == intervals("whole.las", "--block-size", chosen["block_size"])["miou"]


def test_slivers_do_not_count_as_blocks():
    points = survey(1002, 20, side=205)
    write_survey("map.las", points)
    found = intervals("map.las", "--block-size", 100)
    assert found["blocks"] == 9 and found["miou"] is None
    assert "about 4 of 100 m" in found["problem"]


def test_rooms_about_their_own_origins_are_blocks_themselves():
    for room in range(9):
        write_survey(f"rooms/{room}.las", survey(room, 0, side=50), shift=[292_025, 6_832_025, 0])
    found = intervals("rooms")
    assert found["blocks"] == 9 and "block_size" not in found and found["miou"]


def test_two_models_are_paired_on_the_same_blocks():
    write_survey("map.las", survey(1003, 20, side=400))
    field = ("--prediction-field", "predicted")
    scores = result("evaluate", "map.las", "map.las", *field, "--against", "map.las")
    assert scores["against"]["ci"]["miou"] == [0, 0] and scores["ci"]["block_size"]
    assert "blocks of" in run("evaluate", "map.las", *field, "--ci").stdout


def test_a_size_that_would_do_nothing_is_refused(predicted):
    assert "--ci" in error("evaluate", predicted, "--block-size", 50, status=2)
    assert "--block-frames" in error("evaluate", predicted, "--ci", "--block-size", 50)
    both = ("--block-size", 50, "--block-frames", 2)
    assert "--block-frames" in error("evaluate", predicted, "--ci", *both, status=2)
