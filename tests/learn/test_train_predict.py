import signal
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from support import command, error, piped, result, run, shell

import lidartools
from lidartools.core.content import BLOCK_POINTS
from lidartools.learn import inputs
from lidartools.learn.model import Segmented
from lidartools.store.models import read_model, write_model

SMALL = ("--labels", "common", "--trees", 10, "--samples", 4000, "--frames", "0:2")

#: The real command line, with a model that is stopped once and then finishes.
STOPPING = """
import numpy as np
from lidartools.cli.main import main
from lidartools.learn import forest
from lidartools.learn.model import Weights

def train(training, resume):
    steps = resume.arrays["steps"] + 1 if resume else np.array(1)
    return Weights({}, {"steps": steps}, finished=resume is not None)

forest.train = train
main()
"""


@pytest.fixture(scope="module")
def model(drives):
    path = drives.with_name("forest.h5")
    run("train", drives, "--split", "train", *SMALL, "-j", 1, "-o", path)
    return path


def predictions(path):
    with h5py.File(path) as file:
        return file["points/prediction"][()]


def test_a_forest_scores_well_on_a_scene_that_it_never_saw(drives, model):
    scores = piped(
        f"{command('predict', drives, '--split', 'valid', '--model', model)} | lidartools evaluate"
    )
    assert scores["label_set"] == "common"
    assert scores["iou"]["ground"] > 0.9 and scores["iou"]["vehicle"] > 0.3
    assert scores["frames_seen_in_training"] == 0


def test_seen_frames_are_known_under_any_name(drives, model):
    frames = lidartools.predict(f"other={drives}", model=model, frames="1:4")
    assert lidartools.evaluate(frames)["frames_seen_in_training"] == 3


def test_threads_and_shards_change_nothing(drives, model):
    run("train", drives, "--split", "train", *SMALL, "-j", 3, "-o", "again.h5")
    assert read_model(Path("again.h5")).heading() == read_model(model).heading()
    lidartools.predict(drives, model=model, frames="0", threads=1).save("whole.h5")
    for part in (0, 1):
        lidartools.predict(drives, model=model, frames="0", shard=(part, 2)).save(f"{part}.h5")
    run("merge", "1.h5", "0.h5", "-o", "merged.h5")
    assert (predictions("merged.h5") == predictions("whole.h5")).all()


def test_info_opens_a_model(model):
    found = result("info", model)
    assert (found["kind"], found["label_set"], found["frames"]) == ("model", "common", 6)


def test_intensity_is_scaled_or_refused(drives, model):
    frame = lidartools.open(drives)[0]
    rows = np.column_stack([frame["xyz"], frame["intensity"] * 256]).astype(np.float32)
    np.save("bright.npy", np.vstack([rows, np.full(4, np.nan, np.float32)]))
    reading = ("bright.npy", "--columns", "x,y,z,intensity", "--origin", "0,0,0", "--model", model)
    assert "no known scale" in error("predict", *reading, "-o", "out.h5")
    run("predict", *reading, "--intensity-scale", 256, "-o", "out.h5")
    expected = lidartools.predict(drives, model=model)[0]["prediction"]
    assert predictions("out.h5").tolist() == [*expected, 0]


def test_training_says_when_it_goes_without_intensity():
    Path("tiny.csv").write_text("x,y,z,label\n" + "".join(f"{i},0,0,7\n" for i in range(9)))
    assert "will not use intensity" in run("train", "tiny.csv", "-o", "m.h5").stderr
    assert piped("lidartools predict tiny.csv --model m.h5 | lidartools evaluate")["miou"] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda a: {"feature": np.full_like(a["feature"], 255)},
        lambda a: {"value": a["value"][:, :3]},
        lambda a: {"parent": a["parent"][:1]},
        lambda a: {"classes": a["classes"] + 10},
    ],
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(drives, model, change):
    trained = read_model(model)
    write_model(
        Path("bad.h5"), replace(trained, arrays=trained.arrays | change(trained.arrays)), ()
    )
    assert "do not fit" in error("predict", drives, "--model", "bad.h5", "-o", "out.h5")


def test_refusals(drives, model):
    assert "takes no --epochs" in error("train", drives, "--epochs", 1, "-o", "m.h5", status=2)
    assert "an input" in error("train", drives, "-o", drives, status=2)
    assert "an input" in error("predict", drives, "--model", model, "-o", model, status=2)
    assert "not a model" in error("predict", drives, "--model", drives, "-o", "out.h5")
    assert not list(Path().iterdir())


def test_a_stopped_run_leaves_a_checkpoint_and_no_model(drives):
    Path("stopping.py").write_text(STOPPING)
    line = f"exec python stopping.py train {drives} -o m.h5 --resume --frames"
    assert "m.checkpoint.h5" in shell(f"{line} 0", status=-signal.SIGTERM).stderr
    assert not Path("m.h5").exists()
    assert "checkpoint" in error("predict", drives, "--model", "m.checkpoint.h5", "-o", "out.h5")
    assert "other frames" in shell(f"{line} 1", status=1).stderr
    shell(f"{line} 0")
    assert read_model(Path("m.h5")).arrays["steps"].tolist() == 2
    assert not Path("m.checkpoint.h5").exists()


def test_a_large_cloud_goes_through_bounded_overlapping_tiles(monkeypatch):
    random = np.random.default_rng(0)
    xyz = random.random((BLOCK_POINTS + 50_000, 3)) * (900, 400, 0.02) + (5e5, 4e6, 0)
    high = random.random(len(xyz)) < 0.3
    xyz[high, 2] += 3
    xyz[::1000] = np.nan
    np.save("map.npy", np.column_stack([xyz, high + 1]))
    reading = {"columns": "x,y,z,label", "threads": 2}
    sizes = []

    def by_height(cloud):
        sizes.append(len(cloud.xyz))
        return Segmented((cloud.xyz[:, 2] > 1).astype(np.uint16) + 1, None)

    def learn(training, resume):
        assert sum(np.count_nonzero(cloud.label) for cloud in training.clouds) == valid.sum()
        assert len(training.clouds) > 4
        return SimpleNamespace(settings={}, arrays={}, finished=True)

    valid = np.isfinite(xyz[:, 0])
    monkeypatch.setattr(inputs, "TILE_POINTS", 2**18)
    monkeypatch.setattr("lidartools.learn.forest.CELL", None)
    monkeypatch.setattr("lidartools.learn.forest.reach", lambda spacing: 6.6)
    monkeypatch.setattr("lidartools.learn.forest.train", learn)
    monkeypatch.setattr("lidartools.learn.forest.load", lambda *_: by_height)
    lidartools.train("map.npy", output="m.h5", **reading)
    frame = lidartools.predict("map.npy", model="m.h5", **reading)[0]
    assert (frame["prediction"] == (high + 1) * valid).all()
    assert frame["model"]["seen"] == 1
    assert max(sizes) < 1.5 * 2**18 and sum(sizes) > 1.02 * len(xyz)
