"""Probabilities, tiled frames, and data that differs from what a model learnt from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clouds import Cloud
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, error, result, run, spread, write_frame

import lidartools
from lidartools.core.content import InMemory
from lidartools.learn import forest, inputs
from lidartools.learn.predict import as_probabilities
from lidartools.store.models import read_model

SMALL = {"trees": 8, "samples": 4000}


@pytest.fixture(scope="module")
def model(drives):
    path = drives.with_name("small-forest.h5")
    lidartools.train(drives, split="train", frames="0", output=path, **SMALL)
    return path


def assert_probabilities(frame, classes):
    chances, valid = frame["probability"], frame["prediction"] > 0
    assert (chances.dtype, chances.shape) == (np.float16, (len(valid), classes))
    assert (chances[valid].argmax(axis=1) + 1 == frame["prediction"][valid]).all()
    assert np.abs(chances[valid].sum(axis=1, dtype=float) - 1).max() < 2e-3
    assert chances.min() >= 0 and not chances[~valid].any()


def one_frame(source, points, block=None, **facts):
    """A source with just these points. With `block`, they are a long frame in blocks of that."""
    content = InMemory(points)
    if block:
        content = Cloud(points, block)
        content.long = True
    frame = source.frames[0]
    scene = replace(frame.scene, **facts)
    frame = replace(frame, scene=scene, columns=frozenset(points), open=lambda: content)
    return replace(source, frames=[frame])


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 19, 255]), st.sampled_from([1e-6, 1e-3, 5]))
def test_rounding_never_changes_the_winner(seed, classes, spread):
    votes = np.exp(np.random.default_rng(seed).normal(0, spread, (50, classes))).astype(np.float32)
    best = (votes.argmax(axis=1) + 1).astype(np.uint16)
    chances = as_probabilities(votes, best)
    assert_probabilities({"probability": chances, "prediction": best}, classes)
    assert np.allclose(chances, votes / votes.sum(axis=1, keepdims=True), rtol=3e-3, atol=1e-7)


@pytest.mark.parametrize("name", ["forest", "pointnet2", "squeezesegv2", "spg"])
def test_every_model_gives_probabilities_for_whole_and_tiled_frames(drives, name, monkeypatch):
    if name != "forest":
        pytest.importorskip("torch")
    source = lidartools.open(drives, split="valid", frames="0", labels="common").source()
    points = source.frames[0].open().whole({"xyz", "intensity", "label"})
    points["xyz"] = np.where(np.arange(len(points["xyz"]))[:, None] % 50, points["xyz"], 0)
    own = SMALL if name == "forest" else {"epochs": 3, "threads": 1}
    lidartools.train(one_frame(source, points), model=name, output="m.h5", **own)
    plain = lidartools.predict(one_frame(source, points), model="m.h5")[0]
    assert "probability" not in plain
    lidartools.predict(one_frame(source, points), model="m.h5", probabilities=True).save("p.h5")
    whole = lidartools.open("p.h5")[0]
    assert_probabilities(whole, 10)
    assert (whole["prediction"] == plain["prediction"]).all()

    monkeypatch.setattr(inputs, "TILE_POINTS", 12_000)
    tiled = lidartools.predict(one_frame(source, points, 7001), model="m.h5", probabilities=True)[0]
    assert_probabilities(tiled, 10)
    assert ((tiled["prediction"] > 0) == (whole["prediction"] > 0)).all()
    if name in ("forest", "squeezesegv2"):
        assert (tiled["probability"] == whole["probability"]).all()


def test_a_new_prediction_replaces_old_probabilities_and_says_whose_it_is(drives, model):
    run("predict", drives, "--frames", 0, "--model", model, "--probabilities", "-o", "first.h5")
    assert_probabilities(lidartools.open("first.h5")[0], len(read_model(model).label_set))
    ignored = "--model", model, "--prediction-ids", "class", "-o", "out.h5"
    assert "drop --prediction-ids" in error("predict", "first.h5", *ignored, status=2)
    again = lidartools.predict("first.h5", model=model)
    assert "probability" not in again[0]
    assert again.source().frames[0].scene.extras["predicted_in"] == "the forest's predictions"


def assert_tiles_change_nothing(source, points, model, monkeypatch, **facts):
    def predict(block=None):
        frames = one_frame(source, points, block, **facts)
        return lidartools.predict(frames, model=model, probabilities=True)[0]

    whole, sizes, describe = predict(), [], forest.features.describe_shifted
    assert len(np.unique(whole["prediction"])) > 3
    monkeypatch.setattr(
        forest.features, "describe_shifted", lambda *a: sizes.append(1) or describe(*a)
    )
    counts = set()
    for share, block in ((3, 50_000), (11, 9_973), (40, 2**20)):
        monkeypatch.setattr(inputs, "TILE_POINTS", len(points["xyz"]) // share)
        sizes.clear()
        tiled = predict(block)
        counts.add(len(sizes))
        assert (tiled["prediction"] == whole["prediction"]).all()
        assert (tiled["probability"] == whole["probability"]).all()
        assert tiled["model"]["seen"] == whole["model"]["seen"]
    assert len(counts) == 3 and min(counts) > 1
    # The comparison is sharp enough to notice a halo that is too narrow.
    monkeypatch.setattr(forest, "reach", lambda spacing: 3.0)
    assert (predict(50_000)["probability"] != whole["probability"]).any()


@pytest.mark.parametrize("kind", ["scan", "map", "map in feet"])
def test_the_forest_predicts_tiles_as_it_does_the_whole(drives, model, kind, monkeypatch):
    source = lidartools.open(drives, split="valid").source()
    points = source.frames[0].open().whole({"xyz", "intensity"})
    points["xyz"] = np.where(np.arange(len(points["xyz"]))[:, None] % 97, points["xyz"], np.nan)
    facts = {}
    if kind != "scan":
        unit = 0.3048 if kind == "map in feet" else 1.0
        points["xyz"] = (points["xyz"] + [612_345.678, 4_812_345.9, 77.7]) / unit
        facts = {"scan": False, "sensor": None, "units": (unit,) * 3}
    assert_tiles_change_nothing(source, points, model, monkeypatch, **facts)


def test_a_dense_tile_reaches_the_model_as_cells_and_a_long_map_has_no_limit(drives, monkeypatch):
    source = lidartools.open(drives).source()
    xyz = np.random.default_rng(0).random((30_000, 3)) * 0.5
    xyz[20_000:, 0] += 400_000
    label = np.where(xyz[:, 0] > 1, 2, 1).astype(np.uint16)
    source = one_frame(source, {"xyz": xyz, "label": label}, 4000, scan=False)
    sizes, describe = [], forest.features.describe_shifted
    monkeypatch.setattr(inputs, "TILE_POINTS", 5000)
    lidartools.train(source, output="m.h5", no_intensity=True, **SMALL)
    monkeypatch.setattr(
        forest.features,
        "describe_shifted",
        lambda c, *a: sizes.append(len(c.xyz)) or describe(c, *a),
    )
    assert lidartools.predict(source, model="m.h5")[0]["prediction"].all()
    assert sum(size > 1 for size in sizes) == 2 and max(sizes) <= 6**3


def test_columns_of_a_version_1_model_and_of_one_without_intensity(drives):
    assert read_model(ROOT / "tests/stored/v1/model.h5").columns == ("xyz", "intensity")
    np.save("bare.npy", spread(5))
    old = "--model", ROOT / "tests/stored/v1/model.h5"
    assert "--no-intensity" in error("predict", "bare.npy", *old, "-o", "out.h5")
    lidartools.train(drives, frames="0", output="m.h5", no_intensity=True, **SMALL)
    assert lidartools.predict("bare.npy", model="m.h5")[0]["prediction"].all()


def test_labels_without_a_map_are_kept_and_the_advice_scores_them(model):
    ids = [3, 3, 4, 8, 0]
    write_frame("offroad", ids)
    reading = "offroad", "--label-set", "rellis3d", "--intensity-scale", 1, "--model", model
    assert "--labels common" in run("predict", *reading, "--probabilities", "-o", "p.h5").stderr
    frames = lidartools.open("p.h5")
    assert frames.classes == read_model(model).label_set.names
    assert frames[0]["source_label"].tolist() == ids and "label" not in frames[0]

    run("predict", *reading, "--labels", "common", "-o", "common.h5")
    common = lidartools.open("common.h5")
    assert [common.classes[k - 1] for k in common[0]["label"][2:4]] == ["vegetation", "vehicle"]
    assert (
        common[0]["prediction"] == lidartools.open("p.h5", labels="common")[0]["prediction"]
    ).all()
    assert result("evaluate", "common.h5")["label_set"] == "common"
    both = "--labels", "common", "--probabilities", "-o", "x.h5"
    assert "Leave out --labels" in error("predict", *reading, *both, status=2)
    assert "no map" in error("predict", *reading, "--labels", "rellis3d", "-o", "x.h5", status=2)


def test_a_semantickitti_model_on_rellis3d(data, kitti):
    lidartools.train(kitti, scenes="00", frames="0", output="m.h5", **SMALL)
    truth = lidartools.open(data / "rellis3d")[0]
    run("predict", data / "rellis3d", "--model", "m.h5", "-o", "p.h5")
    frame = lidartools.open("p.h5")[0]
    assert (frame["source_label"] == truth["raw_label"]).all()
    assert np.count_nonzero(frame["prediction"] == 0) == 53_364
    run("predict", data / "rellis3d", "--model", "m.h5", "--labels", "common", "-o", "common.h5")
    assert result("evaluate", "common.h5")["iou"]["vegetation"] > 0.1


def test_ids_that_a_model_never_met_do_not_stop_it():
    for name, ids in (("a", [1, 2]), ("b", [1, 7])):
        rows = "".join(f"{i},0,0,{ids[i % 2]}\n" for i in range(8))
        Path(f"{name}.csv").write_text(f"x,y,z,label\n{rows}")
    run("train", "a.csv", "-o", "m.h5")
    assert "--label-set" in run("predict", "b.csv", "--model", "m.h5", "-o", "p.h5").stderr
    assert lidartools.open("p.h5")[0]["source_label"].tolist() == [1, 7] * 4
    Path("own.yaml").write_text("classes:\n  a: {ids: [1]}\n  b: {ids: [2]}\n  c: {ids: [7]}\n")
    run("train", "a.csv", "--label-set", "own.yaml", "-o", "m.h5")
    run("predict", "b.csv", "--label-set", "own.yaml", "--model", "m.h5", "-o", "p.h5")
    assert lidartools.open("p.h5")[0]["label"].tolist() == [1, 3] * 4


def test_a_layer_of_labels_without_a_map_is_refused(model):
    write_frame("offroad", [3, 4])
    reading = "offroad", "--label-set", "rellis3d", "--intensity-scale", 1
    run("voxelize", *reading, "-o", "voxels.h5")
    assert "predict first" in error("predict", "voxels.h5", "--model", model, "-o", "p.h5")
    run("predict", *reading, "--model", model, "-o", "p.h5")
    run("voxelize", "p.h5", "-o", "voxels.h5")


def test_squeezesegv2_runs_on_a_cloud_file_as_its_error_advises(drives):
    pytest.importorskip("torch")
    frame = lidartools.open(drives)[0]
    np.savez("scan.npz", xyz=frame["xyz"], label=frame["label"])
    train = "train", "scan.npz", "--model", "squeezesegv2", "--epochs", 1, "-j", 1, "-o", "m.h5"
    assert "--sensor" in error(*train)
    run(*train, "--sensor", "vlp16", "--origin", "0,0,0")
