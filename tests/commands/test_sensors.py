"""The measured sensor, distances by geometry, and frames unlike a model's own."""

from pathlib import Path

import numpy as np
import pytest
from support import error, piped, result, run, shell

import lidartools
from lidartools.core import document
from lidartools.core.sensor import load_sensor


def sensor_of(*arguments):
    (source,) = result("describe", *arguments)["sources"]
    return source["sensor"]


def in_a_yard(azimuth, elevation, height=1.5, wall=15.0):
    """Where rays, in radians, meet flat ground or a round wall."""
    rays = np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
    return rays * np.minimum(height / np.maximum(-rays[:, 2:], 1e-9), wall)


def spinning(beams, columns=600, **yard):
    azimuth, elevation = np.meshgrid(np.arange(columns) / columns * 2 * np.pi, np.radians(beams))
    return in_a_yard(azimuth.T.ravel(), elevation.T.ravel(), **yard)


def write_scan(path, xyz):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.column_stack([xyz, np.full(len(xyz), 0.5)]).astype("<f4").tofile(path)
    return path


def measured(xyz):
    frames = lidartools.from_arrays(xyz, origin=(0, 0, 0))
    return lidartools.describe(frames)["sources"][0]["sensor"]


@pytest.fixture(scope="module")
def unnamed(tmp_path_factory):
    """Two scenes of twelve frames with no known sensor, which differ from frame to frame."""
    root = tmp_path_factory.mktemp("unnamed")
    for number in range(24):
        beams = np.linspace(-40, 20, 21) + number / 50
        xyz = spinning(beams, 300, height=1 + number / 200, wall=10 + number)
        write_scan(root / f"drive/sequences/{number // 12:02}/velodyne/{number % 12:06}.bin", xyz)
    run("convert", root / "drive", "-o", root / "drive.h5")
    return root / "drive"


@pytest.mark.parametrize(
    ("path", "beams", "height"),
    [
        ("semantickitti", 64, 1.73),
        ("rellis3d", 64, None),
        ("nuscenes", 32, 1.84),
        ("recordings/autoware-vlp16.pcd", 15, None),
        ("recordings/zero-returns.pcd", 32, None),
        ("recordings/ouster.mcap", 64, None),
        ("boxes/sustech/lidar", 40, None),
        ("boxes/kitti/velodyne", 64, 1.73),
    ],
)
def test_real_sensors(data, path, beams, height):
    sensor = sensor_of(data / path)
    assert sensor["beam_count"] == len(sensor["beams"]) == beams
    assert sensor["fov_down"] < sensor["beams"][-1] < sensor["beams"][0] < sensor["fov_up"]
    if height:
        assert sensor["mount_height"] == pytest.approx(height, abs=0.15)


@pytest.mark.parametrize("name", ["ouster.mcap", "autoware-vlp16.pcd"])
def test_real_rooms_that_show_no_floor_give_no_height(data, name):
    assert sensor_of(data / "recordings" / name)["mount_height"] is None


def test_a_real_scan_shuffled_thinned_or_turned_never_gives_a_wrong_count(kitti):
    xyz, random = lidartools.open(kitti)[0]["xyz"], np.random.default_rng(0)
    shuffled = measured(random.permutation(xyz))
    assert (shuffled["fixed_beams"], shuffled["beam_count"]) == (None, None)
    thinned = measured(xyz[random.random(len(xyz)) < 0.2])
    assert (thinned["beam_count"], thinned["columns"]) == (64, None)
    assert measured(xyz[:, [1, 0, 2]] * [-1, 1, 1])["beam_count"] == 64


@pytest.mark.parametrize("name", document.built_in("sensors"))
def test_every_preset_is_measured_back_in_any_order(name):
    preset = load_sensor(name)
    beams = preset.beams or np.linspace(preset.fov_up, preset.fov_down, preset.height)
    sensor = measured(np.random.default_rng(1).permutation(spinning(beams, wall=40)))
    assert sensor["beams"] == pytest.approx(beams, abs=0.002)
    assert (sensor["columns"], sensor["dropouts"]) == (600, 0)
    assert sensor["mount_height"] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("by_rows", [False, True])
def test_an_organised_scan_whose_beams_overlap_in_elevation(by_rows):
    xyz = spinning(np.linspace(-20, 10, 64), 512)
    random = np.random.default_rng(2)
    xyz = xyz * random.uniform(0.6, 1, (len(xyz), 1)) + [0, 0, 0.04]
    xyz[random.random(len(xyz)) < 0.25] = 0
    sensor = measured(xyz.reshape(512, 64, 3).swapaxes(0, 1).reshape(-1, 3) if by_rows else xyz)
    assert (sensor["beam_count"], sensor["columns"]) == (64, 512)
    assert sensor["dropouts"] == pytest.approx(np.mean(~xyz.any(axis=1)), abs=1e-4)


