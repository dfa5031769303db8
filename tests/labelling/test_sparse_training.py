"""Training where few points, or few frames, have labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import run, write_frame

import lidartools
from lidartools.core.sensor import Sensor
from lidartools.learn.forest.spreading import spread_lone_labels
from lidartools.learn.model import ModelInput, Training
from lidartools.learn.registry import NETWORKS, find_model
from lidartools.store.models import read_model

ROAD, BUILDING = 40, 50


def yard(count, seed=0):
    """A floor of class 1 inside a round wall of class 2."""
    random = np.random.default_rng(seed)
    turn, down = random.uniform(0, 2 * np.pi, count), random.uniform(0.01, 0.75, count)
    reach = np.minimum(2 / np.tan(down), 5)
    xyz = reach[:, None] * np.column_stack([np.cos(turn), np.sin(turn), -np.tan(down)])
    label = (1 + (reach == 5)).astype(np.uint16)
    sensor = Sensor("small", 8, 96, 0, -45)
    return ModelInput(xyz.astype(np.float32), np.zeros(count, np.float32), label, True, sensor)


def with_first_labels(cloud, count):
    return replace(cloud, label=cloud.label * (np.arange(len(cloud.label)) < count))


def test_a_forest_learns_from_one_label_in_a_thousand_and_empty_frames_change_nothing():
    pytest.importorskip("lightgbm")
    ids = np.array([0, ROAD, BUILDING])
    for frame, labels in enumerate([0, 30, 0, 0]):
        cloud = with_first_labels(yard(30_000, frame), labels)
        write_frame("few", ids[cloud.label], cloud.xyz, frame=frame)
    said = run("train", "few", "--trees", 30, "-o", "all.h5").stderr
    assert "left out 3 frames without labels" in said
    run("train", "few", "--trees", 30, "--frames", "1:2", "-o", "one.h5")
    digests = {read_model(Path(name)).heading()["digest"] for name in ("all.h5", "one.h5")}
    assert len(digests) == 1

    test = yard(30_000, 9)
    write_frame("test", ids[test.label], test.xyz)
    frame = lidartools.predict("test", model="all.h5")[0]
    assert (frame["prediction"] == frame["label"]).mean() > 0.9


def test_only_lone_labels_spread():
    cloud, random = yard(30_000), np.random.default_rng(0)
    lone = with_first_labels(cloud, 1)
    reached = np.flatnonzero(spread_lone_labels(lone, random).label)
    assert len(reached) > 1
    assert np.linalg.norm(cloud.xyz[reached] - cloud.xyz[0], axis=1).max() <= 0.3
    patch = replace(cloud, label=cloud.label * (cloud.xyz[:, 0] > 4.9))
    assert (spread_lone_labels(patch, random).label == patch.label).all()


@pytest.mark.parametrize("name", NETWORKS)
def test_every_step_of_a_network_meets_a_single_label(name, monkeypatch):
    pytest.importorskip("torch")
    from lidartools.learn.networks import losses

    # A point of the floor is given twice, so its copy takes its voxel or its pixel.
    cloud = yard(600)
    xyz = np.float32([[2, 1, -2], *cloud.xyz[2:], [1.99999, 1, -1.99999]])
    label = np.zeros(600, np.uint16)
    label[0], targets, total = 1, [], losses.total

    def noting(names, scores, target, *more):
        targets.append(target.tolist())
        return total(names, scores, target, *more)

    monkeypatch.setattr(losses, "total", noting)
    options = {"device": "cpu", "epochs": 2, "loss": "+".join(losses.NAMES)}
    clouds = [replace(cloud, xyz=xyz, label=label)]
    weights = find_model(name).train(Training(clouds, 2, 0, 1, options), None)
    assert targets == [[0] * 4] * 2
    assert all(np.isfinite(values).all() for values in weights.arrays.values())


def test_an_epoch_has_no_more_crops_than_labels():
    pytest.importorskip("torch")
    from lidartools.learn.networks.batches import survey

    cloud = yard(5000)
    assert survey(Training([cloud], 2, 0, 1), 100)[1] == 5000
    assert survey(Training([with_first_labels(cloud, 3)], 2, 0, 1), 100)[1] == 300
