"""Exports that training code loads, and the predictions that come back from it."""

import json
from pathlib import Path

import numpy as np
import pytest
from nuscenes_download import write_download
from support import error, result, run, write_frame

import lidartools
from lidartools.core.label_files import load_label_set
from lidartools.core.label_maps import map_ids
from lidartools.core.scene import Provenance


def with_gaps(offset=0.0, **options):
    xyz = np.array([[1, 2, 3], [np.nan] * 3, [4, 5, 6], [np.inf, 0, 1]]) + offset
    frames = lidartools.from_arrays(
        xyz, label=[10, 40, 40, 0], prediction=[10, 10, 40, 40], intensity=[0, np.nan, 51, 255],
        label_set="semantickitti", **options,
    )  # fmt: skip
    frames.save("in.h5")
    return "in.h5"


@pytest.mark.parametrize(
    "options", [{"origin": (0, 0, 0), "intensity_scale": 255}, {}, {"offset": 6e6}]
)
def test_kitti_code_meets_no_nan_and_intensity_up_to_one(options):
    source = with_gaps(**options)
    run("convert", source, "--to", "semantickitti", "-o", "out")
    scan = np.fromfile("out/sequences/00/velodyne/000000.bin", "<f4").reshape(-1, 4)
    assert np.isfinite(scan).all() and not scan[[1, 3], :3].any()
    np.testing.assert_allclose(scan[:, 3], [0, 0, 0.2, 1])
    wanted = result("evaluate", source)["confusion"]
    assert result("evaluate", "out")["confusion"] == wanted
    assert result("evaluate", source, "out")["confusion"] == wanted
    assert len(lidartools.filter("out", drop_invalid=True)[0]["xyz"]) == 2
    assert lidartools.open("out").source().frames[0].scene.intensity_scale == 1


@pytest.mark.parametrize("to", ["semantickitti", "pointcept"])
def test_shards_do_not_each_guess_a_scale(to):
    options = "convert", with_gaps(), "--to", to, "--shard", "0/1", "-o", "out"
    assert "--intensity-scale 255" in error(*options)
    run(*options, "--intensity-scale", 255)
    assert lidartools.open("out")[0]["intensity"].max() == 1


def test_absent_frames_have_finite_poses_and_times_that_we_do_not_believe(drives):
    run("convert", drives, "--frames", "1::2", "--to", "semantickitti", "-o", "out")
    folder = Path("out/sequences/00")
    for name in ("poses.txt", "times.txt"):
        rows = np.loadtxt(folder / name)
        assert len(rows) == 4 and np.isfinite(rows).all()
    np.testing.assert_allclose(
        lidartools.open("out")[1]["pose"], lidartools.open(drives)[3]["pose"]
    )
    for kind, ending in (("velodyne", "bin"), ("labels", "label")):
        (folder / kind / f"000001.{ending}").rename(folder / kind / f"000002.{ending}")
    assert not {"pose", "time"} & lidartools.open("out")[0].keys()


def test_pointcept_gets_its_files_and_we_read_them_back(drives):
    run("convert", drives, "--to", "pointcept", "-o", "out")
    before, after = lidartools.open(drives), lidartools.open("out")
    assert (after.keys, after.classes) == (before.keys, before.classes)
    for old, new in zip(before, after, strict=True):
        for name in ("xyz", "intensity", "label", "instance", "pose", "time"):
            np.testing.assert_array_equal(new[name], old[name])
    frame = before[-1]
    folder = Path("out/val") / f"{frame['scene']}_{frame['name']}"
    np.testing.assert_array_equal(np.load(folder / "segment.npy"), frame["label"].astype(int) - 1)
    assert np.load(folder / "strength.npy").shape == (len(frame["xyz"]), 1)
    assert np.load(folder / "instance.npy").min() == -1
    for held_out in (lidartools.open("out", split="valid"), lidartools.open("out/val")):
        assert (held_out.keys, held_out.classes) == (before.keys[-5:], before.classes)
    common = (lidartools.open(s, labels="common")[0]["label"] for s in ("out", drives))
    np.testing.assert_array_equal(*common)


def test_pointcept_shards_add_up(drives):
    for shard in range(3):
        run("convert", drives, "--shard", f"{shard}/3", "--to", "pointcept", "-o", "out")
    assert lidartools.open("out").keys == lidartools.open(drives).keys


def test_a_far_map_keeps_its_precision_and_its_missing_points():
    run("convert", with_gaps(6e6 + 0.001), "--to", "pointcept", "-o", "out")
    assert np.isfinite(np.load("out/train/arrays/coord.npy")).all()
    (back,) = lidartools.open("out")
    world = back["xyz"] + back["pose"][:3, 3]
    np.testing.assert_allclose(world[::2], lidartools.open("in.h5")[0]["xyz"][::2], 0, 1e-5)
    assert np.isnan(world[1::2]).all()


