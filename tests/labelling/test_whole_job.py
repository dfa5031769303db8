"""The loop as people run it: names used twice, copied files, and predictions for some frames."""

import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import error, result, run, spread, write_frame, write_predictions

import lidartools

CAR, ROAD = 10, 40
HEADINGS = "scene,frame,point,x,y,z,suggested,class\n"
KITTI = ("--label-set", "semantickitti")


@pytest.fixture
def answered():
    """An unlabelled cloud, and an answer about it in answers/questions.csv."""
    np.savetxt("tile.xyz", spread(6))
    Path("answers").mkdir()
    Path("answers/questions.csv").write_text(f"{HEADINGS}tile,0,1,2.25,0.25,-0.25,,car\n")
    return *KITTI, "--answers", "answers"


def test_a_page_saves_under_a_name_that_no_earlier_round_has(answered):
    Path("answers/Questions-2.csv").touch()
    run("ask", "tile.xyz", *answered, "--count", 1, "-o", "questions.html")
    page = Path("questions.html").read_text()
    assert "questions-3.csv" in page and "questions.csv" not in page


def test_answers_fit_a_copy_only_if_it_has_their_points(answered):
    shutil.copy("tile.xyz", "copy.xyz")
    assert "1 answered" in run("annotate", "copy.xyz", *answered, "-o", "out.h5").stderr
    np.savetxt("other.xyz", spread(6) + 1)
    assert "no frame tile/0" in error("annotate", "other.xyz", *answered, "-o", "out.h5")


def test_annotate_says_when_an_earlier_models_labels_stand_in_the_way(answered):
    assert "earlier model" not in run("annotate", "tile.xyz", *answered, "-o", "1.h5").stderr
    assert "kept 5 labels that an" in run("annotate", "1.h5", *answered, "-o", "2.h5").stderr
    assert "5 inferred" in run("annotate", "1.h5", *answered, "--replace", "-o", "2.h5").stderr
    Path("answers/questions.csv").unlink()
    assert "answers holds no .csv file" in error("annotate", "1.h5", *answered, "-o", "2.h5")


def test_frames_without_predictions_keep_their_place_and_their_labels():
    for scene, frame in [("00", 0), ("01", 0), ("01", 1)]:
        write_frame("data", [CAR, 0], scene=scene, frame=frame, predictions=[CAR, CAR])
    write_predictions("made", [ROAD, ROAD], scene="01", frame=1)
    accepting = "annotate", "data", *KITTI, "--accept-predictions", "--predictions", "made"
    assert "--partial" in error(*accepting, "-o", "out.h5")
    assert "no predictions for 2 frames" in run(*accepting, "--partial", "-o", "out.h5").stderr
    labels = [frame["raw_label"].tolist() for frame in lidartools.open("out.h5")]
    assert labels == [[CAR, 0], [CAR, 0], [CAR, ROAD]]


def test_frames_without_classes_take_those_of_their_predictions():
    lidartools.from_arrays(spread(2)).save("bare.h5")
    predicted = lidartools.from_arrays(spread(2), prediction=[ROAD, CAR], label_set="semantickitti")
    predicted.save("made.h5")
    run("annotate", "bare.h5", "--accept-predictions", "--predictions", "made.h5", "-o", "o.h5")
    assert lidartools.open("o.h5")[0]["raw_label"].tolist() == [ROAD, CAR]
    assert "label set semantickitti" in run("info", "o.h5").stdout


def test_a_model_may_have_predicted_only_some_frames():
    for scene in ("00", "01"):
        write_frame("data", [CAR, ROAD] * 10, scene=scene)
    run("train", "data", *KITTI, "--scenes", "00", "-o", "model.h5")
    run("predict", "data", *KITTI, "--scenes", "01", "--model", "model.h5", "-o", "made.h5")
    accepting = "--accept-predictions", "--predictions", "made.h5", "--replace"
    said = run("annotate", "data", *KITTI, *accepting, "-o", "out.h5").stderr
    assert "40 points: 20 from predictions" in said

    run("evaluate", "out.h5", "--scenes", "01", "--prediction-field", "prediction", "-o", "s.h5")
    assert "labels that a model made: s.h5" in run("compare", "s.h5").stdout
    assert result("compare", "s.h5")["model_labelled"] == ["s.h5"]


def test_an_unclassified_tile_is_not_taken_for_the_class_that_has_id_1(answered):
    tile = laspy.LasData(laspy.LasHeader(version="1.4", point_format=6))
    tile.x, tile.y, tile.z = spread(6).T
    tile.classification = np.ones(6, np.uint8)
    tile.write("tile.las")
    Path("own.yaml").write_text("classes: {ground: {ids: [1]}, car: {ids: [2]}}")
    labelling = "annotate", "tile.las", "--label-set", "own.yaml", "--answers", "answers"
    assert "in own is ground" in error(*labelling, "-o", "out.las")
    run(*labelling, "--replace", "-o", "out.las")
    assert list(laspy.read("out.las").classification) == [2] * 6
