"""Folders of sweeps as drives, and poses from text."""

from pathlib import Path

import numpy as np
import pytest
from bags import START, Messages, as_records, pose, sweep
from support import error, run, write_frame

import lidartools

TO_CAMERA = np.array([[0, -1, 0, 0], [0, 0, -1, -0.1], [1, 0, 0, -0.3], [0, 0, 0, 1.0]])


def write_sweeps(names, ending=".npy", shift=0):
    Path("sweeps").mkdir(exist_ok=True)
    for number, name in enumerate(names):
        points, path = sweep(number) + np.float32([shift, 0, 0, 0]), Path(f"sweeps/{name}{ending}")
        head = {
            ".pcd": "FIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 50\nDATA binary\n",
            ".ply": "ply\nformat binary_little_endian 1.0\nelement vertex 50\n"
            + "".join(f"property float {field}\n" for field in ("x", "y", "z", "intensity"))
            + "end_header\n",
            ".bin": "",
        }
        if ending == ".npy":
            np.save(path, points)
        else:
            path.write_bytes(head[ending].encode() + points.tobytes())


def write_kitti(poses, path="poses.txt"):
    np.savetxt(path, np.reshape(poses, (-1, 16))[:, :12])


def poses_of(source, path="poses.txt"):
    return [frame.get("pose") for frame in lidartools.open(source, poses=path)]


@pytest.mark.parametrize("ending", [".pcd", ".ply", ".npy", ".bin"])
@pytest.mark.parametrize(
    ("names", "times"),
    [
        (["scan_9", "scan_10", "scan_100"], None),
        (["0000000001", "0000000002"], None),
        (["1700000000.25", "1700000000.5", "1700000001"], [START + 0.25, START + 0.5, START + 1]),
        (["os1_1700000000250000000", "os1_1700000000500000000"], [START + 0.25, START + 0.5]),
        (["1700000000_050000000", "1700000000_500000000"], [START + 0.05, START + 0.5]),
        (["1700000000_50000000", "1700000000_500000000"], None),
        (["1700000000.62500000", "1700000000.125000000"], [START + 0.0625, START + 0.125]),
        (["1700000000.031250001", "1700000000.5"], [START + 0.031250001, START + 0.5]),
        (["9.95", "10.05", "10.1"], [9.95, 10.05, 10.1]),
    ],
)
def test_sweeps_are_frames_in_numeric_order(ending, names, times):
    write_sweeps(names, ending)
    frames = lidartools.open("sweeps", drive=True)
    assert frames.keys == [f"sweeps/{name}" for name in names]
    assert [frame.get("time") for frame in frames] == (times or [None] * len(names))
    assert np.array_equal(frames[1]["xyz"], sweep(1)[:, :3])


def test_names_that_may_have_lost_either_kind_of_zero_are_refused():
    write_sweeps(["1700000000.51234567", "1700000000.151234567"])
    assert "1700000000.51234567 has fewer digits" in error("info", "sweeps", "--drive")


def test_sweeps_are_scans_and_tiles_stay_scenes():
    write_sweeps(["1", "2"], ".ply")
    assert lidartools.open("sweeps").keys == ["1/0", "2/0"]
    run("project-range", "sweeps", "--drive", "--sensor", "vlp16", "-o", "images.h5")
    write_sweeps(["1", "2"], ".ply", shift=600_000)
    assert "as a tile" in error("info", "sweeps", "--drive")


def test_names_that_are_not_of_the_series():
    write_sweeps(["left_1", "left_2", "map"])
    assert "map.npy" in run("convert", "sweeps", "--drive", "-o", "out.h5").stderr
    assert len(lidartools.open("out.h5")) == 2
    write_sweeps(["right_1"])
    assert "not of one series" in error("info", "sweeps", "--drive")