def test_density_intensity_and_second_returns():
    xyz = spinning(np.linspace(-15, 15, 16))
    sensor = sensor_of(write_scan("scan.bin", np.vstack([xyz, 1.1 * xyz])), "--sensor", "vlp16")
    assert (sensor["columns"], sensor["dropouts"]) == (600, pytest.approx(0, abs=0.01))
    ranges = np.linalg.norm(np.vstack([xyz, 1.1 * xyz]), axis=1)
    density = sensor["density"]
    assert density["returns"] == np.histogram(ranges, [*density["edges"], np.inf])[0].tolist()
    assert sensor["intensity"]["quantiles"] == [0.5] * 6


@pytest.mark.parametrize("reach", [19, 35])
def test_a_rosette_has_no_fixed_beams(reach):
    time = np.arange(24_000) / 240_000
    ray = np.radians(reach) / 2 * (np.exp(764j * time) + np.exp(-488j * time))
    write_scan("rosette.bin", in_a_yard(ray.real, ray.imag))
    sensor = sensor_of("rosette.bin")
    assert (sensor["fixed_beams"], sensor["beam_count"]) == (False, None)
    assert "has no fixed beams" in run("describe", "rosette.bin", "--format", "table").stdout
    assert "no fixed beams" in error("convert", "rosette.bin", "--sensor", "auto", "-o", "a.h5")
    assert "no fixed beams" in error("describe", "rosette.bin", "-o", "sensor.yaml")
    assert not Path("sensor.yaml").exists()


@pytest.mark.parametrize("by_rows", [False, True])
def test_a_tilted_sensor_is_not_taken_for_a_rosette(by_rows):
    xyz = spinning(np.linspace(-15, 15, 32))
    xyz = xyz.reshape(600, 32, 3).swapaxes(0, 1).reshape(-1, 3) if by_rows else xyz
    sensor = measured(xyz @ np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]]))
    assert (sensor["fixed_beams"], sensor["beam_count"], sensor["mount_height"]) == (None,) * 3


def test_walls_are_not_ground_and_a_map_has_no_sensor():
    assert measured(spinning(np.linspace(-15, 15, 64), wall=3))["mount_height"] is None
    np.savetxt("map.txt", spinning(np.linspace(-15, 15, 16)) + np.array([5e5, 4e6, 0]))
    assert sensor_of("map.txt") is None
    assert "is a map" in error("convert", "map.txt", "--sensor", "auto", "-o", "a.h5")
    assert "scans" in error("distance", "map.txt", "--by", "geometry")


def test_scans_of_two_sensors_in_one_source_are_not_averaged():
    write_scan("scans/sequences/00/velodyne/000000.bin", spinning(np.linspace(-15, 15, 16)))
    write_scan("scans/sequences/01/velodyne/000000.bin", spinning(np.linspace(-15, 15, 64)))
    sensor = sensor_of("scans")
    assert (sensor["mixed"], sensor["beam_count"]) == (True, None)


def test_the_same_from_a_folder_a_file_a_pipe_and_shards(unnamed):
    whole, stored = result("describe", unnamed, "-j", 1), unnamed.with_suffix(".h5")
    assert whole["sources"][0]["sensor"]["frames_measured"] == 16
    for shard in range(5):
        run("describe", unnamed, "--shard", f"{shard}/5", "-o", f"{shard}.h5")
    parts = "; ".join(f"lidartools convert {stored} --shard {i}/2" for i in range(2))
    assert whole == result("describe", stored, "-j", 3)
    assert whole == result("merge", *(f"{shard}.h5" for shard in range(5)))
    assert whole == piped(f"({parts}) | lidartools describe")


def test_auto_is_the_default_and_equals_the_saved_yaml(unnamed):
    def view(*arguments):
        run("project-range", unnamed, *arguments, "-o", "images.h5")
        return result("info", "images.h5")["layers"]["range_image"]

    run("describe", unnamed, "-o", "sensor.yaml")
    saved = view("--sensor", "sensor.yaml", "--rows", "beams")
    assert (saved["height"], saved["width"]) == (21, 300)
    assert saved == view("--rows", "beams", "--frames", "5:")
    assert saved == view("--rows", "beams", "--sensor", "auto", "--shard", "2/3")
    parts = "; ".join(f"lidartools convert {unnamed} --frames {cut}" for cut in (":1", "1:"))
    shell(f"lidartools convert {unnamed} | lidartools project-range --rows beams -o piped.h5")
    assert saved == result("info", "piped.h5")["layers"]["range_image"]
    parts = parts.replace("--frames", "--scenes 00 --frames")
    shell(f"({parts}) | lidartools project-range --rows beams -o parts.h5")
    assert saved == result("info", "parts.h5")["layers"]["range_image"]


