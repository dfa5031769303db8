"""ROS bags as sources."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from bags import KINDS, START, Messages, as_records, pose, sweep
from support import error, result, run

import lidartools
from lidartools.formats.ros.bag import Bag

HERE = Path()


def drive(kind="bag", frames=5, count=50, frame="lidar"):
    messages = Messages(kind)
    for number in range(frames):
        messages.cloud(number / 10, as_records(sweep(number, count)), frame=frame)
    return messages


def assert_sweeps(frames, numbers, count=50):
    assert len(frames) == len(numbers)
    for frame, number in zip(frames, numbers, strict=True):
        assert np.array_equal(frame["xyz"], sweep(number, count)[:, :3])
        assert frame["time"] == pytest.approx(START + number / 10, abs=1e-6)


def test_ouster_recording(data):
    bag = data / "recordings/ouster.mcap"
    frames = lidartools.open(bag)
    assert [len(frame["xyz"]) for frame in frames] == [131_072] * 2
    assert [int((frame["xyz"] == 0).all(axis=1).sum()) for frame in frames] == [85_356, 85_263]
    assert frames[0]["t"].dtype == np.uint32
    assert frames[0]["time"] == pytest.approx(1588075038.629916, abs=1e-6)
    assert result("describe", bag)["total"]["invalid_points"] == 170_619


def test_clouds_in_the_map_frame_are_maps(data):
    bag = data / "recordings/cows.bag"
    frames = lidartools.open(bag)
    assert [frame["rgb"].shape for frame in frames] == [(2903, 3)] * 4
    assert "--origin" in error("project-range", bag, "--sensor", "vlp16", "-o", "images.h5")
    run("project-range", bag, "--sensor", "vlp16", "--origin", "0,0,0", "-o", "images.h5")


@pytest.mark.parametrize("kind", ["folder-db3", "mcap-cdr-zstd"])
def test_message_that_ros_2_serialised(data, kind):
    raw = (data / "recordings/ros2-message.cdr").read_bytes()
    messages = Messages(kind)
    messages.raw("/points", 0, raw)
    (frame,) = lidartools.open(messages.write(HERE))
    start = raw.index((1_664_000).to_bytes(4, "little") * 2) + 8
    points = np.frombuffer(raw, "(3,)<f4,<f4,<u2,<f8", 64_000, start)
    for name, field in zip(
        ("xyz", "intensity", "ring", "timestamp"), points.dtype.names, strict=True
    ):
        assert np.array_equal(frame[name], points[field], equal_nan=True)


@pytest.mark.parametrize("kind", KINDS)
def test_real_scans_come_back_equal(kitti, kind):
    files = sorted(kitti.glob("sequences/08/velodyne/*.bin"))[:2]
    scans = [np.fromfile(file, "<f4").reshape(-1, 4) for file in files]
    messages = Messages(kind)
    for number, scan in enumerate(scans):
        messages.cloud(number, as_records(scan))
    run("convert", messages.write(HERE), "-o", "drive.h5")
    for frame, scan in zip(lidartools.open("drive.h5"), scans, strict=True):
        assert np.array_equal(np.column_stack([frame["xyz"], frame["intensity"]]), scan)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_frames_times_and_poses(kind):
    messages = drive(kind)
    for time in (0, 0.4):
        messages.transform(time, "odom", "lidar", (10 * time, 0, 0))
    run("convert", messages.write(HERE), "--world-frame", "odom", "-j", 3, "-o", "drive.h5")
    frames = lidartools.open("drive.h5")
    assert frames.keys[1] == "drive/000001"
    assert_sweeps(frames, range(5))
    assert np.allclose([frame["pose"][0, 3] for frame in frames], range(5), atol=1e-4)


@pytest.mark.parametrize("order", "<>")
def test_fields_keep_their_names_and_types(order):
    formats = {
        "x": "f8", "y": "f8", "z": "f8", "rgb": "f4", "time": "f4", "label": "u2",
        "echoes": "3i2", "offset_time": "u8",
    }  # fmt: skip
    dtype = np.dtype({
        "names": list(formats), "formats": [order + code for code in formats.values()],
        "offsets": [0, 8, 16, 28, 32, 37, 40, 48], "itemsize": 61,
    })  # fmt: skip
    points = np.zeros(6, dtype)
    points["x"], points["time"], points["label"] = np.arange(6) + 1e-9, 0.05, [0, 40] * 3
    points["rgb"] = np.array(0x0A141E, np.uint32).view(np.float32)
    points["echoes"], points["offset_time"] = np.arange(18).reshape(6, 3) - 4, 2**60 + 1
    messages = Messages()
    messages.cloud(0, points.reshape(2, 3), padding=5)
    run("convert", messages.write(HERE), "--label-set", "semantickitti", "-o", "out.h5")
    (frame,) = lidartools.open("out.h5")
    assert frame["xyz"][:, 0].tolist() == points["x"].tolist()
    assert frame["rgb"].tolist() == [[10, 20, 30]] * 6
    assert frame["raw_label"].tolist() == [0, 40] * 3
    for name, field in (("source_time", "time"), ("echoes",) * 2, ("offset_time",) * 2):
        assert frame[name].dtype.name == points[field].dtype.name
        assert np.array_equal(frame[name], points[field])


def test_clouds_that_are_empty_changed_or_short():
    messages = Messages()
    messages.cloud(0, as_records(sweep(0, 0)), fields=[], point_step=0)
    messages.cloud(1, as_records(sweep(1)), row_step=0)
    messages.cloud(2, np.zeros(3, [(axis, "<f4") for axis in "xyz"]))
    messages.cloud(3, as_records(sweep(3)), frame="other")
    messages.cloud(4, as_records(sweep(4)), width=51)
    bag = messages.write(HERE)
    assert [len(frame["intensity"]) for frame in lidartools.open(bag, frames=":2")] == [0, 50]
    assert "cloud 2 of /points has the fields" in error("info", bag, "--frames", 2)
    assert "frame_id other" in error("info", bag, "--frames", 3)
    assert "claims 1 x 51 points" in error("info", bag, "--frames", 4)


def test_a_cloud_of_several_blocks():
    count = 2**20 + 5
    assert_sweeps(lidartools.open(drive("bag-lz4", 2, count).write(HERE)), range(2), count)


def test_several_topics_are_listed():
    messages = drive()
    messages.cloud(0.7, as_records(sweep(7)), topic="/rear/points")
    bag = messages.write(HERE)
    for stated in ((), ("--topic", "/front")):
        assert "--topic: /points (5 messages), /rear/points (1 message)" in error(
            "info", bag, *stated
        )
    assert_sweeps(lidartools.open(bag, topic="rear/points"), [7])


def test_options_of_bags_are_refused_elsewhere():
    np.save("cloud.npy", sweep(0))
    assert "--topic has no meaning" in error("info", "cloud.npy", "--topic", "/points", status=2)
    bag = drive().write(HERE)
    assert "--columns has no meaning" in error("info", bag, "--columns", "x,y,z", status=2)
    assert "no Odometry topic" in error("info", bag, "--pose-topic", "/odom")


@pytest.mark.parametrize("listed", [True, False])
def test_a_bag_in_several_files(listed):
    Path("run").mkdir()
    names = [f"run_{number}.db3" for number in range(11)]
    for number, name in enumerate(names):
        messages = Messages("db3")
        messages.cloud(number / 10, as_records(sweep(number)))
        messages.write(HERE, f"part{number}").rename(f"run/{name}")
    if listed:
        text = f"rosbag2_bagfile_information:\n  relative_file_paths: [{', '.join(names)}]\n"
        Path("run/metadata.yaml").write_text(text)
    assert_sweeps(lidartools.open("run"), range(11))
    if listed:
        Path("run/run_10.db3").unlink()
        assert "run_10.db3 is missing" in error("info", "run")
        assert_sweeps(lidartools.open("run", salvage=True), range(10))


def test_a_folder_of_bags_has_a_scene_for_each():
    Path("all").mkdir()
    drive("bag", 1).write(Path("all"), "monday")
    drive("folder-mcap", 1).write(Path("all"), "tuesday")
    both = ["monday/000000", "tuesday/000000"]
    assert lidartools.open("all").keys == both
    np.save("all/map.npy", sweep(0))
    assert "--from bags" in run("info", "all").stderr
    assert lidartools.open("all", format="bags").keys == both


@pytest.mark.parametrize("kind", ["bag", "bag-lz4", "db3", "mcap-cdr-zstd", "mcap-ros1-unchunked"])
def test_a_bag_that_is_cut_short(kind):
    count = 70_000
    bag = drive(kind, 4, count).write(HERE)
    whole = bag.read_bytes()
    for size, frames in ((len(whole) * 5 // 8, 2), (len(whole) * 7 // 8 // 4096 * 4096, 3)):
        bag.write_bytes(whole[:size])
        message = error("info", bag)
        assert f"{size:,}" in message and f"{frames} clouds" in message and "--salvage" in message
        assert_sweeps(lidartools.open(bag, salvage=True), range(frames), count)
    assert "cut short" in result("info", bag, "--salvage")["passed_over"][0]


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap-cdr-none", "mcap-ros1-unchunked"])
def test_no_cut_gives_wrong_points(kind):
    bag = drive(kind, 4, 600).write(HERE)
    whole, salvaged = bag.read_bytes(), 0
    for size in [*range(0, len(whole), 499), *range(len(whole) - 300, len(whole) - 8, 13)]:
        bag.write_bytes(whole[:size])
        try:
            count = len(frames := lidartools.open(bag, salvage=True))
        except lidartools.DataError:
            continue
        assert_sweeps(frames, range(count), 600)
        salvaged += 1
    assert salvaged


def test_a_ros_1_recorder_that_was_killed():
    """It leaves no index, and a last chunk that claims no size."""
    whole = drive().write(HERE).read_bytes()
    size = whole.index(b"size=") + 5
    end = size + 8 + int.from_bytes(whole[size : size + 4], "little")
    index = whole.index(b"index_pos=") + 10
    active = bytearray(whole[: end - 100])
    active[size : size + 8] = active[index : index + 8] = bytes(8)
    Path("drive.bag.active").write_bytes(active)
    assert "4 clouds" in error("info", "drive.bag.active")
    assert_sweeps(lidartools.open("drive.bag.active", salvage=True), range(4))


def test_messages_that_are_still_in_sqlites_log():
    with closing(sqlite3.connect(drive("db3", 2).write(HERE))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        _, _, time, data = drive("db3", 3).rows[-1]
        with database:
            database.execute("INSERT INTO messages VALUES (3, 1, ?, ?)", (time, data))
        for ending in ("", "-wal"):
            shutil.copy(f"drive.db3{ending}", f"killed.db3{ending}")
    assert_sweeps(lidartools.open("killed.db3"), range(3))


def test_damage_within_a_chunk_stops_only_its_frames():
    bag = drive("mcap-cdr-none", 3, 70_000).write(HERE)
    whole = bytearray(bag.read_bytes())
    whole[len(whole) // 2] ^= 1
    bag.write_bytes(whole)
    assert "checksum" in error("info", bag)
    assert_sweeps(lidartools.open(bag, frames="::2"), [0, 2], 70_000)


def test_what_is_skipped_is_not_decoded(monkeypatch):
    decoded, decode = [], Bag.decode

    def counting(bag, topic, payload, what):
        decoded.append(what)
        return decode(bag, topic, payload, what)

    monkeypatch.setattr(Bag, "decode", counting)
    run("convert", drive("mcap-cdr-zstd", 30).write(HERE), "--frames", "20:22", "-o", "two.h5")
    assert sorted(decoded) == [f"cloud {number} of /points" for number in (0, 20, 21)]


def test_shards_and_dask_give_the_whole():
    bag = drive("folder-db3", 6).write(HERE)
    for index in range(2):
        run("convert", bag, "--shard", f"{index}/2", "-o", f"{index}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert_sweeps(lidartools.open("merged.h5"), range(6))
    on_dask = result("describe", bag, "--scheduler", "local", "-j", 1)
    assert on_dask["total"] == result("describe", bag)["total"]


def test_no_output_replaces_a_bag():
    bag = drive().write(HERE)
    shutil.copy(bag, "copy.bag")
    run("convert", bag, "-o", bag, status=None)
    assert bag.read_bytes() == Path("copy.bag").read_bytes()


MOUNT = pose((1, 0, 2), np.pi / 2)


def on_a_bend(frame="lidar", times=(0.05, 0.25, 0.45)):
    """The vehicle's yaw passes through half a turn, where quaternions change sign."""
    messages = drive(frame=frame)
    messages.transform(-50, "/base_link", "lidar", (1, 0, 2), np.pi / 2, topic="/tf_static")
    for time in times:
        yaw = (3 + time + np.pi) % (2 * np.pi) - np.pi
        messages.transform(time, "odom", "base_link", (10 * time, 1, 0), yaw)
        messages.odometry(time, "odom", "base_link", (10 * time, 1, 0), yaw)
        messages.transform(time, "map", "odom", (100, 0, 0), 0.5)
        messages.transform(time, "map", "dock", (0, 7, 0), 1.0)
    return messages.write(HERE)


