"""What goes into an export comes back out of it."""

import json
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pypcd4
import pyproj
import pytest
from support import error, result, run, write_frame
from writers import XYZ, table, write_las, write_ply

import lidartools
from lidartools.core.label_files import load_label_set

CLOUDS = ("las", "laz", "ply", "pcd", "npz", "csv")
SCORES = ("accuracy", "miou", "iou", "support")


def scene_of(path):
    return lidartools.open(path).source().frames[0].scene


@pytest.mark.parametrize("format", [*CLOUDS, "semantickitti"])
@pytest.mark.parametrize("seed", range(8))
def test_frames_through_any_export_score_the_same(format, seed):
    random = np.random.default_rng(seed)
    label_set = ("semantickitti", "asprs", "semanticposs", None)[seed % 4]
    ids = list(load_label_set(label_set).ids)[:30] if label_set else [-1, 0, 3, 900, 70_000]
    for name in ("a", "b"):
        count = random.integers(5, 300)
        label = random.choice(ids, count)
        fields = {
            "label": label,
            "prediction": np.where(random.random(count) < 0.6, label, random.choice(ids, count)),
            "withheld": (random.random(count) < 0.3).astype("u1"),
        }
        write_ply(f"tiles/{name}.ply", table(random.normal(size=(count, 3)) * 30, **fields))
    options = ["--label-set", label_set, "--prediction-ids", "raw"] if label_set else []
    if label_set and seed >= 4:
        options += ["--labels", "common"]
    run("convert", "tiles", *options, "--to", format, "-o", "out")
    before, after = result("evaluate", "tiles", *options), result("evaluate", "out")
    assert [after[key] for key in SCORES] == [before[key] for key in SCORES]


@pytest.mark.parametrize("format", CLOUDS)
def test_a_real_scan_keeps_its_scores_sensor_and_scale(kitti, data, format):
    chosen = "--scenes", "08", "--frames", "0", "--predictions", data / "predictions/squeezeseg"
    run("convert", kitti, *chosen, "-o", "scan.h5")
    run("convert", "scan.h5", "-o", f"scan.{format}")
    before, after = result("evaluate", "scan.h5"), result("evaluate", f"scan.{format}")
    assert [after[key] for key in SCORES] == [before[key] for key in SCORES]
    scene = scene_of(f"scan.{format}")
    assert (scene.scan, scene.sensor, scene.intensity_scale) == (
        True,
        scene_of("scan.h5").sensor,
        1,
    )
    original, back = lidartools.open("scan.h5")[0], lidartools.open(f"scan.{format}")[0]
    assert np.array_equal(back["intensity"], original["intensity"])
    assert abs(back["xyz"] - original["xyz"]).max() <= (6e-5 if "la" in format else 0)


@pytest.mark.parametrize("format", CLOUDS)
def test_every_column_comes_back_under_its_name_and_type(format):
    columns = {
        "normal": np.arange(9, dtype="f4").reshape(3, 3) / 7,
        "features": np.arange(24, dtype="f2").reshape(3, 2, 4),
        "seen": np.array([True, False, True]),
        "count": np.array([-(2**40), 0, 7]),
        "time": np.array([0.1, np.nan, 1e12]),
        "file": np.uint16([1, 2, 65535]),
        "=odd name, with é and more than 32 letters": np.int8([-1, 0, 1]),
        "label": np.float32([0.5, 1.5, 2.5]),
        "gt": np.array([1, 2, 2]),
    }
    rows = np.zeros(
        3, [*((a, "f8") for a in "xyz"), *((n, v.dtype, v.shape[1:]) for n, v in columns.items())]
    )
    for name, values in {**dict(zip("xyz", XYZ.T, strict=True)), **columns}.items():
        rows[name] = values
    np.save("cloud.npy", rows)
    original = lidartools.open("cloud.npy", label_field="gt")
    original.save(f"out.{format}")
    back = lidartools.open(f"out.{format}")[0]
    assert len(original.source().header.columns) == len(columns) - 1
    for name in (*original.source().header.columns, "raw_label"):
        assert back[name].dtype == original[0][name].dtype, name
        assert np.array_equal(back[name], original[0][name], equal_nan=True), name