def test_kitti_poses_must_fit_in_number():
    write_sweeps(["0", "2", "4"], ".bin")
    poses = [pose((number, 0, 0), number / 10) for number in range(6)]
    write_kitti(poses[:3], "sweeps/path.txt")
    assert np.allclose(poses_of("sweeps", "sweeps/path.txt"), poses[:3])
    Path("sweeps/path.txt").unlink()
    write_kitti(poses)
    assert "keep its first 5 poses" in error("info", "sweeps", "--poses", "poses.txt")
    write_kitti(poses[:5])
    assert np.allclose(poses_of("sweeps"), poses[:5:2])
    write_kitti(poses[:2])
    assert "2 poses, but sweeps has 3 frames" in error("info", "sweeps", "--poses", "poses.txt")


def test_a_cameras_poses_need_their_calibration():
    write_sweeps(["0", "1", "2"], ".bin")
    poses = [pose((2 * number, 0, 0), number / 50) for number in range(3)]
    write_kitti(TO_CAMERA @ poses @ np.linalg.inv(TO_CAMERA))
    assert "calib.txt" in error("info", "sweeps", "--poses", "poses.txt")
    Path("calib.txt").write_text(f"Tr: {' '.join(map(str, TO_CAMERA[:3].ravel()))}\n")
    assert np.allclose(poses_of("sweeps"), poses)
    write_kitti(poses)
    assert np.allclose(poses_of("sweeps"), poses)


def test_poses_for_the_kitti_layout():
    for number in range(2):
        folder = write_frame("data", [40, 40], frame=number)
    (folder / "times.txt").write_text("0.0\n0.5\n")
    Path("poses.txt").write_text("# time x y z qx qy qz qw\n0 0 0 0 0 0 0 1\n1 4 0 0 0 0 1 0\n")
    assert np.allclose(poses_of("data"), [np.eye(4), pose((2, 0, 0), np.pi / 2)])
    write_frame("data", [40, 40], scene="01")
    assert "one drive" in error("info", "data", "--poses", "poses.txt")


def test_tum_poses_by_time_leave_gaps_and_ends_empty():
    times = [0.05, 0.3, 5, 10, 10.5]
    write_sweeps([f"{START + time:.2f}" for time in times])
    known = [0, 0.1, 0.2, 0.3, 10, 10.1]
    Path("poses.txt").write_text("".join(f"{START + t:.6f} {t} 0 0 0 0 0 1\n" for t in known))
    found = [p if p is None else round(p[0, 3], 4) for p in poses_of("sweeps")]
    assert found == [0.05, 0.3, None, 10, None]
    Path("poses.txt").write_text("".join(f"{t} {t} 0 0 0 0 0 1\n" for t in times))
    assert "different clocks" in error("info", "sweeps", "--poses", "poses.txt")


def test_tum_poses_give_numbered_sweeps_their_times():
    write_sweeps(["1", "2"])
    Path("poses.txt").write_text("7.5 1 0 0 0 0 0 1\n7.6 nan nan nan nan nan nan nan\n")
    first, second = lidartools.open("sweeps", poses="poses.txt")
    assert (first["time"], first["pose"][0, 3], second.get("pose")) == (7.5, 1, None)


def test_poses_for_a_bag():
    messages = Messages()
    messages.cloud(0.5, as_records(sweep(0)))
    Path("poses.txt").write_text(f"{START} 0 0 0 0 0 0 1\n{START + 1} 2 0 0 0 0 0 1\n")
    assert np.allclose(poses_of(messages.write(Path())), [pose((1, 0, 0))])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no poses"),
        ("0 1 2 3\n", "line 1 has 4 numbers"),
        ("0 0 0 0 0 0 0 1\n1 0 0 0 1 2 3 4\n", "line 2 holds no rotation"),
        ("#t,p_x,p_y,p_z,q_w,q_x,q_y,q_z\n0,0,0,0,1,0,0,0\n", "w first"),
        ("time x y z qx qy qz qw\n", "line 1"),
    ],
)
def test_text_that_holds_no_poses(text, cause):
    write_sweeps(["1", "2"])
    Path("poses.txt").write_text(text)
    assert cause in error("info", "sweeps", "--poses", "poses.txt")
