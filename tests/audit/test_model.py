"""The evidence of a model, cross-validated or given, on a village with one wrong roof."""

import laspy
import numpy as np
import pyproj
import pytest
from support import error, result, run, write_frame

from lidartools.learn.auditing.folds import FOLDS, Folds

GROUND, TREE, BUILDING = 2, 5, 6
#: A corner of the blocks, so that the wrong roof lies within one.
CORNER = np.array([6e5, 6e6, 80])
WRONG_ROOF = (37.5, 37.5)
FEET = 0.3048


def village():
    """Lots of 15 m with a roof or a tree each: coordinates, true classes, and the wrong roof."""
    random = np.random.default_rng(0)
    plan = random.random((10_000, 2)) * 90
    lot, offset = plan // 15, plan % 15 - 7.5
    built, is_covered = lot.sum(axis=1) % 2 == 0, np.abs(offset).max(axis=1) < 4.5
    classes = np.where(is_covered, np.where(built, BUILDING, TREE), GROUND)
    heights = [6.0, random.uniform(3, 12, len(plan))]
    z = np.select([classes == BUILDING, classes == TREE], heights) + random.normal(0, 0.02, 10_000)
    return np.column_stack([plan, z]), classes, np.abs(plan - WRONG_ROOF).max(axis=1) < 4.5


XYZ, TRUE, ON_ROOF = village()
LABELS = np.where(ON_ROOF, TREE, TRUE)


def write_map(name="map.las", classes=LABELS, unit=1.0, epsg=2154, withheld=False):
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = [0.001] * 3, CORNER
    header.add_crs(pyproj.CRS.from_epsg(epsg))
    las = laspy.LasData(header)
    las.xyz, las.classification = XYZ / unit + CORNER, classes
    las.withheld = np.broadcast_to(withheld, len(XYZ))
    las.write(name)
    return name


def audit(*arguments):
    return result("audit", *arguments, "--labels", "asprs", "--evidence", "model")


def assert_is_the_roof(found, unit=1.0, points=ON_ROOF.sum()):  # noqa: B008
    assert (found["label"], found["suggested"]) == ("high vegetation", "building")
    assert np.abs((found["centre"] - CORNER)[:2] * unit - WRONG_ROOF).max() < 4.5
    assert 0.9 * points <= found["points"] <= points


@pytest.fixture
def long_files(monkeypatch):
    monkeypatch.setattr("lidartools.formats.clouds.content.BLOCK_POINTS", 2000)


def test_a_roof_labelled_as_vegetation_comes_first_with_any_number_of_threads():
    found = audit(write_map(), "-j", 1)
    assert_is_the_roof(found["suspects"][0])
    assert "30 m blocks with a gap of 5.0 m" in found["evidence_used"]["model"]
    assert audit("map.las", "-j", 3)["suspects"] == found["suspects"]


def test_a_long_map_in_feet_with_withheld_points(long_files):
    withheld = np.arange(len(XYZ)) % 5 == 0
    found = audit(write_map(unit=FEET, epsg=2222, withheld=withheld))
    assert_is_the_roof(found["suspects"][0], FEET, (ON_ROOF & ~withheld).sum())


def test_no_model_learns_from_within_the_gap_of_its_ground():
    from scipy.spatial import cKDTree

    plan = np.random.default_rng(0).uniform(-100, 100, (20_000, 2))
    stripes = Folds(30.0, {}).stripes(type("Frame", (), {"key": "map"}), plan)
    for fold in range(FOLDS):
        judged, learnt = plan[stripes.fold == fold], plan[stripes.clear_of(fold)]
        assert 5 <= cKDTree(judged).query(learnt)[0].min() < 5.5
        assert len(learnt) > len(plan) / 4


def write_scores(sureness):
    """For ASPRS's codes from 0."""
    scores = np.zeros((len(XYZ), 7), np.float32)
    scores[np.arange(len(XYZ)), TRUE] = 1
    scores[ON_ROOF, BUILDING], scores[ON_ROOF, TREE] = sureness, 1 - sureness
    np.save("scores.npy", scores)
    return "--predictions", "scores.npy"


def test_given_probabilities_count_only_where_they_are_confident():
    (found,) = audit(write_map(), *write_scores(0.95))["suspects"]
    assert_is_the_roof(found)
    assert "takes it for building, which it finds 0.90 more probable" in found["evidence"]
    assert audit("map.las", *write_scores(0.6))["suspects"] == []


def test_given_probabilities_on_a_map_in_many_tiles(long_files, monkeypatch):
    from lidartools.learn.auditing.predictions import Predicted
    from lidartools.ops.context import Tiles

    monkeypatch.setattr(Predicted, "tiles", Tiles(0.0, Predicted.tiles.columns, 3000))
    (found,) = audit(write_map(), *write_scores(0.99))["suspects"]
    assert_is_the_roof(found)


def test_given_classes_without_probabilities_are_used_and_said_to_be_weaker():
    found = audit(write_map(), "--predictions", write_map("predicted.las", TRUE))
    assert_is_the_roof(found["suspects"][0])
    assert "no probabilities" in found["evidence_used"]["model"]
    assert "probable" not in found["suspects"][0]["evidence"]


def test_a_model_that_was_trained_on_these_labels_is_warned_of():
    run("train", write_map(), "--labels", "asprs", "--trees", 2, "--samples", 300, "-o", "m.h5")
    run("predict", "map.las", "--model", "m.h5", "--probabilities", "-o", "p.h5")
    done = run("audit", "map.las", "--labels", "asprs", "--predictions", "p.h5")
    assert "has learnt their wrong labels" in " ".join(done.stderr.split())


def test_a_map_of_one_class_is_refused():
    write_map(classes=np.full(len(XYZ), GROUND))
    assert "fewer than two classes" in error("audit", "map.las", "--evidence", "model")


def test_a_short_drive_without_poses_is_not_cross_validated():
    for frame in range(3):
        write_frame("data", np.where(TRUE == GROUND, 40, 50), XYZ - (45, 45, 2), frame=frame)
    assert "lidartools register" in result("audit", "data")["evidence_not_used"]["model"]
