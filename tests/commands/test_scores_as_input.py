"""Logits and probabilities, in any container, score as their highest class does."""

import shutil
from pathlib import Path

import h5py
import laspy
import numpy as np
import pytest
from support import error, piped, result, run
from writers import write_las

import lidartools

K = 10


@pytest.fixture(scope="module")
def truth(drives, tmp_path_factory):
    path = tmp_path_factory.mktemp("scores") / "truth.h5"
    run("convert", drives, "--labels", "common", "--scenes", "00*", "--frames", ":2", "-o", path)
    return path


def logits_for(classes, count=K):
    """Mostly right, with the axis of classes last."""
    random = np.random.default_rng(classes.size)
    noise = random.normal(size=(*classes.shape, count))
    return (noise + 3 * (classes[..., None] == np.arange(1, count + 1))).astype("f4")


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)


def save_each(arrays, keys, kind):
    if kind == "stacked":
        with h5py.File("p.h5", "w") as file:
            file["logits"] = np.concatenate(arrays) if arrays[0].ndim == 2 else np.stack(arrays)
        return "p.h5"
    for key, array in zip(keys, arrays, strict=True):
        Path("p", key).parent.mkdir(parents=True, exist_ok=True)
        if kind == "npy":
            np.save(f"p/{key}.npy", array)
        elif kind == "npz":
            np.savez(f"p/{key}.npz", logits=array, loss=[0.3])
        else:
            with h5py.File(f"p/{key}.h5", "w") as file:
                file["output"] = array
    return "p"


FORMS = {
    "logits": lambda logits: logits,
    "probabilities": lambda logits: softmax(logits),
    "ignored first": lambda logits: np.insert(logits, 0, -20, axis=-1),
}


@pytest.mark.parametrize("kind", ["npy", "npz", "h5", "stacked"])
@pytest.mark.parametrize("form", FORMS)
def test_scores_for_points_give_predictions_and_probabilities(truth, form, kind):
    frames = lidartools.open(truth)
    logits = [logits_for(frame["label"]) for frame in frames]
    model = save_each([FORMS[form](own) for own in logits], frames.keys, kind)
    run("convert", truth, "--predictions", model, "-o", "joined.h5")
    hits = labelled = 0
    for frame, own in zip(lidartools.open("joined.h5"), logits, strict=True):
        assert (frame["prediction"] == own.argmax(axis=1) + 1).all()
        assert frame["probability"].dtype == np.float16
        np.testing.assert_allclose(frame["probability"], softmax(own), atol=1e-3)
        hits += np.count_nonzero(frame["prediction"] == frame["label"])
        labelled += np.count_nonzero(frame["label"])
    assert result("evaluate", truth, model)["accuracy"] == hits / labelled


def test_probabilities_of_the_sources_classes_add_up_under_labels(drives):
    frames = lidartools.open(drives, scenes="00*", frames=0)
    count = len(frames.classes)
    logits = logits_for(frames[0]["label"], count)
    np.save("p.npy", logits)
    frames.save("one.h5")
    run("convert", "one.h5", "--predictions", "p.npy", "-o", "joined.h5")
    early = lidartools.open("one.h5", predictions="p.npy", labels="common")[0]
    late = lidartools.open("joined.h5", labels="common")[0]
    assert (early["prediction"] == late["prediction"]).all()
    assert early["probability"].shape[1] == K
    np.testing.assert_allclose(early["probability"], late["probability"], atol=3e-3)
    np.testing.assert_allclose(early["probability"].sum(axis=1), 1, atol=3e-3)


