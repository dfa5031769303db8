"""Each guide runs as it is written, prints what it shows, and leads where it says."""

import json
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from bags import Messages, as_records
from reader import GUIDES, assert_shown, follow
from writers import write_las

import lidartools


def test_every_guide_has_a_test():
    tests = Path(__file__).read_text()
    assert all(f'follow("{guide.stem}"' in tests for guide in GUIDES.glob("*.md"))


def test_describing_a_dataset():
    assert_shown(follow("describe-a-dataset"))
    points = sum(path.stat().st_size // 16 for path in Path("kitti").rglob("*.bin"))
    assert json.loads(Path("description.json").read_text())["total"]["points"] == points
    assert "Our dataset" in Path("report.html").read_text()


def test_scoring_a_model():
    names = {}
    assert_shown(follow("score-a-model", names))
    assert names["scores"]["miou"] == lidartools.load("scores.h5")["miou"] > 0.2


def test_making_a_table():
    names = {}
    assert_shown(follow("make-a-table", names))
    frames, scores = names["frames"], []
    truth = np.concatenate([frame["label"] for frame in frames])
    for seed in range(3):
        logits = [np.load(f"logits/ours-{seed}/{key}.npy") for key in frames.keys]
        true, found = truth[truth > 0], np.concatenate(logits).argmax(axis=1)[truth > 0] + 1
        ious = [np.mean((true == found)[(true == c) | (found == c)]) for c in range(1, 20)]
        scores.append(100 * np.mean(ious))
    table = Path("table.tex").read_text()
    assert rf"ours & \textbf{{{np.mean(scores):.1f}}}" in table and "Earlier work" in table
    assert all(Path(f"{name}.pdf").stat().st_size for name in ("reliability", "classes"))


def test_trying_more_data():
    assert_shown(follow("try-more-data"))
    assert len(list(Path("scores").iterdir())) == 9 and Path("curves.html").exists()


def test_labelling_cheaply():
    assert_shown(follow("label-cheaply"))
    true, made = (lidartools.open(name)[0]["label"] for name in ("truth.h5", "labelled.h5"))
    assert np.mean(true == made) > 0.8


def test_auditing_and_augmenting():
    names = {}
    assert_shown(follow("audit-and-augment", names))
    true, corrected = names["drive"][2], lidartools.open("corrected.h5")[2]
    assert np.array_equal(true["label"], corrected["label"])
    person = names["drive"].classes.index("person") + 1
    pasted = lidartools.open("more.h5")[4]
    assert np.sum(pasted["label"] == person) > np.sum(true["label"] == person)


def test_running_on_a_cluster():
    assert_shown(follow("run-on-a-cluster"))
    whole, merged = (json.loads(Path(f"{name}.json").read_text()) for name in ("whole", "merged"))
    assert whole["total"] == merged["total"]


def test_going_from_a_bag_to_a_dataset():
    """The guide shows the output for a real drive, so only its commands are checked."""
    drive = lidartools.simulate(scenes=1, frames=6, interval=0.1, sensor="vlp16")
    messages = Messages("mcap-cdr-none")
    for number, frame in enumerate(drive):
        messages.cloud(number / 10, as_records(np.column_stack([frame["xyz"], frame["intensity"]])))
    messages.write(Path())
    follow("bag-to-dataset")
    assert len(list(Path("data").rglob("coord.npy"))) == 6
    assert all(frame["pose"] is not None for frame in lidartools.open("kitti"))


def test_working_with_maps():
    """Six tiles of flat ground, with a roof every 25 m. The guide shows real tiles' output."""
    random = np.random.default_rng(0)
    for column, row in np.ndindex(3, 2):
        xy = (random.random((1500, 2)) + np.array([column, row])) * 50
        roof = (xy % 25 < 10).all(axis=1)
        xyz = np.column_stack([xy, roof * 6]) + np.array([770_500, 6_277_500, 20])
        write_las(f"tiles/{column}_{row}.las", np.where(roof, 6, 2), xyz, pyproj.CRS(2154))
    follow("work-with-maps")
    with rasterio.open("errors.tif") as errors, rasterio.open("surface.tif") as surface:
        assert errors.crs == surface.crs and np.nanmean(errors.read(1)) > 0.95
        assert not rasterio.coords.disjoint_bounds(errors.bounds, surface.bounds)
    assert all(Path(name).stat().st_size for name in ("scores.gpkg", "tiles.gpkg", "scores.html"))
