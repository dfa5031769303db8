import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from support import error, piped, result, run, write_frame, write_ids, write_predictions

import lidartools
from lidartools.core.rules import RULES
from lidartools.ops.evaluate import intervals
from lidartools.ops.project_range import View

CAR, PERSON, ROAD, MARKING, SIGN = 10, 30, 40, 60, 81


def evaluate(truth, predicted, *options):
    write_frame("data", truth)
    write_predictions("model", predicted)
    return result("evaluate", "data", "model", *options)


def four_classes():
    Path("four.yaml").write_text("classes: {a: [1], b: [2], c: [3], d: [4]}\nignore: [0]\n")
    return "--label-set", "four.yaml"


def test_empty_folders_are_an_error_that_says_where_it_looked():
    Path("data").mkdir()
    Path("model").mkdir()
    assert "sequences/*/velodyne" in error("evaluate", "data", "model")
    write_frame("data", [CAR])
    assert "00/predictions/000000.label" in error("evaluate", "data", "model")


def test_training_ids_are_refused_with_the_option_that_reads_them():
    write_frame("data", [CAR, ROAD])
    write_predictions("model", [1, 9])
    message = error("evaluate", "data", "model")
    assert "training ids" in message
    assert "--prediction-ids class" in message
    assert result("evaluate", "data", "model", "--prediction-ids", "class")["accuracy"] == 1
    assert (
        result(
            "evaluate", "data", "model", "--labels", "common", "--prediction-ids", "source-class"
        )["accuracy"]
        == 1
    )
    Path("ids.yaml").write_text("1: road\n9: road\n")
    assert result("evaluate", "data", "model", "--prediction-ids", "ids.yaml")["accuracy"] == 0.5


def test_absent_classes_count_by_the_rule_and_both_means_are_shown():
    ids = [10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49]
    found = evaluate(ids, ids)
    assert (found["miou"], found["miou_present"], found["iou"]["pole"]) == (12 / 19, 1, None)
    table = run("evaluate", "data", "model").stdout
    assert "0.632" in table
    assert "mIoU of the 12 classes present  1.000" in table


def test_an_ignored_prediction_is_a_miss_and_no_class():
    found = evaluate([1, 1, 2, 2], [1, 0, 2, 2], *four_classes())
    assert (found["miou"], found["accuracy"], found["mean_accuracy"], found["fwiou"]) == (0.75,) * 4
    assert [found[key]["a"] for key in ("precision", "recall", "f1", "support")] == [
        1,
        0.5,
        2 / 3,
        2,
    ]


def test_counts_are_pooled_over_frames_and_support_stands_beside_iou():
    write_frame("data", [SIGN] * 99, predictions=[SIGN] * 99)
    write_frame("data", [SIGN], predictions=[ROAD], frame=1)
    found = result("evaluate", "data", "--by", "frame", "--by", "scene")
    assert found["iou"]["traffic-sign"] == found["by_scene"]["00"]["miou_present"] == 0.99
    assert found["confusion"][19][19] == 99
    assert [(f["frame"], f["accuracy"]) for f in found["by_frame"]] == [
        ("000001", 0),
        ("000000", 1),
    ]
    assert found["confusions"] == [
        {
            "truth": "traffic-sign",
            "predicted": "road",
            "points": 1,
            "share_of_class": 0.01,
            "share_of_errors": 1,
        }
    ]
    row = next(
        line.split()
        for line in run("evaluate", "data").stdout.splitlines()
        if line.startswith("traffic")
    )
    assert (row[1], row[-1]) == ("0.990", "100")


def test_bytes_of_the_last_class_do_not_overflow():
    ids = np.full(3, 19, np.uint8)
    frames = lidartools.from_arrays(
        label=[SIGN] * 3, prediction=ids, label_set="semantickitti", prediction_ids="class"
    )
    assert lidartools.evaluate(frames)["confusion"][19][19] == 3


def test_label_files_alone_are_enough_except_by_range():
    evaluate([CAR, ROAD], [CAR, CAR])
    shutil.rmtree("data/sequences/00/velodyne")
    assert result("evaluate", "data", "model")["accuracy"] == 0.5
    assert "need the scans" in error("evaluate", "data", "model", "--by", "range")


