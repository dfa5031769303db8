"""Predictions are proved to be the model's, of these points, in these ids; or they are refused."""

import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import error, piped, result, run, shell, write_frame, write_ids
from writers import table, write_las, write_ply

import lidartools
from lidartools.core import document, limits
from lidartools.core.label_files import load_label_set
from lidartools.sources.predictions import trees
from lidartools.store import piles

CORNER = np.array([627000, 4841000, 10])
RANDOM = np.random.default_rng(0)
XYZ = (CORNER + RANDOM.random((400, 3)) * 20).round(3)
TRUTH = RANDOM.choice([2, 5, 6], 400)
#: Wrong at the first 40 points.
MODEL = np.where(np.arange(400) < 40, 9, TRUTH)
SHUFFLE = RANDOM.permutation(400)


def test_real_tiles_in_another_order_differ_in_41_points(data):
    truth = data / "clouds/870000_6618000.subset.postValidation.laz"
    pair = truth, data / "maps/reordered.laz", "--prediction-field", "classification"
    scores = result("evaluate", *pair)
    confusion = np.array(scores["confusion"])
    assert (confusion.sum(), confusion.sum() - confusion.trace()) == (70_840, 41)
    assert lidartools.evaluate(*pair[:2], prediction_field="classification", match="order")[
        "accuracy"
    ] == pytest.approx(0.577, abs=1e-3)


def save_cloud(kind, xyz, prediction):
    if kind == "las":
        header = laspy.LasHeader(version="1.4", point_format=6)
        header.scales, header.offsets = np.full(3, 0.01), CORNER - 0.123
        cloud = laspy.LasData(header)
        cloud.xyz, cloud.classification = xyz, prediction
        cloud.write("p.las")
    elif kind == "csv":
        rows = np.column_stack([xyz, prediction])
        np.savetxt("p.csv", rows, "%.2f", ",", header="x,y,z,prediction", comments="")
    else:
        write_ply("p.ply", table(xyz, prediction=prediction))
    return f"p.{kind}"


@pytest.mark.parametrize("order", [np.arange(400), SHUFFLE], ids=["same", "shuffled"])
@pytest.mark.parametrize("kind", ["las", "csv", "ply"])
def test_the_same_points_pair_within_the_coarser_precision(kind, order):
    write_las("truth.las", TRUTH, XYZ)
    predicted = save_cloud(kind, XYZ[order], MODEL[order])
    assert result("evaluate", "truth.las", predicted)["accuracy"] == 0.9
    run("convert", "truth.las", "--predictions", predicted, "-o", "joined.h5")
    assert (lidartools.open("joined.h5")[0]["raw_prediction"] == MODEL).all()


@pytest.mark.parametrize("form", ["%g", "%.8g", "%.4f", "float32"])
def test_scans_pair_with_their_rounded_copies(form):
    xyz = np.random.default_rng(1).normal(size=(400, 3)) * [40, 40, 1]
    rounded = xyz.astype("f4") if form == "float32" else np.char.mod(form, xyz).astype(float)
    truth = lidartools.from_arrays(xyz, label=TRUTH)
    model = lidartools.from_arrays(rounded[SHUFFLE], prediction=MODEL[SHUFFLE])
    assert lidartools.evaluate(truth, model)["accuracy"] == 0.9


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 30, 700]), st.sampled_from([2, 5, 400]))
def test_any_permutation_scores_as_the_original(seed, count, side):
    """On a small grid most points are duplicates, which only their times tell apart."""
    random = np.random.default_rng(seed)
    xyz = random.integers(0, side, (count, 3)) * 0.37
    xyz[random.random(count) < 0.1] = np.nan
    label, time = random.integers(1, 4, count), random.permutation(count) / 7
    prediction = np.where(random.random(count) < 0.6, label, random.integers(1, 4, count))
    order = random.permutation(count)
    truth = lidartools.from_arrays(xyz, label=label, fields={"gps_time": time})

    def scores(order, **columns):
        model = lidartools.from_arrays(xyz[order], **columns)
        return lidartools.evaluate(truth, model, prediction_ids="raw")

    expected = lidartools.evaluate(
        lidartools.from_arrays(label=label, prediction=prediction), prediction_ids="raw"
    )
    shuffled = scores(order, prediction=prediction[order], fields={"gps_time": time[order]})
    assert shuffled["confusion"] == expected["confusion"]
    if not np.array_equal(xyz[order], xyz, equal_nan=True):
        assert scores(order, prediction=label[order])["accuracy"] == 1