def test_other_programs_find_the_original_names():
    write_las("tile.las", [2, 5, 6], time=[1.5, 2.5, 3.5], label=[7, 8, 9])
    for format in CLOUDS:
        run("convert", "tile.las", "--label-field", "classification", "-o", f"out.{format}")
    heading = Path("out.csv").read_text().splitlines()[0].split(",")
    for fields in (
        plyfile.PlyData.read("out.ply")["vertex"],
        pypcd4.PointCloud.from_path("out.pcd").pc_data,
        np.load("out.npz"),
        laspy.read("out.las"),
        dict(zip(heading, np.loadtxt("out.csv", delimiter=",", skiprows=1).T, strict=True)),
    ):
        assert (list(fields["time"]), list(fields["label"])) == ([1.5, 2.5, 3.5], [7, 8, 9])


def test_what_a_format_cannot_hold_is_named():
    stamps = np.array([2**62 + 1, 2, 3])
    np.savez("cloud.npz", xyz=XYZ, stamp=stamps)
    assert "stamp" in run("convert", "cloud.npz", "-o", "out.ply").stderr
    assert "stamp" in run("convert", "cloud.npz", "--to", "semantickitti", "-o", "out").stderr
    for format in ("las", "pcd", "csv"):
        assert not run("convert", "cloud.npz", "-o", f"out.{format}").stderr
        assert np.array_equal(lidartools.open(f"out.{format}")[0]["stamp"], stamps)


@pytest.mark.parametrize("format", CLOUDS)
def test_feet_and_the_crs_come_back(format):
    write_las("tile.las", [2, 5, 6], crs=pyproj.CRS(2992))
    run("convert", "tile.las", "-o", f"out.{format}")
    scene = scene_of(f"out.{format}")
    assert (scene.units, pyproj.CRS(scene.crs).to_epsg()) == ((0.3048,) * 3, 2992)
    assert scene.extras["exported"] if "la" not in format else "exported" not in scene.extras
    run("convert", f"out.{format}", "-o", "back.las")
    original, back = laspy.read("tile.las"), laspy.read("back.las")
    assert original.points.array.tobytes() == back.points.array.tobytes()
    assert back.header.parse_crs().to_epsg() == 2992


def test_a_map_in_feet_is_at_the_same_place_on_earth_after_semantickitti():
    def place(path):
        cloud = laspy.read(path)
        to_degrees = pyproj.Transformer.from_crs(cloud.header.parse_crs(), 4269)
        return np.array(to_degrees.transform(cloud.x, cloud.y))

    write_las("tile.las", [2, 5, 6], crs=pyproj.CRS(2992))
    run("convert", "tile.las", "--to", "semantickitti", "-o", "out")
    run("convert", "out", "-o", "back.las")
    assert place("back.las") == pytest.approx(place("tile.las"), abs=1e-8)
    assert list(laspy.read("back.las").classification) == [2, 5, 6]


def test_an_export_under_a_dataset_s_file_name_keeps_its_own_classes():
    write_frame("drive", [10, 50, 70])
    for name in ("L001.ply", "5080_54435.laz"):
        run("convert", "drive", "--labels", "common", "-o", name)
        assert result("describe", name)["total"]["class_points"]["vehicle"] == 1


def test_the_facts_beside_a_csv_hold_while_it_starts_with_the_same_point():
    write_frame("drive", [10, 50, 70])
    run("convert", "drive", "-o", "a.csv")
    heading, *rows = Path("a.csv").read_text().splitlines()

    def save(rows):
        Path("a.csv").write_text(f"{heading},pred\n" + "".join(f"{row},10\n" for row in rows))

    save(rows)
    assert result("evaluate", "a.csv")["iou"]["car"] == 1 / 3
    save(rows[::-1])
    assert '"first_point"' in error("evaluate", "a.csv")
    facts = Path("a.csv.lidartools.json")
    facts.write_text("".join(x for x in facts.read_text().splitlines() if "first_point" not in x))
    assert result("evaluate", "a.csv")["iou"]["car"] == 1 / 3

    run("convert", "drive", "-o", "a.csv")
    assert json.loads(facts.read_text())["label_set"]["name"] == "semantickitti"
    Path("a.csv").write_text("x,y,z,label\n7,7,7,10\n")
    assert lidartools.open("a.csv").classes == ["10"]
    write_ply("bare.ply", table())
    run("convert", "bare.ply", "-o", "a.csv")
    assert not facts.exists()