def test_a_measured_sensor_s_uneven_beams_each_get_a_row():
    write_scan("uneven.bin", spinning([-24, -16, -9, -5, -3, -2, -1, 0, 1, 2, 6, 14]))
    run("describe", "uneven.bin", "-o", "sensor.yaml")

    def rows_used(**options):
        (frame,) = lidartools.project_range("uneven.bin", **options)
        return len(np.unique(frame["row"]))

    assert rows_used() == rows_used(sensor="sensor.yaml") == 12
    assert rows_used(rows="uniform") < 10
    assert rows_used(height=64) == 12


def test_a_shard_alone_is_not_measured(unnamed):
    run("convert", unnamed, "--shard", "1/2", "-o", "shard.h5")
    advice = error("project-range", "shard.h5", "--sensor", "auto", "-o", "a.h5", status=2)
    assert "where --shard is given" in advice


def test_geometry_says_what_differs_and_names_the_dataset(unnamed, drives):
    found = result("distance", f"mine={unnamed}", f"theirs={drives}", "--by", "geometry")
    (pair,) = found["between_sources"]
    assert {"beams", "height"} <= set(pair["differs"])
    naming = found["name_that_dataset"]
    assert (naming["accuracy"], naming["chance"]) == (1, 0.5)
    assert naming["held_out"] == {"mine": "scenes", "theirs": "scenes"}


def test_a_source_cannot_be_told_from_itself(drives):
    found = result("distance", f"a={drives}", f"b={drives}", "--by", "geometry")
    assert found["between_sources"][0]["distance"] == 0
    assert found["name_that_dataset"]["accuracy"] == 0.5


def test_geometry_from_descriptions_in_every_form(unnamed, drives):
    run("describe", unnamed, "--frames", ":3", "-o", "mine.json")
    run("describe", drives, "--size", 1, "-o", "theirs.h5")
    outputs = [word for end in ("h5", "csv", "png", "html") for word in ("-o", f"apart.{end}")]
    shown = run("distance", "mine.json", "theirs.h5", "--by", "geometry", "--all", *outputs).stdout
    assert "too few frames for the name-that-dataset test" in " ".join(shown.split())
    assert Path("apart.csv").read_text().startswith("first,second,distance,beams,height,")
    run("report", "apart.h5", "-o", "report.html")
    assert "They differ in" in Path("report.html").read_text()
    assert "--by classes" in error("distance", drives, "--by", "geometry", "--size", 1, status=2)


def test_real_sources_with_different_label_sets(data, kitti):
    found = result("distance", kitti, data / "rellis3d", data / "nuscenes", "--by", "geometry")
    differs = {pair["sources"][1]: pair["differs"] for pair in found["between_sources"][:2]}
    assert {"beams", "height"} <= set(differs["rellis3d"])
    assert "beams" in differs["nuscenes"] and "height" not in differs["nuscenes"]
    assert np.array(found["distance"])[:11, :11].max() < 0.5


def test_two_sources_are_compared_by_classes(drives):
    run("convert", drives, "--scenes", "00*", "-o", "one.h5")
    found = lidartools.distance("one.h5", f"all={drives}")
    ours, theirs = (np.array([*own.values()]) for own in found["source_shares"].values())
    share = np.abs(ours - theirs).sum() / 2
    assert f"one and all differ by {share:.0%} of their voxels" in " ".join(str(found).split())


def test_predict_says_when_frames_are_unlike_its_training_frames(drives, unnamed):
    def warnings(*source):
        return run("predict", *source, "--model", "model.h5", "-o", "out.h5").stderr

    small = "--trees", 1, "--samples", 2000, "--no-intensity"
    run("train", drives, "--scenes", "00*,01*", "--frames", ":2", *small, "-o", "model.h5")
    assert "outside" not in warnings(drives, "--scenes", "03*")
    said = warnings(unnamed, "--scenes", "00")
    assert said.count("lies outside what the model was trained on") in (1, 2), "not for each frame"
    assert "the lowest elevation is -40 degrees, against -15 degrees" in said
    np.savetxt("map.txt", spinning([-10, -5]) + np.array([5e5, 4e6, 0]))
    assert "it is a map" in warnings("map.txt")


def test_real_scans_outside_a_models_training_frames(data, kitti):
    def warnings(*source):
        return run("predict", *source, "--model", "model.h5", "-o", "out.h5").stderr

    small = "--frames", ":1", "--trees", 1, "--samples", 2000
    run("train", kitti, "--scenes", "00,02", *small, "-o", "model.h5")
    assert "outside" not in warnings(kitti, "--scenes", "01,08", "--frames", ":1")
    assert "the number of returns" in warnings(data / "nuscenes")
    assert "the lowest elevation" in warnings(data / "rellis3d")