def test_pointcepts_own_folders_are_scored():
    room = Path("s3dis/Area_5/office_1")
    room.mkdir(parents=True)
    assets = {"coord": np.eye(3), "segment": [[0], [5], [5]], "instance": [0, 1, -1]}
    for name, values in assets.items():
        np.save(room / name, values)
    Path("result").mkdir()
    np.save("result/Area_5-office_1_pred.npy", [0, 5, 5])
    assert result("evaluate", "s3dis", "result")["accuracy"] == 1


def test_an_export_that_was_changed_says_what_is_wrong(drives):
    run("convert", drives, "--scenes", "00*", "--to", "pointcept", "-o", "out")
    sample = min(Path("out/train").iterdir())
    (sample / "lidartools.json").rename("record")
    assert "--from files" in error("describe", "out")
    assert len(lidartools.open("out", format="files")) == 5
    Path("record").rename(sample / "lidartools.json")
    np.save(sample / "segment", [1, 2])
    assert "segment.npy" in error("describe", "out")


def save_as_pointcept(frames, change=lambda ids: ids):
    Path("result/submit").mkdir(parents=True, exist_ok=True)
    for frame in frames:
        ids = np.maximum(frame["prediction"].astype(np.int64) - 1, 0)
        np.save(f"result/{frame['scene']}_{frame['name']}_pred.npy", change(ids))


def test_pointcepts_predictions_pair_with_the_source_and_with_the_export(predicted):
    frames = lidartools.open(predicted, split="valid")
    save_as_pointcept(frames)
    run("convert", predicted, "--to", "pointcept", "-o", "out")
    right = labelled = 0
    for frame in frames:
        right += np.sum(np.maximum(frame["prediction"], 1) == frame["label"])
        labelled += np.count_nonzero(frame["label"])
    for truth in (predicted, "out"):
        assert result("evaluate", truth, "result")["accuracy"] == pytest.approx(right / labelled)
        assert result("evaluate", truth, "result", "--labels", "common")["accuracy"] > 0.8


def test_ids_that_the_truth_does_not_bear_out_are_refused(predicted):
    frames = lidartools.open(predicted, split="valid")
    save_as_pointcept(frames, lambda ids: np.minimum(ids + 1, 18))
    assert "--prediction-ids class" in error("evaluate", predicted, "result")
    save_as_pointcept(frames, lambda ids: (ids + 7) % 19)
    assert "chance" in error("evaluate", predicted, "result")
    assert result("evaluate", predicted, "result", "--prediction-ids", "zero-based")["miou"] < 0.1


def test_a_sample_without_a_frame_is_an_orphan():
    write_frame("data", [10, 40], scene="08")
    Path("result").mkdir()
    for name in ("08_000000", "08_000001"):
        np.save(f"result/{name}_pred.npy", [0, 0])
    assert "08_000001_pred.npy has no frame" in error("evaluate", "data", "result")
    assert result("evaluate", "data", "result", "--partial")["accuracy"] == 0.5


def test_mmdetection3ds_json_pairs_by_its_name():
    write_frame("data", [10, 40], scene="08")
    path = Path("outputs/preds/000000.json")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"pts_semantic_mask": [0, 8], "box_type_3d": "LiDAR"}))
    for folder in ("outputs", "outputs/preds"):
        assert result("evaluate", "data", folder)["accuracy"] == 1
    path.write_text('{"labels_3d": []}')
    assert "pts_semantic_mask" in error("evaluate", "data", "outputs")


@pytest.mark.parametrize("name", ["cross-7", "cross-10"])
@pytest.mark.parametrize(
    ("dataset", "ids"), [("semantickitti", (252, 44, 48, 72)), ("nuscenes", (17, 24, 26, 27))]
)
def test_both_datasets_fill_each_shared_class_and_keep_the_grounds_apart(name, dataset, ids):
    native, target = load_label_set(dataset), load_label_set(name)
    table = map_ids(Provenance(dataset, dataset, native, native.ids), native, target)
    assert set(table.values()) == set(range(len(target) + 1))
    assert [target.names[table[i] - 1] for i in ids] == ["car", "road", "sidewalk", "terrain"]


def test_pointcepts_names_for_nuscenes_are_its_tokens():
    write_download("nusc", "model")
    Path("result").mkdir()
    for path in Path("model/lidarseg").rglob("*_lidarseg.bin"):
        token = path.name.removesuffix("_lidarseg.bin")
        np.save(f"result/{token}_pred.npy", np.fromfile(path, np.uint8).astype(int) - 1)
    ours, theirs = (result("evaluate", "nusc", folder) for folder in ("result", "model/lidarseg"))
    assert ours["confusion"] == theirs["confusion"]