def test_pairing_leaves_out_whole_scenes_and_refuses_stray_frames():
    evaluate([CAR], [CAR])
    write_frame("data", [ROAD], scene="08")
    assert result("evaluate", "data", "model")["left_out"] == ["08"]
    assert "scene 08" in error("evaluate", "data", "model", "--scenes", "00,08")
    assert "no predictions" in error(
        "evaluate", "data/sequences/08", "model/sequences/00/predictions"
    )
    write_predictions("model", [CAR], frame=7)
    assert "000007.label" in error("evaluate", "data", "model")
    assert result("evaluate", "data", "model", "--partial")["missing"] == ["00/000007"]


def test_predictions_of_another_length_are_an_error():
    write_frame("data", [CAR] * 3)
    write_predictions("model", [CAR] * 2)
    assert "holds 2 labels, but 00/000000 has 3 points" in error("evaluate", "data", "model")


@pytest.mark.parametrize(
    "place",
    [
        "00/predictions/000000.label",
        "00/000000.npy",
        "000000.txt",
        "sequences/00/labels/000000.label",
    ],
)
def test_predictions_as_people_lay_them_out(place):
    write_frame("data", [CAR, ROAD])
    path = Path("model", place)
    write_ids(path, [CAR, CAR])
    if path.suffix != ".label":
        (np.save if path.suffix == ".npy" else np.savetxt)(path, [CAR, CAR])
    assert result("evaluate", "data", "model")["accuracy"] == 0.5


def test_predictions_from_a_file_or_a_pipe_under_other_labels(drives, predicted):
    own = result("evaluate", predicted, "--labels", "common")["confusion"]
    assert result("evaluate", drives, predicted, "--labels", "common")["confusion"] == own
    assert (
        piped(f"lidartools convert {predicted} | lidartools evaluate {drives} - --labels common")[
            "confusion"
        ]
        == own
    )


TRUTH = [0, 0, 1, 1, 1, 1, 2, 2, 2, 2]
A, B = [1, 2, 1, 1, 1, 2, 2, 2, 1, 3], [1, 2, 1, 1, 1, 0, 2, 2, 1, 3]


@pytest.mark.parametrize(
    ("rule", "first", "second"),
    [
        ("semantickitti", {"miou": 0.25, "accuracy": 5 / 8}, {"miou": 0.275, "accuracy": 5 / 7}),
        ("bonnetal", {"miou": 0.25, "accuracy": 5 / 8}, {"miou": 0.3125, "accuracy": 5 / 7}),
        ("nuscenes", {"miou": 1 / 3, "fwiou": 0.5}, None),
        (
            "pointcept",
            {"miou": 0.25, "mean_accuracy": 0.3125},
            {"miou": 0.275, "accuracy": 5 / 8, "mean_accuracy": 0.3125},
        ),
        ("mmdetection3d", {"miou": 1 / 3, "accuracy": 5 / 8, "mean_accuracy": 0.625}, None),
        ("open3d-ml", {"miou": 1 / 3, "mean_accuracy": 0.625}, None),
        ("torchmetrics", {"miou": 1 / 3}, {"miou": 11 / 30}),
        ("waymo", {"miou": 0.5}, {"miou": 0.525}),
    ],
)
def test_each_benchmark_s_rule(rule, first, second):
    options = *four_classes(), "--rule", rule
    found = evaluate(TRUTH, A, *options)
    assert {key: found[key] for key in first} == pytest.approx(first)
    write_predictions("model", B)
    if second is None:
        assert "predicted as ignored" in error("evaluate", "data", "model", *options)
    else:
        found = result("evaluate", "data", "model", *options)
        assert {key: found[key] for key in second} == pytest.approx(second)


def test_panoptic_stuff_is_segmented_by_raw_id():
    found = evaluate([ROAD] * 300 + [MARKING] * 100, [ROAD] * 400, "--panoptic")["panoptic"]
    assert [found[f"class_{kind}"]["road"] for kind in ("sq", "rq", "pq")] == pytest.approx(
        [0.75, 2 / 3, 0.5]
    )
    assert (found["pq"], found["pq_stuff"], found["pq_dagger"]) == pytest.approx(
        (0.5 / 19, 0.5 / 11, 1 / 19)
    )