@pytest.mark.parametrize(
    ("options", "world"),
    [
        (("--world-frame", "odom"), np.eye(4)),
        (("--pose-topic", "/odom"), np.eye(4)),
        (("--world-frame", "map"), pose((100, 0, 0), 0.5)),
        (("--world-frame", "map", "--pose-topic", "/odom"), pose((100, 0, 0), 0.5)),
        (("--world-frame", "dock"), np.linalg.inv(pose((0, 7, 0), 1.0)) @ pose((100, 0, 0), 0.5)),
    ],
)
def test_poses_are_interpolated_and_never_extrapolated(options, world):
    assert "get no pose" in run("convert", on_a_bend(), *options, "-o", "posed.h5").stderr
    first, *rest = lidartools.open("posed.h5")
    assert "pose" not in first
    for number, frame in enumerate(rest, 1):
        vehicle = pose((number, 1, 0), 3 + number / 10)
        assert np.allclose(frame["pose"], world @ vehicle @ MOUNT, atol=1e-4)


def test_clouds_in_the_world_are_not_moved_twice():
    frames = lidartools.open(on_a_bend("odom"), pose_topic="/odom")
    assert np.array_equal(frames[2]["pose"], np.eye(4))


@pytest.mark.parametrize(
    ("frame", "world"), [("/robot/odom", True), ("lio_map", True), ("os_lidar", False)]
)
def test_the_frames_name_tells_maps_from_scans(frame, world):
    done = run(
        "filter", drive(frame=frame).write(HERE), "--range", "2,60", "-o", "x.h5", status=None
    )
    assert ("is a map" in done.stderr, done.returncode) == (world, int(world))


def test_poses_that_cannot_be_had():
    bag = on_a_bend()
    assert "join 'lidar' to: base_link, dock, map, odom" in error("info", bag, "--world-frame", "x")
    bag.unlink()
    assert "do not join the frame 'base_link'" in error(
        "info", on_a_bend("os"), "--pose-topic", "/odom"
    )
    bag.unlink()
    assert "different clocks" in error("info", on_a_bend(times=(90, 91)), "--world-frame", "map")
