"""`train --init`."""

from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame

from lidartools.learn.model import Start, Weights
from lidartools.store.models import read_model

torch = pytest.importorskip("torch")

BRIEF = ("--epochs", 1, "-j", 1, "--device", "cpu")


def write_street(root, seed):
    xyz = np.random.default_rng(seed).uniform([2, -2, -1.7], [6, 2, 0], (400, 3))
    write_frame(root, np.where(xyz[:, 2] < -1, 40, 50), xyz)
    return root


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    street = write_street(folder / "street", 0)
    run("train", street, "--model", "spg", "--loss", "focal", *BRIEF, "-o", folder / "m.h5")
    return folder / "m.h5"


def test_it_keeps_the_kind_the_weights_the_rows_of_known_classes_and_the_seen_frames(first):
    line = "train", write_street("new", 1), "--labels", "common", "--init", first, "--seed", 5
    said = run(*line, *BRIEF, "-o", "tuned.h5").stderr
    assert "no class rider, vehicle" in said
    old, new = read_model(first), read_model(Path("tuned.h5"))
    assert (new.model, new.settings["loss"]) == ("spg", "focal")
    assert new.settings["init"] == old.heading()["digest"]

    body = "network.embed.each.0.weight"
    assert 0 < np.abs(new.arrays[body] - old.arrays[body]).max() < 0.002
    before, after = (
        dict(zip(model.label_set.names, model.arrays["network.head.weight"], strict=True))
        for model in (old, new)
    )
    for name, row in after.items():
        alike = [other for other in before if np.abs(before[other] - row).max() < 0.002]
        assert alike == ([name] if name in before else [])

    assert new.fingerprints[:1] == old.fingerprints and len(new.fingerprints) == 2
    run("predict", first.with_name("street"), "--model", "tuned.h5", "-o", "p.h5")
    assert result("evaluate", "p.h5")["frames_seen_in_training"] == 1


def test_a_crf_keeps_what_it_knew_of_pairs_of_classes():
    from functools import partial

    from lidartools.learn.networks import fire, runtime, transfer

    blank = partial(fire.SqueezeSegV2, crf=True)
    old, new = blank(3), blank(3)
    old.crf.appearance.data = torch.arange(9.0).reshape(3, 3)
    weights = Weights({}, runtime.as_arrays("network", old.state_dict()))
    transfer.take_over(new, Start(weights, 3, {0: 2, 2: 1}, ""), blank)
    expected = [[8, -0.1, 7], [-0.1, 0, -0.1], [5, -0.1, 4]]
    np.testing.assert_allclose(new.crf.appearance.detach(), expected, atol=1e-6)
    assert torch.equal(new.head[1].weight[0], old.head[1].weight[2])


def test_what_the_first_model_settles_is_refused(first):
    line = "train", write_street("new", 1), "--init", first, "-o", "m.h5"
    assert "Drop --model" in error(*line, "--model", "pointnet2", status=2)
    assert "settles what the network reads" in error(*line, "--no-intensity", status=2)
    kept = first.read_bytes()
    error("train", "new", "--init", first, "-o", first, status=None)
    assert first.read_bytes() == kept
    Path("bare.txt").write_text("x y z label\n" + "".join(f"{n} 0 1 40\n" for n in range(40)))
    assert "relies on intensity" in error("train", "bare.txt", *line[2:])


def test_a_forest_is_refused():
    pytest.importorskip("lightgbm")
    run("train", write_street("new", 1), "--trees", 1, "-o", "forest.h5")
    assert "cannot be adjusted" in error(
        "train", "new", "--init", "forest.h5", "-o", "m.h5", status=2
    )
