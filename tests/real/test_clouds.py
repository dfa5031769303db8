"""Files as real tools write them."""

import shutil
from pathlib import Path

import h5py
import laspy
import numpy as np
import pytest
from support import error, result, run

LEGACY = "simple-laszip-compressor-version-1.2r0.laz"
PREDICTED = "870000_6618000.subset.postValidation.laz"


def test_info_agrees_with_each_format_s_library(data, expected):
    answers = expected("clouds")
    assert answers.keys() == {path.name for path in (data / "clouds").iterdir()}
    for name in answers.keys() - {LEGACY}:
        found, answer = result("info", data / "clouds" / name), answers[name]
        assert (found["points"], found["finite_points"]) == (
            answer["points"],
            answer["finite_points"],
        ), name
        assert found["raw_labels"] == (answer["label_counts"] or {}), name
        for end in ("min", "max"):
            assert found[end] == pytest.approx(answer[end], rel=1e-6, abs=1e-12), name


def test_legacy_compression_says_how_to_convert(data):
    assert "laszip -i" in error("info", data / "clouds" / LEGACY)


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("autzen_trim.laz", [0.3048] * 3),
        ("1_4_w_evlr.laz", [1200 / 3937] * 3),
        ("simple.copc.laz", [1, 1, 1200 / 3937]),
        ("warsaw_small.las", [1, 1, 1]),
    ],
)
def test_voxels_are_in_metres_whatever_the_file_s_unit(data, name, units):
    cloud = laspy.read(data / "clouds" / name)
    cells = np.floor(cloud.xyz[cloud.classification > 0] * units / 20)
    found = result("describe", data / "clouds" / name, "--size", 20)["total"]
    assert found["voxels"] == len(np.unique(cells, axis=0))
    assert found["range"] is None


@pytest.mark.parametrize("name", ["describe", "voxelize"])
def test_degrees_are_refused_where_lengths_are_needed(data, name):
    assert "degrees" in error(name, data / "clouds/epsg_4326.las", "-o", "out.h5")


def test_a_model_s_field_is_scored_against_the_classification(data, expected):
    found = result(
        "evaluate", data / "clouds" / PREDICTED, "--prediction-field", "PredictedClassification"
    )
    assert found["classes"] == ["unclassified", "ground", "building", "208", "214"]
    codes = [0, 1, 2, 6, 208, 214]
    counts = {
        f"{codes[t]},{codes[p]}.0": n for (t, p), n in np.ndenumerate(found["confusion"]) if n
    }
    assert counts == expected("clouds")[PREDICTED]["classification_vs_PredictedClassification"]


def test_rellis_is_recognised_and_its_empty_returns_are_counted(data):
    found = result("describe", data / "rellis3d")
    assert found["sources"][0]["dataset"] == "rellis3d"
    assert (found["total"]["invalid_points"], found["total"]["all_points"]) == (53364, 131072)


def test_a_nuscenes_scan_reads_without_options_and_its_top_row_is_its_highest_beam(data):
    found = result("info", data / "nuscenes/scan.pcd.bin")
    assert (found["points"], len(found["rings"])) == (34688, 32)
    run("project-range", data / "nuscenes/scan.pcd.bin", "--rows", "ring", "-o", "image.h5")
    with h5py.File("image.h5") as file:
        assert (file["points/row"][()] == 31 - file["points/ring"][()]).all()


def test_a_renamed_nuscenes_scan_is_not_read_as_four_columns(data):
    shutil.copy(data / "nuscenes/scan.pcd.bin", "scan.bin")
    assert result("info", "scan.bin")["points"] == 34688


def test_unfolding_gives_every_real_scan_its_64_rings(kitti):
    run("project-range", kitti, "--rows", "ring", "--drop-points", "-o", "images.h5")
    with h5py.File("images.h5") as file:
        assert (file["range_image/index"][()] >= 0).any(axis=2).all()
        assert file["range_totals/hidden"][()].sum() < 0.1 * file["range_totals/points"][()].sum()


def test_three_kinds_of_source_compare_under_common(data, kitti):
    tile = data / "clouds/test_data_77050_627755_LA93_IGN69.laz"
    assert "--labels common" in error("distance", kitti, data / "rellis3d", tile)
    found = result("distance", kitti, data / "rellis3d", f"tile={tile}", "--labels", "common")
    assert found["scenes"][10:] == ["semantickitti/10", "rellis3d/00000", f"tile/{tile.stem}"]
    assert np.isfinite(np.array(found["distance"], float)).all()
    assert "person" in found["sources"][2]["classes_not_labelled"]


def test_semantickitti_comes_back_from_hdf5_byte_for_byte(kitti):
    run("convert", kitti, "-o", "kitti.h5")
    run("convert", "kitti.h5", "--to", "semantickitti", "-o", "back")
    originals = [*kitti.rglob("*.bin"), *kitti.rglob("*.label"), *kitti.rglob("calib.txt")]
    for path in originals:
        assert path.read_bytes() == ("back" / path.relative_to(kitti)).read_bytes()
    poses = [np.loadtxt(root / "sequences/08/poses.txt")[:6] for root in (kitti, Path("back"))]
    assert poses[1] == pytest.approx(poses[0], abs=1e-9)


def test_without_tr_the_poses_are_unknown(kitti, data):
    shutil.copytree(kitti / "sequences/04", "04", copy_function=shutil.copyfile)
    shutil.copyfile(data / "calib-without-Tr.txt", "04/calib.txt")
    assert "Tr" in run("convert", "04", "-o", "out.h5").stderr
    assert result("info", "out.h5")["posed_frames"] == 0


@pytest.mark.parametrize("name", [PREDICTED, "autzen_trim.laz", "simple.copc.laz", "epsg_4326.las"])
def test_las_keeps_its_coordinates_scale_crs_and_classes(data, name):
    run("convert", data / "clouds" / name, "-o", "cloud.h5")
    run("convert", "cloud.h5", "-o", "back.laz")
    original, back = laspy.read(data / "clouds" / name), laspy.read("back.laz")
    for field in ("X", "Y", "Z", "classification", "intensity"):
        assert np.array_equal(original[field], back[field])
    assert np.array_equal(original.header.scales, back.header.scales)
    assert np.array_equal(original.header.offsets, back.header.offsets)
    assert back.header.parse_crs().equals(original.header.parse_crs(), ignore_axis_order=True)