def test_points_rounded_either_way_between_two_sites_still_pair():
    grid = np.stack(np.meshgrid(np.arange(20), np.arange(20), 0), -1).reshape(-1, 3) * 0.01
    halfway = grid + np.array([0.005, 0, 0]) * (np.arange(400) % 3 == 0)[:, None]
    model = lidartools.from_arrays(grid[SHUFFLE] + CORNER, prediction=MODEL[SHUFFLE])
    truth = lidartools.from_arrays(halfway + CORNER, label=TRUTH)
    assert lidartools.evaluate(truth, model)["accuracy"] == 0.9


@pytest.mark.parametrize("shift", [5000, 0.05])
def test_other_points_are_refused_unless_paired_by_row(shift):
    write_las("truth.las", TRUTH, XYZ)
    write_las("moved.las", MODEL, XYZ + np.array([shift, 0, 0]))
    assert "--match order" in error("evaluate", "truth.las", "moved.las")
    assert result("evaluate", "truth.las", "moved.las", "--match", "order")["accuracy"] == 0.9
    write_las("fewer.las", MODEL[1:], XYZ[1:])
    assert "399 points" in error("evaluate", "truth.las", "fewer.las")


def test_a_point_that_stands_in_for_another_is_refused():
    truth = lidartools.from_arrays(XYZ, label=TRUTH)
    twice = np.append(SHUFFLE[1:], SHUFFLE[1])
    with pytest.raises(lidartools.DataError, match="1 of 400"):
        lidartools.evaluate(truth, lidartools.from_arrays(XYZ[twice], prediction=MODEL[twice]))


def test_coordinates_too_coarse_to_tell_points_apart_are_refused_in_another_order():
    xyz = CORNER + np.random.default_rng(2).random((400, 3)) * [0.5, 2, 0]
    truth, coarse = lidartools.from_arrays(xyz, label=TRUTH), xyz.astype("f4")
    same = lidartools.from_arrays(coarse, prediction=MODEL)
    assert lidartools.evaluate(truth, same)["accuracy"] == 0.9
    shuffled = lidartools.from_arrays(coarse[SHUFFLE], prediction=MODEL[SHUFFLE])
    with pytest.raises(lidartools.DataError, match="too coarse"):
        lidartools.evaluate(truth, shuffled)


def test_a_long_frame_is_matched_from_its_first_differing_block():
    count = 2**20 + 3000
    xyz = np.random.default_rng(3).random((count, 3)) * 100
    label = np.arange(count) % 3 + 1
    order = np.append(np.arange(2**20), 2**20 + np.arange(3000)[::-1])
    lidartools.from_arrays(xyz, label=label).save("truth.h5")
    lidartools.from_arrays(xyz[order], prediction=label[order]).save("model.h5")
    assert piped("lidartools convert truth.h5 | lidartools evaluate - model.h5")["accuracy"] == 1
    joined = lidartools.open("truth.h5", predictions="model.h5").source().frames[0].open()
    for _ in range(2):
        assert (joined.whole({"prediction"})["prediction"] == label).all()


@pytest.mark.parametrize("step", [0.001, 0.01], ids=["as fine", "coarser"])
def test_pairing_region_by_region_gives_each_point_its_own(monkeypatch, step):
    """So crowded that many points are duplicates, or could have been rounded across a border."""
    monkeypatch.setattr(trees, "REGION_POINTS", 256)
    monkeypatch.setattr(piles, "BLOCK_POINTS", 1000)
    random = np.random.default_rng(4)
    xyz = random.integers(0, [3000, 3000, 3], (5000, 3)) * 0.001
    xyz[:500], xyz[500:520] = xyz[-500:], np.nan
    time, order = np.arange(5000.0), random.permutation(5000)
    truth = lidartools.from_arrays(xyz + CORNER, label=np.ones(5000), fields={"gps_time": time})
    model = lidartools.from_arrays(
        np.floor(xyz[order] / step + 0.5) * step + CORNER,
        prediction=np.ones(5000),
        predicted_instance=order + 1,
        fields={"gps_time": time[order]},
    )
    found = lidartools.open(truth, predictions=model)[0]["predicted_instance"]
    assert (found == time + 1).mean() >= (1 if step == 0.001 else 0.99)
    assert len(set(found)) == 5000
    monkeypatch.setattr(limits, "POINTS_TANGLED", 10)
    with pytest.raises(lidartools.DataError, match="limit of 10 "):
        lidartools.evaluate(truth, model)


def test_an_export_pairs_through_its_offset_its_numbering_and_its_label_set():
    write_las("tile.las", TRUTH, XYZ, pred=MODEL)
    run("convert", "tile.las", "--labels", "common", "--to", "semantickitti", "-o", "export")
    own = result("evaluate", "tile.las", "--labels", "common")
    assert result("evaluate", "tile.las", "export", "--labels", "common")["iou"] == own["iou"]


