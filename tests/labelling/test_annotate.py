"""`annotate`: who wins, the column of origins, accepted predictions, and evaluate's warning."""

from pathlib import Path

import laspy
import numpy as np
import pytest
from support import error, result, run, shell, spread, write_frame

import lidartools

CAR, MOVING_CAR, PERSON, ROAD, BUILDING = 10, 252, 30, 40, 50
SOURCE, ANSWER, BOX, INFERRED, PREDICTED = 0, 1, 3, 5, 6
KITTI = ("--label-set", "semantickitti")


def frame_of(path, index=0):
    return lidartools.open(path)[index]


def half_labelled():
    ids = [MOVING_CAR | 7 << 16, ROAD, 0, 0]
    write_frame("data", ids, predictions=[ROAD, ROAD, CAR | 7 << 16, BUILDING])


def write_tile(path, codes, predicted):
    tile = laspy.LasData(laspy.LasHeader(version="1.4", point_format=6))
    tile.add_extra_dim(laspy.ExtraBytesParams("prediction", "u1"))
    tile.x, tile.y, tile.z = spread(len(codes)).T
    tile.classification, tile.prediction = codes, predicted
    tile.withheld = np.arange(len(codes)) == len(codes) - 1
    tile.gps_time = np.arange(len(codes)) + 0.5
    tile.write(path)


def test_labels_are_kept_and_objects_stay_apart():
    half_labelled()
    said = run("annotate", "data", *KITTI, "--accept-predictions", "-o", "out.h5").stderr
    assert "4 points: 2 kept (50.0%), 2 from predictions (50.0%)" in said
    frame = frame_of("out.h5")
    assert frame["raw_label"].tolist() == [MOVING_CAR, ROAD, CAR, BUILDING]
    assert frame["label"].tolist() == [1, 9, 1, 13]
    assert frame["instance"].tolist() == [7, 0, 8, 0]
    assert frame["label_origin"].tolist() == [SOURCE, SOURCE, PREDICTED, PREDICTED]


def test_replace_discards_the_labels_and_their_objects():
    half_labelled()
    frame = lidartools.annotate("data", accept_predictions=True, replace=True)[0]
    assert frame["raw_label"].tolist() == [ROAD, ROAD, CAR, BUILDING]
    assert frame["instance"].tolist() == [0, 0, 7, 0]
    assert set(frame["label_origin"]) == {PREDICTED}


@pytest.mark.parametrize(
    "output",
    [
        ("-o", "out.h5"),
        ("-o", "out.laz"),
        ("-o", "out.ply"),
        ("-o", "out.pcd"),
        ("-o", "out.csv"),
        ("--keep", "intensity", "-o", "out.npz"),
        ("--to", "semantickitti", "-o", "out"),
        ("--to", "pointcept", "-o", "out"),
    ],
)
def test_every_format_carries_new_labels_and_evaluate_warns_of_them(output):
    half_labelled()
    run("annotate", "data", *KITTI, "--accept-predictions", "-o", "made.h5")
    run("convert", "made.h5", *output)
    frame = frame_of(output[-1])
    assert frame["label"].tolist() == [1, 9, 1, 13]
    assert frame["label_origin"].tolist() == [SOURCE, SOURCE, PREDICTED, PREDICTED]
    # Pointcept's layout alone holds no predictions.
    if "pointcept" not in output:
        assert result("evaluate", output[-1])["model_labelled_points"] == 2


def test_the_warning_comes_first_and_only_for_a_model_s_labels():
    half_labelled()
    line = "lidartools annotate data --accept-predictions | lidartools evaluate"
    printed = " ".join(shell(line).stdout.split())
    assert 0 < printed.index("2 points (50.00%) was made by a model") < printed.index("mIoU is")
    assert result("evaluate", "data")["model_labelled_points"] == 0
    assert "made by a model" not in run("evaluate", "data").stdout


def test_a_tile_is_classified_where_it_was_not():
    write_tile("tile.laz", [0, 1, 6, 9, 1], [2, 5, 2, 2, 2])
    run("annotate", "tile.laz", "--accept-predictions", "-o", "out.laz")
    before, after = laspy.read("tile.laz"), laspy.read("out.laz")
    # The last point is withheld.
    assert list(after.classification) == [2, 5, 6, 9, 1]
    for name in set(before.point_format.dimension_names) - {"classification"}:
        assert np.array_equal(before[name], after[name]), name

    # Water has no class among the common ones, but is labelled all the same.
    run("annotate", "tile.laz", "--labels", "common", "--accept-predictions", "-o", "common.laz")
    assert list(laspy.read("common.laz").classification) == [2, 3, 6, 9, 1]


def test_a_tile_takes_a_label_set_that_lacks_its_codes():
    write_tile("tile.laz", [0, 1, 1, 1], [7, 8, 7, 7])
    Path("own.yaml").write_text("classes: {sand: [7], rock: [8]}")
    run("annotate", "tile.laz", "--label-set", "own.yaml", "--accept-predictions", "-o", "out.laz")
    assert list(laspy.read("out.laz").classification)[:3] == [7, 8, 7]