@pytest.mark.parametrize("kind", ["npy", "npz", "stacked"])
@pytest.mark.parametrize(
    ("command", "layer", "channels_first"),
    [
        (["project-range", "--width", 64], "range_image", True),
        (["project-range", "--width", 64], "range_image", False),
        (["project-bev", "--size", 2], "bev", True),
        (["voxelize"], "voxels", False),
        (["sample", "--points", 500], "sample", False),
    ],
)
def test_scores_for_cells_come_back_to_the_points(truth, command, layer, channels_first, kind):
    run(*command, truth, "-o", "layers.h5")
    frames = lidartools.open("layers.h5")
    logits = [logits_for(frame[layer]["label"]) for frame in frames]
    save_each([own.argmax(axis=-1) + 1 for own in logits], frames.keys, "npy")
    Path("p").rename("classes")
    shaped = [np.moveaxis(own, -1, 0) if channels_first else own for own in logits]
    model = save_each(shaped, frames.keys, kind)
    soft = lidartools.unproject("layers.h5", model)
    assert result("evaluate", "layers.h5", model) == dict(lidartools.evaluate(soft))
    for found, hard in zip(soft, lidartools.unproject("layers.h5", "classes"), strict=True):
        assert (found["prediction"] == hard["prediction"]).all()
        placed = found["prediction"] > 0
        chosen = found["probability"][placed, found["prediction"][placed] - 1]
        assert (chosen == found["probability"][placed].max(axis=1)).all()
        assert not found["probability"][~placed].any()


@pytest.mark.parametrize("name", ["probability", "logits", "prediction"])
def test_frames_may_carry_their_own_scores(truth, name):
    frames = lidartools.open(truth)
    label = np.concatenate([frame["label"] for frame in frames])
    logits = logits_for(label)
    accuracy = (logits.argmax(axis=1) + 1 == label)[label > 0].mean()
    shutil.copy(truth, "mine.h5")
    with h5py.File("mine.h5", "r+") as file:
        file[f"points/{name}"] = softmax(logits) if name == "probability" else logits
    assert result("evaluate", "mine.h5")["accuracy"] == accuracy
    assert result("evaluate", truth, "mine.h5")["accuracy"] == accuracy
    assert piped("lidartools convert mine.h5 | lidartools evaluate")["accuracy"] == accuracy
    np.savez("cloud.npz", xyz=np.ones((len(label), 3)), label=label, **{name: logits})
    assert result("evaluate", "cloud.npz", "--label-set", "common")["accuracy"] == accuracy


@pytest.mark.parametrize("ids", [[0, 1, 2], [1, 2, 3], [10, 20, 30]])
def test_without_a_label_set_the_columns_are_the_ids_in_order(ids):
    assert lidartools.evaluate(lidartools.from_arrays(label=ids, prediction=np.eye(3)))["miou"] == 1


def test_a_class_that_the_truth_lacks_may_have_a_column():
    scores = lidartools.evaluate(
        lidartools.from_arrays(label=[0, 1, 3], probability=np.eye(5)[[0, 4, 3]])
    )
    assert scores["iou"] == {"0": 1, "1": 0, "2": None, "3": 1, "4": 0}


def test_scores_that_cannot_be_the_classes_are_refused(truth):
    one = lidartools.open(truth, frames=0)
    one.save("one.h5")
    logits = logits_for(one[0]["label"])
    spoilt = logits.copy()
    spoilt[7, 3] = np.nan
    for array, words in (
        (logits[:, :7], "7 scores"),
        (logits[1:], "points"),
        (spoilt, "NaN"),
        (np.append(logits, np.full((len(logits), 1), -9), axis=1), "--prediction-ids zero-based"),
    ):
        np.save("p.npy", array)
        assert words in error("evaluate", "one.h5", "p.npy")
    assert result("evaluate", "one.h5", "p.npy", "--prediction-ids", "zero-based")["accuracy"] > 0.8


@pytest.mark.parametrize("name", ["probability", "scores"])
def test_a_vector_in_a_las_file_is_no_prediction_until_it_is_named(name):
    write_las("plain.las", [0, 1, 2])
    cloud = laspy.read("plain.las")
    cloud.add_extra_dim(laspy.ExtraBytesParams(name, "3f4"))
    cloud[name] = np.eye(3) * 0.9
    cloud.write("mine.las")
    run("convert", "mine.las", "-o", "again.las")
    assert laspy.read("again.las").points.array.tobytes() == cloud.points.array.tobytes()
    for sources in (["mine.las"], ["plain.las", "mine.las"]):
        assert name in error("evaluate", *sources)
        assert result("evaluate", *sources, "--prediction-field", name)["accuracy"] == 1