def test_predictions_beside_other_scans_are_refused():
    write_frame("truth", [10, 40, 40])
    write_frame("run", xyz=np.ones((3, 3)) * [[1], [2], [3]], predictions=[10, 40, 10])
    assert "other points" in error("evaluate", "truth", "run")
    shutil.copy("truth/sequences/00/velodyne/000000.bin", "run/sequences/00/velodyne")
    assert result("evaluate", "truth", "run")["accuracy"] == 2 / 3


def test_the_truth_is_never_taken_for_the_predictions(drives):
    write_las("truth.las", TRUTH, XYZ)
    write_las("named.las", TRUTH, XYZ, pred_class=MODEL)
    write_las("odd.las", TRUTH, XYZ, net=MODEL)
    for name, field in (("named.las", "pred_class"), ("odd.las", "net")):
        assert field in error("evaluate", "truth.las", name)
        scores = result("evaluate", "truth.las", name, "--prediction-field", field)
        assert (scores["accuracy"], scores["scored"]) == (0.9, f"the field {field}")
        run("convert", name, "-o", "stored.h5")
        for sources in (["stored.h5"], ["truth.las", "stored.h5"]):
            assert result("evaluate", *sources, "--prediction-field", field)["accuracy"] == 0.9

    write_frame("data", [10, 40, 40])
    for truth, field in (("truth.las", "classification"), ("data", "labels"), (drives, "label")):
        assert f"add --prediction-field {field}" in error("evaluate", truth, truth)
        assert result("evaluate", truth, truth, "--prediction-field", field)["accuracy"] == 1
    assert (
        "equals the truth"
        in shell("lidartools convert data | lidartools evaluate - data", 1).stderr
    )


def test_a_run_folder_with_labels_and_another_folder_must_name_one():
    write_frame("data", [10, 40, 40])
    write_ids(Path("run/sequences/00/labels/000000.label"), [10, 40, 40])
    write_ids(Path("run/sequences/00/pred/000000.label"), [10, 40, 10])
    assert "--prediction-field pred" in error("evaluate", "data", "run")
    scores = result("evaluate", "data", "run", "--prediction-field", "pred")
    assert (scores["accuracy"], scores["scored"]) == (2 / 3, "the folder run/sequences/*/pred/")
    assert result("evaluate", "data", "run/sequences/00/pred")["accuracy"] == 2 / 3


@pytest.mark.parametrize(("first", "reading"), [(0, "zero-based"), (1, "class")])
@pytest.mark.parametrize("name", document.built_in("label_sets"))
def test_perfect_training_ids_score_perfectly_or_are_refused(name, first, reading):
    classes = load_label_set(name).classes[:30]
    numbers = np.repeat(np.arange(len(classes)), 20)
    np.savez("a.npz", xyz=RANDOM.random((len(numbers), 3)), label=[classes[n].id for n in numbers])
    np.save("p.npy", numbers + first)
    arguments = "evaluate", "a.npz", "p.npy", "--label-set", name, "--rule", "default"
    done = run(*arguments, "--format", "json", status=None)
    if done.returncode:
        assert f"--prediction-ids {reading}" in done.stderr
        arguments += "--prediction-ids", reading
    assert result(*arguments)["accuracy"] == 1


def test_ids_are_checked_without_a_label_set_in_a_field_and_in_a_pipe():
    label = np.repeat([1, 2, 3, 4], 50)
    np.savez("a.npz", xyz=RANDOM.random((200, 3)), label=label)
    np.savez("both.npz", xyz=RANDOM.random((200, 3)), label=label, prediction=label - 1)
    np.save("p.npy", label - 1)
    for sources in (["a.npz", "p.npy"], ["both.npz"]):
        assert "--prediction-ids zero-based" in error("evaluate", *sources)
        assert result("evaluate", *sources, "--prediction-ids", "zero-based")["miou"] == 1
        assert result("evaluate", *sources, "--prediction-ids", "raw")["accuracy"] == 0
    for line in (
        "convert a.npz | lidartools evaluate - p.npy",
        "convert both.npz | lidartools evaluate",
    ):
        assert "zero-based" in shell(f"lidartools {line}", None).stderr


def test_of_two_readings_that_know_the_ids_the_truth_names_one(data, kitti):
    message = error("evaluate", kitti, data / "predictions/ids-from-zero", "--partial")
    assert "Under zero-based" in message


