"""Files that do not say what they hold: read as their values prove, or refused with a way out."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame, write_predictions
from writers import made

import lidartools
from lidartools.core.errors import DataError

PLACES = ["scan.bin", "folder/scan.bin", "data/sequences/00/velodyne/000000.bin"]


def scan_of(sensor):
    frame = lidartools.simulate(sensor=sensor, frames=1)[0]
    return frame["xyz"]


@pytest.fixture(scope="module")
def simulated():
    return {sensor: scan_of(sensor) for sensor in ("vlp16", "hdl64e", "pandar40", "hdl32e")}


def advice(message):
    """Each option that a message offers, with its value."""
    return [shlex.split(found) for found in re.findall(r"--[a-z-]+ [a-z][\w,-]*\w", message)]


def extra_columns(random, count, width):
    kinds = [
        lambda: random.random((count, 1)),
        lambda: random.integers(0, 256, (count, 1)),
        lambda: np.arange(count)[:, None] % 32,
        lambda: np.linspace(0, 0.1, count)[:, None],
        lambda: np.full((count, 1), 1.5e15),
        lambda: random.integers(0, 200, (count, 1)) + random.integers(0, 50, (count, 3)),
        lambda: random.exponential(0.2, (count, 1)),
        lambda: np.zeros((count, 1)),
    ]
    return np.hstack([kinds[n]() for n in random.integers(len(kinds), size=5)])[:, :width]


def cut_from(random, xyz):
    count = min(random.choice([60, 600, 12000]), len(xyz))
    start = random.integers(len(xyz) - count + 1)
    ways = [slice(start, start + count), random.permutation(len(xyz))[:count]]
    return xyz[ways[random.integers(2)]]


def read_or_advised(xyz, seed):
    """Whether a cut of a scan needed advice. Either way it must give back its points."""
    random = np.random.default_rng(seed)
    xyz = cut_from(random, xyz)
    width, dtype = 3 + seed % 6, ("float32", "float64")[seed // 6 % 2]
    rows = np.hstack([xyz, extra_columns(random, len(xyz), width - 3)]).astype(dtype)
    if dtype == "float64" and random.random() < 0.5:
        rows[:, :3] *= 1 + 1e-9
    place = Path(PLACES[seed // 12 % 3])
    rows.tofile(made(place))
    try:
        found, advised = lidartools.open(place.parts[0])[0]["xyz"], False
    except DataError as refusal:
        assert (width, dtype) != (4, "float32"), seed
        (columns,) = [v for _, v in advice(str(refusal)) if v.count(",") == width - 1]
        found, advised = lidartools.open(place.parts[0], columns=columns)[0]["xyz"], True
    assert found.dtype == dtype, seed
    np.testing.assert_array_equal(found, rows[:, :3], f"seed {seed}")
    return advised


def test_any_simulated_scan_is_read_rightly_or_refused_with_advice(simulated):
    advised = [read_or_advised(xyz, seed) for xyz in simulated.values() for seed in range(108)]
    assert np.mean(advised) < 0.1


@pytest.mark.parametrize(
    ("file", "width"),
    [
        ("semantickitti/sequences/03/velodyne/000000.bin", 4),
        ("nuscenes/scan.pcd.bin", 5),
        ("rellis3d/00000/os1_cloud_node_kitti_bin/000104.bin", 4),
        ("frameworks/mmdet3d-scannet.bin", 6),
    ],
)
def test_any_real_scan_is_read_rightly_or_refused_with_advice(data, file, width):
    xyz = np.fromfile(data / file, "<f4").reshape(-1, width)[:, :3]
    advised = [read_or_advised(xyz[xyz.any(axis=1)], seed) for seed in range(108)]
    assert np.mean(advised) < 0.2


@pytest.mark.parametrize("place", PLACES)
def test_hand_made_scans_have_four_columns(place):
    random = np.random.default_rng(0)
    for count in [*range(1, 11), 300] * 8:
        xyz = random.integers(-9, 10, (count, 3)) * random.choice([1, 0.25, 1.1])
        rows = np.column_stack([xyz, random.choice([0.1, 0.5], count)]).astype("f4")
        rows.tofile(made(place))
        np.testing.assert_array_equal(lidartools.open(place)[0]["xyz"], rows[:, :3])


def test_points_along_one_axis_are_not_taken_for_float64():
    xyz = np.outer(np.arange(1, 101), [0, 1, 0])
    write_frame("data", xyz=xyz)
    assert result("info", "data")["points"] == 100


def test_the_frameworks_real_scans(data):
    assert result("info", data / "frameworks/mmdet3d-scannet.bin")["points"] == 40684
    waymo = data / "frameworks/mmdet3d-waymo"
    assert result("info", waymo)["points"] == 800
    frame = lidartools.open(waymo, columns="x,y,z,intensity,elongation,_")[0]
    assert (len(frame["elongation"]), frame["intensity"].max().round()) == (800, 27)
    shutil.copy(data / "nuscenes/scan.pcd.bin", made("sequences/00/velodyne/000000.bin"))
    found = lidartools.open("sequences")[0]
    assert (len(found["xyz"]), found["ring"].max()) == (34688, 31)


@pytest.mark.parametrize("source", ["data", "data/sequences/00/velodyne/000000.bin"])
def test_columns_and_types_are_stated_by_option_or_in_a_definition(source):
    folder = write_frame("data", [10, 40])
    np.float64([[1, 2, 3, 7, 0.5], [4, 5, 6, 8, 0.25]]).tofile(folder / "velodyne/000000.bin")
    np.uint8([10, 40]).tofile(folder / "labels/000000.label")
    options = {"columns": "x,y,z,echo,intensity", "point_type": "float64", "label_type": "uint8"}
    by_option = lidartools.open(source, **options)[0]
    Path("data/lidartools.yaml").write_text(
        "label_set: semantickitti\ncolumns: [x, y, z, echo, intensity]\n"
        "point_type: float64\nlabel_type: uint8\n"
    )
    for frame in (by_option, lidartools.open(source)[0]):
        assert [frame[name].tolist() for name in ("echo", "intensity", "label")] == [
            [7, 8],
            [0.5, 0.25],
            [1, 9],
        ]
    assert "float32 or float64" in error("info", source, "--point-type", "int8", status=2)
    assert "uint8, int8" in error("info", source, "--label-type", "text", status=2)


def test_a_later_scan_of_other_columns_is_found(simulated):
    xyz = simulated["hdl64e"][::20][:2000]
    five = np.column_stack([xyz, np.full(2000, 0.5), np.arange(2000) % 32]).astype("f4")
    for frame in range(5):
        folder = write_frame("data", xyz=xyz, frame=frame)
    five.tofile(folder / "velodyne/000004.bin")
    (fault,) = [f for f in result("check", "data", status=1)["faults"] if ".bin" in f]
    assert "000004.bin" in fault and "5 columns" in fault
    five.tofile(made("data/sequences/01/velodyne/000000.bin"))
    assert "separate sources" in error("info", "data", "--scenes", "01")
    found = result(
        "info", "a=data/sequences/00", "b=data/sequences/01", "--labels", "common", "--frames", "0"
    )
    assert found["points"] == 4000


IDS = np.repeat([40, 10, 70, 50, 0, 48], 20)


@pytest.mark.parametrize("scans", [True, False])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int64", "float32", "float64"])
def test_labels_of_another_type_are_refused_until_it_is_stated(dtype, scans):
    folder = write_frame("data", IDS)
    write_predictions("model", IDS)
    IDS.astype(dtype).tofile(folder / "labels/000000.label")
    if not scans:
        shutil.rmtree(folder / "velodyne")
    (option,) = advice(error("evaluate", "data", "model"))
    assert "--label-type" in result("check", "data", status=1)["faults"][0]
    found = result("evaluate", "data", "model", *option)
    assert (found["accuracy"], found["support"]["road"]) == (1, 20)


@pytest.mark.parametrize("where", ["data", "model"])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_predictions_of_another_type_are_refused_until_it_is_stated(dtype, where):
    write_frame("data", IDS)
    IDS.astype(dtype).tofile(made(f"{where}/sequences/00/predictions/000000.label"))
    sources = dict.fromkeys(["data", where])
    (option,) = advice(error("evaluate", *sources))
    assert result("evaluate", *sources, *option)["accuracy"] == 1


def test_float_labels_are_refused_in_any_frame_and_nan_is_no_label():
    for frame in range(5):
        folder = write_frame("data", [10, 40, 0], predictions=[10, 40, 40], frame=frame)
    np.float32([10, np.nan, 0]).tofile(folder / "labels/000004.label")
    assert "--label-type float32" in error("evaluate", "data")
    found = result("evaluate", "data", "--label-type", "float32")
    assert (found["support"]["car"], found["support"]["road"]) == (5, 4)


def test_a_label_type_that_no_file_has_is_not_ignored():
    write_frame("data", IDS)
    assert "--label-type" in run("info", "data", "--label-type", "uint8", status=2).stderr


@pytest.mark.parametrize("place", ["data/sequences/00/labels/000000.label", "scan.label"])
def test_objects_packed_from_zero_all_count(place):
    folder = write_frame("data", [0] * 4)
    shutil.copy(folder / "velodyne/000000.bin", "scan.bin")
    (np.int32([-1, 0, 0, 1]) << 16 | np.int32([40, 10, 10, 10])).tofile(place)
    frame = lidartools.open("scan.bin" if place == "scan.label" else "data")[0]
    assert frame["instance"].tolist() == [0, 1, 1, 2]
    assert frame["raw_label"].tolist() == [40, 10, 10, 10]


def not_points():
    random = np.random.default_rng(0)
    normals, ids = random.normal(size=(600, 3)), np.repeat(random.integers(0, 80, 60), 20)
    colors = random.integers(0, 256, (600, 3))
    return {
        "normals": (normals / np.linalg.norm(normals, axis=1)[:, None]).astype("f4"),
        "colours": colors.astype("f4"),
        "shares": colors / 255,
        **{dtype: ids.astype(dtype) for dtype in ("u1", "i2", "i4", "i8", "f4")},
    }


@pytest.mark.parametrize("kind", not_points())
def test_labels_colours_and_normals_are_never_a_raw_cloud(kind, simulated):
    not_points()[kind].tofile(made("data/other.bin"))
    assert "--columns" in error("info", "data/other.bin")
    simulated["vlp16"][:600].tofile("data/scan.bin")
    assert result("info", "data")["points"] == 600
    assert "other.bin" in result("check", "data", status=1)["faults"][0]


@pytest.mark.parametrize("name", ["b", "a_normals"])
@pytest.mark.parametrize("kind", ["normals", "colours"])
@pytest.mark.parametrize(("ending", "save"), [("npy", np.save), ("txt", np.savetxt)])
def test_colours_and_normals_beside_a_cloud_are_no_cloud(ending, save, kind, name, simulated):
    save(made(f"data/a.{ending}"), simulated["vlp16"][:600])
    save(f"data/{name}.{ending}", not_points()[kind])
    assert result("info", "data")["scenes"] == ["a"]
    assert result("info", "data", "--columns", "x,y,z")["points"] == 1200


def test_a_sphere_is_a_cloud():
    np.save("sphere.npy", not_points()["normals"])
    assert result("info", "sphere.npy")["points"] == 600


@pytest.mark.parametrize("brightest", [1, 255])
@pytest.mark.parametrize("highest", [1, 5, 17, 25])
def test_own_ids_in_kitti_s_layout_are_no_known_dataset(highest, brightest):
    ids = np.arange(1000) % (highest + 1)
    write_frame("data", ids, intensity=np.linspace(0, brightest, 1000))
    message = error("describe", "data")
    assert "--label-set FILE" in message and "--from sequences" in message
    assert result("describe", "data", "--from", "sequences")["classes"][-1] == str(highest)
    Path("own.yaml").write_text(f"open_up_to: {highest}\nclasses: {{one: [1]}}\nignore: [0]")
    assert len(result("describe", "data", "--label-set", "own.yaml")["classes"]) == highest


@pytest.mark.parametrize(
    ("ids", "brightest", "dataset"),
    [
        ([0, *range(4, 18), 21, 22], 255, "semanticposs"),
        ([1, 8, 9, 18, 20, 24], 1, "synlidar"),
        ([4, 5, 6, 7], 255, None),
        ([1, 2, 3, 25], 1, None),
        ([1, 8, 9, 18, 20, 24], 255, None),
    ],
)
def test_a_dataset_needs_ids_and_intensities_like_its_own(ids, brightest, dataset):
    write_frame("data", np.resize(ids, 1000), intensity=np.linspace(0, brightest, 1000))
    if dataset:
        assert result("describe", "data")["sources"][0]["dataset"] == dataset
    else:
        assert "--from synlidar" in error("describe", "data")
        assert result("info", "data", "--from", "synlidar")["label_set"] == "synlidar"


def scene_of(*arguments):
    (scene,) = result("info", *arguments)["by_scene"].values()
    return scene


@pytest.mark.parametrize("sensor", ["hdl64e", "vlp16", "pandar40", "hdl32e"])
def test_the_sensor_is_the_preset_that_the_points_show(sensor, simulated):
    write_frame("data", [40] * len(simulated[sensor]), simulated[sensor])
    assert scene_of("data")["sensor"] == sensor
    assert result("check", "data")["faults"] == []


def test_a_sensor_that_the_points_contradict_is_not_used(simulated):
    write_frame("data", xyz=simulated["vlp16"] * [1, 1, 3])
    assert scene_of("data")["sensor"] == "unknown"
    assert "measured the sensor" in run("project-range", "data", "-o", "out.h5").stderr
    assert scene_of("data", "--sensor", "hdl64e")["sensor"] == "hdl64e"
    assert "hdl64e" in result("check", "data", "--sensor", "hdl64e", status=1)["faults"][0]


def test_map_coordinates_in_kitti_s_layout_are_no_scan(simulated):
    xyz = simulated["vlp16"].astype("f8") + np.array([627285, 4841948, 0])
    folder = write_frame("data", [40] * len(xyz))
    np.column_stack([xyz, np.full(len(xyz), 0.5)]).tofile(folder / "velodyne/000000.bin")
    assert scene_of("data")["sensor"] is None
    np.testing.assert_array_equal(lidartools.open("data")[0]["xyz"], xyz)


def test_a_part_of_a_real_scan_keeps_its_sensor(kitti):
    rows = np.fromfile(kitti / "sequences/06/velodyne/000000.bin", "<f4").reshape(-1, 4)
    x, y, z, _ = rows.T
    for part in (rows[:5000], rows[-5000:], rows[(x > abs(y)) & (z > -x / 4)], rows[z > -1]):
        write_frame("data", xyz=part[:, :3])
        assert scene_of("data")["sensor"] == "hdl64e"


def test_rellis_gets_the_sensor_that_fits_in_any_layout(data):
    assert scene_of(data / "rellis3d")["sensor"] == "os1-64-gen1"
    shutil.copytree(data / "rellis3d/00000/os1_cloud_node_kitti_bin", "own/00/velodyne")
    assert scene_of("own")["sensor"] == "os1-64-gen1"


def test_an_intensity_scale_that_the_first_frames_contradict_is_not_used():
    write_frame("data", [10, 40], intensity=[3, 754])
    write_frame("data", [10, 40], frame=1)
    assert scene_of("data", "--frames", "1")["intensity_scale"] is None
    assert scene_of("data", "--intensity-scale", 800)["intensity_scale"] == 800
    Path("data/lidartools.yaml").write_text("layout: sequences\nintensity_scale: 255\n")
    assert scene_of("data")["intensity_scale"] == 255
    assert "reach 754" in result("check", "data", status=1)["faults"][0]
    assert result("check", "data", "--intensity-scale", 800)["faults"] == []


def test_an_export_is_read_as_it_was_written():
    xyz = np.random.default_rng(0).random((600, 3)) * np.tile([[50], [0.01]], (300, 1))
    lidartools.from_arrays(xyz=xyz, intensity=-np.arange(600.0)).save("out", to="semantickitti")
    np.testing.assert_array_equal(lidartools.open("out")[0]["xyz"], xyz.astype("f4"))
