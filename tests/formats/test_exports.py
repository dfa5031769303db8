import zipfile
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pypcd4
import pytest
import yaml
from support import error, result, run, write_frame
from writers import XYZ, table, write_las, write_ply

import lidartools

TRUTH, PREDICTED = [10 | 7 << 16, 258, 0], [10, 40, 40]
CAR_COLOR, ROAD_COLOR = [100, 150, 245], [255, 0, 255]


@pytest.mark.parametrize("ending", ["las", "laz", "ply", "pcd", "npz", "csv"])
def test_a_cloud_carries_labels_predictions_and_class_colours(ending):
    write_frame("data", TRUTH, predictions=PREDICTED)
    run("convert", "data", "-o", f"out.{ending}")
    original, back = (
        lidartools.open("data")[0],
        lidartools.open(f"out.{ending}", label_set="semantickitti")[0],
    )
    for column in ("xyz", "raw_label", "label", "instance", "prediction"):
        assert np.array_equal(original[column], back[column]), column
    assert (back["rgb"][0] // (257 if ending.startswith("la") else 1)).tolist() == CAR_COLOR


def test_each_format_s_own_library_reads_the_export():
    write_frame("data", TRUTH, predictions=PREDICTED)
    for ending in ("ply", "pcd", "las"):
        run("convert", "data", "--color", "prediction", "-o", f"out.{ending}")
    vertex = plyfile.PlyData.read("out.ply")["vertex"]
    assert ([vertex[c][1] for c in ("red", "green", "blue")], vertex["scalar_label"].tolist()) == (
        ROAD_COLOR,
        [10, 258, 0],
    )
    assert pypcd4.PointCloud.from_path("out.pcd").pc_data["prediction"].tolist() == PREDICTED
    assert list(laspy.read("out.las").classification) == [64, 67, 0]
    assert result("describe", "out.las")["total"]["class_points"]["truck"] == 1


def test_any_dataset_feeds_a_semantickitti_loader_and_keeps_its_millimetres():
    write_las("tiles/north.las", [2, 5, 200])
    run("convert", "tiles", "--labels", "common", "--to", "semantickitti", "-o", "out")
    folder = Path("out/sequences/00")
    scan = np.fromfile(folder / "velodyne/000000.bin", "<f4").reshape(-1, 4)
    assert scan[:, :3] + np.loadtxt(folder / "poses.txt")[3::4] == pytest.approx(XYZ, abs=1e-5)
    config = yaml.safe_load(Path("out/labels.yaml").read_text())
    ids = np.fromfile(folder / "labels/000000.label", "<u4").tolist()
    assert [
        config["labels"][config["learning_map_inv"][config["learning_map"][i]]] for i in ids
    ] == ["ground", "vegetation", "unlabeled"]
    assert yaml.safe_load(Path("out/names.yaml").read_text()) == {"00/000000": "north/0"}
    for source in ("out", folder):
        assert (
            result("describe", source, "--labels", "common")["total"]["class_points"]["vegetation"]
            == 1
        )


def test_an_export_of_simulated_data_still_says_so_and_describes_the_same(drives):
    run("convert", drives, "--to", "semantickitti", "-o", "out")
    back, original = (
        result("describe", "out", "--split", "valid"),
        result("describe", drives, "--split", "valid"),
    )
    assert (back["total"], back["sources"][0]["synthetic"]) == (original["total"], True)


def test_a_semantickitti_submission_holds_raw_ids_and_an_entry_for_each_folder():
    for frame in range(2):
        write_frame("data", xyz=np.eye(3), predictions=[252, 60, 13], scene="11", frame=frame)
    run("convert", "data", "--to", "semantickitti-submission", "-o", "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        assert archive.namelist()[:3] == [
            "sequences/",
            "sequences/11/",
            "sequences/11/predictions/",
        ]
        assert np.frombuffer(
            archive.read("sequences/11/predictions/000001.label"), "<u4"
        ).tolist() == [10, 40, 20]

    arguments = "convert", "data", "--to", "semantickitti-submission", "-o", "refused.zip"
    assert "cannot be mapped back" in error(*arguments, "--labels", "common")
    assert "incomplete" in error(*arguments, "--frames", "1")
    Path("data/sequences/11/predictions/000001.label").unlink()
    assert "incomplete" in error(*arguments)
    assert not Path("refused.zip").exists()


@pytest.mark.parametrize("format", ["ply", "semantickitti"])
def test_names_never_become_paths_outside_the_folder(format):
    Path("inner").mkdir()
    frames = [
        lidartools.from_arrays(XYZ, scene=scene, name="../x") for scene in ("../../up", "/root")
    ]
    lidartools.open(*frames).save("inner/out", to=format)
    files = [path for path in Path().rglob("*") if path.suffix in (".ply", ".bin")]
    assert len(files) == 2
    assert all(path.is_relative_to("inner/out") for path in files)


def test_a_folder_is_replaced_only_if_an_export_wrote_all_of_it():
    write_ply("a.ply", table())
    write_ply("b.ply", table())
    assert "--to las -o FOLDER" in error("convert", "a.ply", "b.ply", "-o", "out.las", status=2)
    run("convert", "a.ply", "b.ply", "--to", "las", "-o", "out")
    run("convert", "a.ply", "--to", "csv", "-o", "out")
    assert [path.name for path in Path("out").glob("[!.]*")] == ["a.csv"]
    Path("out/notes.txt").write_text("mine")
    assert "notes.txt" in error("convert", "a.ply", "--to", "csv", "-o", "out", status=2)
    assert "an input" in error("convert", "a.ply", "--to", "csv", "-o", ".", status=2)


def test_a_prediction_file_that_declares_its_label_set_is_read_by_it():
    write_las("truth.las", [2, 5, 6])
    run("convert", "truth.las", "--labels", "common", "-o", "model.las")
    options = "--labels", "common", "--prediction-field", "label"
    assert result("evaluate", "truth.las", "model.las", *options)["accuracy"] == 1
    assert "different label sets" in error("describe", ".")


def test_predictions_score_the_same_from_a_cloud_and_from_its_hdf5():
    write_ply("truth/a.ply", table(label=[10, 40, 40]))
    write_ply("model/a.ply", table(mine=[10, 40, 70]))
    field = "--prediction-field", "mine"
    run("convert", "model", *field, "-o", "model.h5")
    for options in ([], ["--label-set", "semantickitti", "--labels", "common"]):
        direct = result("evaluate", "truth", "model", *field, *options)
        assert direct["accuracy"] == 2 / 3
        assert result("evaluate", "truth", "model.h5", *options) == direct


def test_shallow_colours_and_fractional_intensity_and_feet_survive_las():
    Path("feet.csv").write_text("x (ft),y (ft),z (ft),intensity\n1,2,3,0.25\n")
    run("convert", "feet.csv", "-o", "once.las")
    run("convert", "once.las", "-o", "twice.las")
    assert lidartools.open("twice.las")[0]["intensity"].tolist() == [0.25]
    assert lidartools.open("twice.las").source().frames[0].scene.units == (0.3048,) * 3

    cloud = laspy.convert(laspy.read("once.las"), point_format_id=7)
    cloud.red[:] = 200
    cloud.write("shallow.las")
    run("convert", "shallow.las", "-o", "out.ply")
    assert plyfile.PlyData.read("out.ply")["vertex"]["red"].tolist() == [200]


def test_a_label_file_beside_a_label_field_needs_a_choice():
    write_las("tile.las", [0, 0, 0])
    np.uint32([1, 2, 2]).tofile("tile.label")
    assert "--label-field none" in error("info", "tile.las")
    assert result("info", "tile.las", "--label-field", "none")["raw_labels"] == {"1": 1, "2": 2}