def test_a_model_of_only_the_classes_present_is_told_how_to_name_them():
    write_las("truth.las", TRUTH, XYZ)
    np.save("p.npy", np.searchsorted([2, 5, 6], TRUTH))
    message = error("evaluate", "truth.las", "p.npy")
    Path("ids.yaml").write_text(message[message.index("{") : message.index("}") + 1])
    assert result("evaluate", "truth.las", "p.npy", "--prediction-ids", "ids.yaml")["miou"] == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_model_that_is_merely_bad_gets_its_score(seed):
    random = np.random.default_rng(seed)
    label = random.choice(np.arange(1, 9), 5000, p=[0.02, 0.7, *[0.28 / 6] * 6])
    constant = np.full(5000, seed % 7 + 1)
    weak = np.where(random.random(5000) < 0.1, label, random.integers(1, 8, 5000))
    for prediction in (constant, weak, random.integers(1, 8, 5000)):
        frames = lidartools.from_arrays(label=label, prediction=prediction, label_set="dales")
        assert lidartools.evaluate(frames)["accuracy"] == pytest.approx(
            (label == prediction).mean()
        )


def test_unproject_refuses_classes_counted_from_zero(drives):
    images = lidartools.project_range(drives, width=64, scenes="00*", labels="common")
    for key, frame in zip(images.keys, images, strict=True):
        Path("p", key).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"p/{key}.npy", np.maximum(frame["range_image"]["label"].astype(int) - 1, 0))
    images.save("images.h5")
    assert "--prediction-ids zero-based" in error("unproject", "images.h5", "p", "-o", "x.h5")
    found = lidartools.evaluate(lidartools.unproject("images.h5", "p", prediction_ids="zero-based"))
    assert found["accuracy"] > 0.8


@pytest.mark.parametrize("known", [(), ("--label-set", "dales")])
def test_our_own_files_know_their_classes(known):
    label = np.repeat([1, 2, 3, 4], 5)
    np.savez("a.npz", xyz=RANDOM.random((20, 3)), label=label)
    np.save("p.npy", label - 1)
    joining = "convert", "a.npz", *known, "--predictions", "p.npy", "--prediction-ids", "zero-based"
    for target in (["-o", "p.h5"], ["-o", "p.ply"], ["--to", "semantickitti", "-o", "export"]):
        run(*joining, *target)
        assert result("evaluate", "a.npz", target[-1], *known)["accuracy"] == 1


def test_255_is_not_taken_for_a_class():
    arrays = {"label": [0, 1, 2, 255], "prediction": [0, 1, 2, 2]}
    with pytest.raises(lidartools.DataError, match="--ignore-ids 255"):
        lidartools.evaluate(lidartools.from_arrays(**arrays))
    assert lidartools.evaluate(lidartools.from_arrays(**arrays, ignore_ids=255))["miou"] == 1
    kept = lidartools.evaluate(lidartools.from_arrays(**arrays, ignore_ids="none"))
    assert kept["classes"] == ["0", "1", "2", "255"]
    assert (
        lidartools.evaluate(lidartools.from_arrays(label=[0, 255], prediction=[0, 255]))["miou"]
        == 1
    )


def test_ignored_ids_leave_a_named_label_set_too():
    write_las("tile.las", TRUTH, XYZ, pred=MODEL)
    scores = result("evaluate", "tile.las", "--ignore-ids", "2,9")
    assert scores["classes"] == ["high vegetation", "building"]
    assert scores["labelled_points"] == np.count_nonzero(TRUTH != 2)
    mapped = result("describe", "tile.las", "--ignore-ids", 2, "--labels", "common")
    assert mapped["total"]["class_points"]["ground"] == 0


def test_withheld_points_keep_their_place_and_enter_nothing():
    write_las("tile.las", TRUTH, XYZ, pred=MODEL)
    write_las("rest.las", TRUTH[200:], XYZ[200:], pred=MODEL[200:])
    cloud = laspy.read("tile.las")
    cloud.withheld = np.arange(400) < 200
    cloud.write("tile.las")
    run("voxelize", "tile.las", "-o", "voxels.h5")
    assert len(lidartools.open("voxels.h5")[0]["xyz"]) == 400
    rest = result("describe", "rest.las")
    for source in ("tile.las", "voxels.h5"):
        assert result("evaluate", source)["accuracy"] == 1
        found = result("describe", source)
        for key in ("points", "voxels", "unlabelled_points", "class_points"):
            assert found["total"][key] == rest["total"][key]
        assert found["channels"]["points"]["mean"] == pytest.approx(
            rest["channels"]["points"]["mean"]
        )
    assert len(lidartools.voxelize("tile.las", as_points=True, size=0.001)[0]["xyz"]) == 200


def test_misnamed_predictions_are_told_the_names_that_are_wanted():
    write_frame("data", [10, 40], scene="08")
    Path("p").mkdir()
    np.save("p/08-000000-out.npy", [10, 10])
    message = error("evaluate", "data", "p")
    assert (
        "08/000000.npy" in message and "08-000000-out.npy" in message and "partial" not in message
    )
    Path("p/08").mkdir()
    Path("p/08-000000-out.npy").rename("p/08/000000.npy")
    assert result("evaluate", "data", "p")["accuracy"] == 0.5
