"""Files whose shape fits a reading that their values do not."""

from pathlib import Path

import laspy
import numpy as np
import pytest
from support import error, result, run, write_frame

import lidartools

RANDOM = np.random.default_rng(0)
XYZ, LABEL = RANDOM.random((300, 3)) * 30, RANDOM.integers(1, 5, 300)
ORDER = RANDOM.permutation(300)


@pytest.fixture
def scan(drives):
    frame = lidartools.open(drives)[0]
    return np.column_stack([frame["xyz"], frame["intensity"]])


def test_rows_of_coordinates_and_a_class_are_not_scores():
    np.savez("truth.npz", xyz=XYZ, label=LABEL)
    np.save("p.npy", np.column_stack([XYZ, LABEL])[ORDER])
    assert "coordinates" in error("evaluate", "truth.npz", "p.npy")
    np.savez("p.npz", vertices=XYZ[ORDER], pred=LABEL[ORDER])
    assert "Call that array xyz" in error("evaluate", "truth.npz", "p.npz")
    np.savez("p.npz", xyz=XYZ[ORDER], prediction=LABEL[ORDER])
    assert result("evaluate", "truth.npz", "p.npz")["accuracy"] == 1


def test_ids_beside_a_cloud_are_in_its_order():
    np.savez("a.npz", xyz=XYZ, label=LABEL)
    Path("model").mkdir()
    np.savetxt("model/a.csv", XYZ[ORDER], delimiter=",", header="x,y,z", comments="")
    np.savetxt("model/a.labels", LABEL[ORDER], "%d")
    assert "--prediction-field '*.labels'" in error("evaluate", "a.npz", "model")
    assert result("evaluate", "a.npz", "model", "--prediction-field", "*.labels")["accuracy"] == 1


@pytest.mark.parametrize("extra", [4, 12, 20, 28])
def test_a_wide_bin_is_never_several_narrow_rows(scan, extra):
    features = (
        RANDOM.random((len(scan), extra))
        if extra > 4
        else np.column_stack([RANDOM.normal(size=(len(scan), 3)), scan[:, 3]])
    )
    np.column_stack([scan, features]).astype("<f4").tofile("wide.bin")
    done = run("info", "wide.bin", "--format", "json", status=None)
    if done.returncode:
        assert f"column{4 + extra}" in done.stderr
    else:
        assert f'"points": {len(scan)},' in done.stdout


def test_each_sequence_has_the_scale_that_its_own_values_bear_out(scan):
    for scene, scale in (("00", 1), ("01", 255)):
        write_frame(
            "data", [40] * len(scan), scan[:, :3], scene=scene, intensity=scan[:, 3] * scale
        )
    scenes = result("info", "data")["by_scene"]
    assert [scenes[name]["intensity_scale"] for name in ("00", "01")] == [1, None]


def test_a_las_export_whose_classification_was_edited_is_not_read_by_its_stale_labels():
    write_frame("data", [10, 40, 40])
    run("convert", "data", "-o", "out.las")
    assert result("describe", "out.las")["total"]["class_points"]["road"] == 2
    cloud = laspy.read("out.las")
    cloud.classification[0] = 6
    cloud.write("out.las")
    assert "no longer agree at 1 points" in error("describe", "out.las")
    assert result("describe", "out.las", "--label-field", "label")["total"]["points"] == 3


@pytest.mark.parametrize("ending", ["ply", "csv", "npz"])
def test_colours_that_show_the_labels_are_not_given_to_training(ending):
    np.savez("a.npz", xyz=XYZ, label=LABEL)
    run("convert", "a.npz", "-o", f"painted.{ending}")
    run("convert", f"painted.{ending}", "--to", "pointcept", "-o", "data")
    assert list(Path("data").rglob("segment.npy")) and not list(Path("data").rglob("color.npy"))