def test_a_person_s_word_wins_and_origins_are_carried_on():
    ground = np.column_stack([np.mgrid[2:12:0.25, -3:3:0.25].reshape(2, -1).T, np.full(960, -1.7)])
    xyz = np.vstack([[(5, 0, -0.5), (5, 0.1, -0.4), (5, 0.2, -0.3)], ground])
    ids = np.zeros(len(xyz), int)
    ids[[0, 3]] = BUILDING
    write_frame("data", ids, xyz, predictions=np.full(len(xyz), ROAD))
    Path("boxes.csv").write_text(
        "scene,frame,class,x,y,z,length,width,height,yaw\n00,000000,car,5,0,-0.4,1,1,1,0\n"
    )
    Path("answers.csv").write_text(
        "scene,frame,point,x,y,z,suggested,class\n"
        "00,000000,1,5,0.1,-0.4,,person\n00,000000,3,2,-3,-1.7,,road\n"
    )
    people = ("--boxes", "boxes.csv", "--answers", "answers.csv")
    said = run("annotate", "data", *KITTI, *people, "--accept-predictions", "-o", "all.h5").stderr
    assert "changed 1 earlier label" in said
    run("annotate", "data", *KITTI, "--accept-predictions", "-o", "first.h5")
    run("annotate", "first.h5", *people, "-o", "second.h5")
    for path, rest in (("all.h5", INFERRED), ("second.h5", PREDICTED)):
        frame = frame_of(path)
        assert frame["raw_label"][:4].tolist() == [BUILDING, PERSON, CAR, ROAD]
        assert frame["label_origin"][:4].tolist() == [SOURCE, ANSWER, BOX, ANSWER]
        assert set(frame["label_origin"][4:]) == {rest}
        assert (frame["instance"] > 0).nonzero()[0].tolist() == [2]

    run("annotate", "data", *KITTI, *people[2:], "--replace", "--min-probability", 1, "-o", "x.h5")
    assert frame_of("x.h5")["label"].nonzero()[0].tolist() == [1, 3]


def write_probabilities():
    """Four frames of sure road, and of persons that are less doubtful from frame to frame."""
    for number in range(4):
        write_frame("scans", xyz=spread(12), frame=number)
        chances = np.zeros((12, 19), np.float32)
        chances[:10, 8], chances[10:, 5] = 0.95, 0.4 + 0.1 * number
        chances[0, 8] = 0.6
        chances[:, [0, 1, 2]] = (1 - chances.sum(axis=1, keepdims=True)) / 3
        Path("scores/00").mkdir(parents=True, exist_ok=True)
        np.save(f"scores/00/{number:06d}.npy", chances)
    return "scans", *KITTI, "--accept-predictions", "--predictions", "scores"


def accepted(path):
    labels = np.array([frame["label"] for frame in lidartools.open(path)])
    return (labels == 9).sum(axis=1).tolist(), (labels == 6).sum(axis=1).tolist()


def test_each_class_has_its_own_threshold_whatever_the_shard():
    options = write_probabilities()
    run("annotate", *options, "-o", "whole.h5")
    assert accepted("whole.h5") == ([9] * 4, [0, 0, 2, 2])
    for index in range(2):
        run("annotate", *options, "--shard", f"{index}/2", "-j", 1, "-o", f"{index}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert accepted("merged.h5") == accepted("whole.h5")

    run("annotate", *options, "--min-probability", 0.65, "-o", "sure.h5")
    assert accepted("sure.h5") == ([9] * 4, [0, 0, 0, 2])
    run("annotate", *options, "--accept-share", 1, "-o", "all.h5")
    assert accepted("all.h5") == ([10] * 4, [2] * 4)
    assert "one shard" in error("annotate", "0.h5", "--accept-predictions", "-o", "again.h5")
    run("annotate", *options, "--accept-share", 1, "--shard", "1/2", "-o", "other.h5")
    assert "another run" in error("merge", "0.h5", "other.h5", "-o", "mixed.h5")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ((), "say where the labels come from"),
        (("--replace",), "say where the labels come from"),
        (("--predictions", "data"), "without --accept-predictions"),
        (("--accept-predictions", "--neighbours", 3), "without --propagate"),
        (("--accept-predictions", "--seed", 0), "without --answers"),
        (("--accept-predictions", "--match", "order"), "--predictions"),
        (("--accept-predictions", "--min-probability", 0.5), "predict --probabilities"),
        (("--accept-predictions", "--min-probability", "nan"), "from 0 to 1"),
        (("--propagate", "--min-probability", 0.5), "is for --answers"),
        (("--propagate", "--neighbours", 101), "limited"),
        (("--propagate", "--keyframes", "lost.txt"), "neither"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, advice):
    half_labelled()
    assert advice in error("annotate", "data", *options, "-o", "out.h5", status=2)


def test_what_is_lacking_is_named():
    write_frame("data", [CAR, 0])
    assert "--predictions PATH" in error("annotate", "data", "--accept-predictions", "-o", "a.h5")
    assert "register" in error("annotate", "data", "--propagate", "-o", "a.h5")
    assert not Path("a.h5").exists()