@pytest.mark.parametrize("spelling", [{"parse_int": float}, {"parse_int": str, "parse_float": str}])
def test_facts_beside_a_csv_read_alike_however_their_numbers_are_spelled(spelling):
    write_frame("drive", [10, 40, 40])
    run("convert", "drive", "-o", "a.csv")
    expected = result("describe", "a.csv")
    facts = Path("a.csv.lidartools.json")
    facts.write_text(json.dumps(json.loads(facts.read_text(), **spelling)))
    assert result("describe", "a.csv") == expected

    facts.write_text(json.dumps(json.loads(facts.read_text()) | {"first_point": ["n/a", 0, 0]}))
    assert "a.csv.lidartools.json cannot be read" in error("describe", "a.csv")


def test_tags_are_right_or_absent():
    folder = write_frame("poss", [4, 7, 9], intensity=90)
    tags = np.zeros((40, 1800), "u1")
    tags[[0, 0, 5], [3, 9, 1]] = 1
    (folder / "tag").mkdir()
    tags.tofile(folder / "tag/000000.tag")
    run("convert", "poss", "-o", "scan.ply")
    run("convert", "scan.ply", "--to", "semantickitti", "-o", "same")
    assert Path("same/sequences/00/tag/000000.tag").read_bytes() == tags.tobytes()

    cloud = plyfile.PlyData.read("scan.ply")
    cloud["vertex"].data = cloud["vertex"].data[::-1].copy()
    cloud.write("reversed.ply")
    assert "firing" in run("convert", "reversed.ply", "--to", "semantickitti", "-o", "other").stderr
    assert not list(Path("other").rglob("*.tag"))
    run("voxelize", "poss", "--as-points", "--size", 2, "-o", "thin.h5")
    run("convert", "thin.h5", "--to", "semantickitti", "-o", "thin")
    assert not list(Path("thin").rglob("*.tag"))


@pytest.mark.parametrize("format", CLOUDS)
def test_probabilities_come_back(format):
    write_frame("drive", [10, 50, 70])
    np.save("000000.npy", np.random.default_rng(0).normal(size=(3, 19)))
    frames = lidartools.open("drive", predictions="000000.npy")
    frames.save(f"out.{format}")
    back = lidartools.open(f"out.{format}")[0]
    assert np.array_equal(back["prediction"], frames[0]["prediction"])
    assert np.array_equal(back["probability"], frames[0]["probability"])


def test_predictions_that_were_added_to_an_export_are_not_taken_on_trust():
    write_las("tile.las", [2, 5, 6] * 400, np.random.default_rng(0).random((1200, 3)))
    run("convert", "tile.las", "--labels", "common", "-o", "out.npz")
    arrays = dict(np.load("out.npz"))
    np.savez("out.npz", **arrays, pred=arrays["label"] - 1)
    assert "zero-based" in error("evaluate", "out.npz")
    assert result("evaluate", "out.npz", "--prediction-ids", "zero-based")["accuracy"] == 1


def test_ids_and_extents_past_a_format_s_limits_have_a_way_out():
    write_ply("far.ply", table(XYZ * [[1], [2], [3]], label=[1, 1, 1], instance=[1, 2, 70_000]))
    export = "convert", "far.ply", "--to", "semantickitti", "-o", "out"
    assert "--drop" in error(*export)
    run(*export, "--drop", "instance")
    assert ".ply" in error("convert", "far.ply", "-o", "out.las")
    run("convert", "far.ply", "-o", "out.ply")
