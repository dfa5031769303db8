"""Means that stand side by side, or are ranked, are over one list of classes."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, error, result, run, write_frame, write_predictions

import lidartools
from lidartools.ops.evaluate.confusion import ONE_BIN, DenseConfusion, SparseConfusion

CAR, PERSON, ROAD, BUILDING, POLE = 10, 30, 40, 50, 80
TRUTH = [CAR] * 1000 + [ROAD] * 1000


def predicted(right, strays=0):
    """`right` of the cars are found and the rest called road, but for `strays` called poles."""
    return [CAR] * right + [POLE] * strays + [ROAD] * (2000 - right - strays)


def scored(name, truth, predictions, *tags, rule="default"):
    write_frame(name, truth, predictions=predictions)
    run("evaluate", name, "--rule", rule, *(f"--tag={tag}" for tag in tags), "-o", f"{name}.json")
    return f"{name}.json"


def test_a_stray_class_in_one_run_does_not_bend_the_curve():
    def gain(strays):
        files = [
            scored(
                f"{strays}-{size}-{seed}",
                TRUTH,
                predicted(right + seed, strays if (size, seed) == (1, 0) else 0),
                f"size={size}",
                f"seed={seed}",
            )
            for size, right in ((0.25, 800), (0.5, 840), (1, 860))
            for seed in range(3)
        ]
        found = result("compare", *files)
        assert found["classes_in_mean"] == ["car", "road"]
        return found["curves"][0]["overall"]["fit"]["gain"]

    assert gain(3) == pytest.approx(gain(0), abs=5e-4)
    assert gain(0) > 0.005
    assert lidartools.load("3-1-0.json")["miou"] < 0.6


def test_a_benchmark_that_counts_every_class_keeps_its_own_mean():
    files = [
        scored(name, TRUTH, predicted(800, strays), f"model={name}", rule="semantickitti")
        for name, strays in (("a", 0), ("b", 3))
    ]
    found = result("compare", *files)
    assert [cell["mean"] for cell in found["cells"]] == [lidartools.load(f)["miou"] for f in files]
    assert len(found["classes_in_mean"]) == 19


def test_a_rule_that_drops_points_does_not_drop_their_class():
    files = [
        scored("a", TRUTH, predicted(1000), "model=a", rule="bonnetal"),
        scored("b", TRUTH, [0] * 1000 + [ROAD] * 1000, "model=b", rule="bonnetal"),
    ]
    cells = result("compare", *files, "--metric", "miou_present")["cells"]
    assert [cell["mean"] for cell in cells] == [1, 0.5]


def test_test_sets_are_compared_over_the_classes_that_all_hold():
    town = scored("town", [CAR, ROAD, PERSON, POLE], [CAR, ROAD, POLE, PERSON], "test=town")
    motorway = scored("motorway", [CAR, ROAD], [CAR, ROAD], "test=motorway")
    found = result("compare", town, motorway)
    assert [cell["mean"] for cell in found["cells"]] == [1, 1, 1]
    assert found["cells"][0]["iou"]["person"] == 0
    assert "over the 2 classes" in run("compare", town, motorway).stdout

    park = scored("park", [PERSON], [PERSON], "test=park")
    assert "--metric accuracy" in error("compare", motorway, park)
    assert result("compare", motorway, park, "--metric", "accuracy")["classes_in_mean"] is None


def test_scores_of_format_version_1_are_compared_on_one_list():
    stored = ROOT / "tests/stored/v1/scores.h5"
    run("info", stored)
    before = dict(lidartools.load(stored))
    assert before["scored"] == "the column prediction"
    # The same run, on a truth without its first class, which it still predicts somewhere.
    edited = json.loads(json.dumps(before)) | {"tags": {"test": "other"}}
    edited["confusion"][1] = [0] * 11
    for key in ("scored", "passed_over"):
        del edited[key]
    Path("edited.json").write_text(json.dumps(edited))
    cells = result("compare", stored, "edited.json")["cells"]
    shared = np.mean(list(before["iou"].values())[1:])
    assert [cell["mean"] for cell in cells[:2]] == pytest.approx([shared, shared])


def test_the_difference_from_another_model_and_its_interval_ignore_a_stray_class():
    for frame in range(10):
        write_frame("data", TRUTH, predictions=predicted(900, 3 * (frame == 0)), frame=frame)
        write_predictions("other", predicted(880), frame=frame)
    arguments = ["evaluate", "data", "--against", "other", "--rule", "default", "--block-frames", 1]
    found = result(*arguments)
    against = found["against"]
    assert found["miou"] < 0.61 < against["other"]["miou"]
    difference = found["miou_present"] - against["other"]["miou_present"]
    assert against["difference"]["miou"] == pytest.approx(difference)
    assert 0.015 < against["ci"]["miou"][0] <= difference <= against["ci"]["miou"][1] < 0.02
    table = run(*arguments).stdout
    assert "mIoU over the truth's classes differs by +0.018" in table
    assert f"{found['miou']:.3f}" in table


def test_parts_of_a_breakdown_are_shown_over_the_classes_that_all_hold():
    write_frame("data", [CAR, ROAD, POLE], predictions=[CAR, ROAD, PERSON], scene="00")
    write_frame("data", [CAR, CAR, ROAD, ROAD], predictions=[CAR, ROAD, ROAD, ROAD], scene="01")
    arguments = ["evaluate", "data", "--by", "scene,range", "--rule", "default"]
    found = result(*arguments)
    assert [part["miou_shared"] for part in found["by_scene"].values()] == pytest.approx(
        [1, 7 / 12]
    )
    assert found["by_range"][1]["miou_shared"] is None
    table = run(*arguments).stdout.partition("By scene")[2]
    assert "over the 2 classes" in table
    assert f"{found['by_scene']['00']['miou']:.3f}" not in table.partition("Most common")[0]


def test_a_report_gives_its_scores_a_mean_over_the_classes_that_all_hold():
    files = [scored("a", TRUTH, predicted(1000)), scored("b", [CAR, POLE], [CAR, ROAD])]
    run("report", *files, "-o", "report.html")
    assert Path("report.html").read_text().count("mIoU is 1.000 over the 1 class that all") >= 2


def test_specks_do_not_decide_the_worst_frame():
    specks = [PERSON, POLE, BUILDING]
    write_frame("data", TRUTH + specks, predictions=TRUTH + [ROAD] * 3)
    write_frame("data", TRUTH, predictions=predicted(800), frame=1)
    ranked = result("evaluate", "data", "--by", "frame")["by_frame"]
    assert [frame["frame"] for frame in ranked] == ["000001", "000000"]


def test_the_frames_of_sequence_08_rank_the_same_without_their_specks(data, kitti):
    predictions = data / "predictions/squeezeseg"
    ranked = lidartools.evaluate(kitti, predictions, scenes="08", by="frame")["by_frame"]
    without, specks = {}, 0
    for frame in lidartools.open(kitti, predictions=predictions, scenes="08"):
        truth, guess = frame["label"], frame["prediction"]
        sizes = np.bincount(truth)
        specks += np.count_nonzero((sizes > 0) & (sizes < 10))
        kept = (truth > 0) & (sizes[truth] >= 10)
        truth, guess = truth[kept], guess[kept]
        without[frame["name"]] = sum(
            np.mean(truth == c) * np.mean((truth == guess)[(truth == c) | (guess == c)])
            for c in np.unique(truth)
        )
    assert specks
    assert [frame["frame"] for frame in ranked] == sorted(without, key=without.get)


@given(st.integers(0, 2**32), st.integers(0, 300), st.booleans(), st.booleans())
def test_sparse_counts_are_the_dense_ones(seed, points, binned, weighted):
    random = np.random.default_rng(seed)
    dense, sparse = DenseConfusion(3, 6), SparseConfusion(6)
    for _ in range(2):
        truth, guess = random.integers(0, 6, (2, points), np.uint16)
        bins = random.integers(0, 3, points, np.uint8) if binned else ONE_BIN
        weights = random.integers(0, 4, points) if weighted else None
        for confusion in (dense, sparse):
            confusion.add(truth, guess, bins, weights)
    assert np.array_equal(dense.cells(), sparse.cells())
    assert np.array_equal(dense.outcomes(), sparse.outcomes())