@pytest.mark.parametrize(("rule", "false", "missed"), [("semantickitti", 2, 1), ("nuscenes", 2, 2)])
def test_panoptic_matches_need_more_than_half_and_small_segments_are_forgiven(rule, false, missed):
    def cars(*sizes):
        return [CAR | number << 16 for number, size in enumerate(sizes, 1) for _ in range(size)]

    truth, predicted = [*cars(100, 60, 20), 0], [*cars(50, 50, 60), *[PERSON] * 20, CAR]
    found = evaluate(truth, predicted, "--panoptic", "--rule", rule)["panoptic"]
    assert [found[key]["car"] for key in ("matched", "false", "missed")] == [1, false, missed]


def test_border_iou_follows_the_erosion_that_defines_it(predicted):
    from scipy.ndimage import binary_erosion

    frame = lidartools.open(predicted)[0]
    pixels = [reference.pixel(point, View(16, 1024, 15, -15))[0] for point in frame["xyz"].tolist()]
    index = reference.winners(frame["xyz"], pixels, (16, 1024))
    image = np.where(index < 0, 0, frame["label"][index])
    surviving = sum(binary_erosion((image == c) | (image == 0)).astype(int) for c in range(1, 20))
    border = ~((surviving == 1) | binary_erosion(image == 0))[tuple(np.transpose(pixels))]
    found = result("evaluate", predicted, "--scenes", "00-urban", "--frames", 0, "--border")[
        "border"
    ]
    assert (
        found["confusion"]
        == reference.confusion(frame["label"][border], frame["prediction"][border], 20).tolist()
    )
    assert 0 < found["labelled_points"] < len(pixels)


def test_intervals_are_seeded_and_need_enough_blocks(predicted):
    assert "too few blocks" in result("evaluate", predicted, "--ci")["ci"]["problem"]
    found, again, other = (
        result("evaluate", predicted, "--ci", "--block-frames", 2, "--seed", seed)
        for seed in (1, 1, 2)
    )
    assert found["ci"]["blocks"] == 8
    assert found["ci"]["miou"][0] < found["miou"] < found["ci"]["miou"][1]
    assert found["ci"] == again["ci"]
    assert found["ci"]["miou"] != other["ci"]["miou"]


def test_the_difference_of_two_models_is_paired(drives, predicted):
    same = result("evaluate", predicted, "--against", predicted, "--block-frames", 1)["against"]
    assert (same["difference"]["miou"], same["ci"]["miou"]) == (0, [0, 0])
    assert "equals the truth" in error("evaluate", predicted, "--against", drives)
    run("convert", drives, "--prediction-field", "label", "-o", "perfect.h5")
    found = result("evaluate", predicted, "--against", "perfect.h5", "--block-frames", 1)
    assert found["against"]["difference"]["accuracy"] == pytest.approx(found["accuracy"] - 1)
    assert found["against"]["ci"]["accuracy"][1] < 0


@pytest.mark.parametrize(("block", "least", "most"), [(100, 0.90, 0.99), (1, 0, 0.5)])
def test_intervals_cover_the_truth_when_blocks_outlast_the_likeness_of_frames(
    block, least, most, monkeypatch
):
    """Each frame's accuracy drifts about 0.7, and is alike over some ten frames."""
    monkeypatch.setattr(intervals, "RESAMPLES", 400 if block > 1 else 100)
    random, trials, covered = np.random.default_rng(0), 300 if block > 1 else 40, 0
    for trial in range(trials):
        drift = np.convolve(random.normal(size=1299), 0.9 ** np.arange(100), "valid") * 0.03
        hits = random.binomial(1000, (0.7 + drift).clip(0, 1)[:, None], (1200, 2))
        rows = np.stack([hits, 1000 - hits[:, ::-1], 1000 - hits, 0 * hits], axis=1)
        blocks = intervals.into_blocks([rows], block)
        low, high = intervals.interval(
            intervals.resample(blocks, RULES["default"], trial)["miou"], len(blocks)
        )
        covered += low <= 0.7 / 1.3 <= high
    assert least <= covered / trials <= most
