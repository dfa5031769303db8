"""`register`, on simulated drives whose poses are known."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import error, piped, result, run, shell

import lidartools
from lidartools.run import registration

pytest.importorskip("kiss_icp")


@pytest.fixture(scope="module")
def posed(tmp_path_factory):
    path = tmp_path_factory.mktemp("posed") / "drives"
    lidartools.simulate(
        kinds="urban,rural", sensor="hdl32e", scenes=2, frames=8, interval=0.1
    ).save(path, to="semantickitti")
    return path


@pytest.fixture
def bare(posed, tmp_path):
    return shutil.copytree(posed, tmp_path / "bare", ignore=shutil.ignore_patterns("poses.txt"))


def poses(source, **options):
    return np.array([frame["pose"] for frame in lidartools.open(source, **options)])


def test_each_scene_starts_afresh_and_its_points_are_untouched(posed, bare):
    assert "registered 16 frames" in run("register", bare, "-o", "found.h5").stderr
    for scene in ("00", "01"):
        true, found = poses(posed, scenes=scene), poses("found.h5", scenes=scene)
        np.testing.assert_allclose(found[0], np.eye(4), atol=1e-9)
        np.testing.assert_allclose(found, np.linalg.inv(true[0]) @ true, atol=0.15)
    for before, after in zip(lidartools.open(bare), lidartools.open("found.h5"), strict=True):
        for name, values in before.items():
            np.testing.assert_array_equal(after[name], values)


def test_poses_are_kept_unless_replaced(posed):
    options = posed, "--scenes", "00", "--frames", ":2"
    assert "kept the poses" in run("register", *options, "-o", "kept.h5").stderr
    np.testing.assert_array_equal(poses("kept.h5"), poses(posed)[:2])
    run("register", *options, "--replace", "-o", "new.h5")
    np.testing.assert_allclose(poses("new.h5")[0], np.eye(4), atol=1e-9)


def sweeps(times, steps=range(12), field="t", **more):
    """A room, seen by a sensor that speeds up and turns while it sweeps. With the truth."""
    random = np.random.default_rng(0)

    def pose(time):
        yaw, x = 0.8 * time**2, 5 * time**2
        cos, sin, zero = np.cos(yaw), np.sin(yaw), 0 * time
        return np.array([[cos, -sin, zero], [sin, cos, zero], [zero, zero, zero + 1]]).T, x

    frames, true = [], []
    for step in steps:
        world = random.uniform(-1, 1, (20_000, 3))
        world = world / abs(world).max(axis=1, keepdims=True) * [20, 14, 5]
        phase = np.arctan2(world[:, 1], world[:, 0]) / (2 * np.pi) + 0.5
        time = np.maximum(step - 1 + phase, 0) / 10
        inverse, x = pose(time)
        xyz = np.einsum("nij,nj->ni", inverse, world - np.outer(x, [1, 0, 0]))
        fields = {field: times(step, phase)}
        frames.append(
            lidartools.from_arrays(xyz, fields=fields, name=str(step), origin=(0, 0, 0), **more)
        )
        true.append((5 * (step / 10) ** 2, 0.8 * (step / 10) ** 2, world))
    return frames, true


def turn_error(frames, true, **options):
    last = lidartools.register(*frames, max_range=50, **options)[-1]["pose"]
    assert "time_field" in options or abs(last[0, 3] - true[-1][0]) < 0.3
    return abs(np.arctan2(last[1, 0], last[0, 0]) - true[-1][1])


@pytest.mark.parametrize(
    ("field", "times"),
    [
        ("t", lambda step, phase: (phase * 1e8).astype("u4")),
        ("time", lambda step, phase: ((phase - 1) / 10).astype("f4")),
        ("timestamp", lambda step, phase: 1.7e9 + (step + phase) / 10),
    ],
)
def test_points_with_times_are_deskewed(field, times):
    assert turn_error(*sweeps(times, field=field)) < 0.015


def test_a_skipped_scan_is_bridged_and_skew_would_show():
    frames, true = sweeps(lambda step, phase: phase, steps=[*range(8), 9, 11])
    assert turn_error(frames, true) < 0.035 < 0.05 < turn_error(frames, true, time_field="none")


def test_points_are_moved_only_on_request_and_only_once():
    frames, true = sweeps(lambda step, phase: phase / 10)
    moved = lidartools.register(*frames, max_range=50, deskew_points=True)
    moved.save("moved.h5")

    def off(frame):
        world = frame["xyz"] @ frame["pose"][:3, :3].T + frame["pose"][:3, 3]
        return np.linalg.norm(world - true[-1][2], axis=1).mean()

    assert off(lidartools.open("moved.h5")[-1]) < 0.3
    assert off(lidartools.register(*frames, max_range=50)[-1]) > 1
    assert "already" in error("register", "moved.h5", "--replace", "--deskew-points", "-o", "x.h5")


@pytest.mark.parametrize("form", ["pcd", "ply", "npz", "csv", "las"])
def test_exported_points_are_not_deskewed_again(form):
    frames, _ = sweeps(lambda step, phase: phase / 10, steps=range(3))
    lidartools.register(*frames, max_range=50, deskew_points=True).save("moved.h5")
    run("convert", "moved.h5", "--to", form, "-o", "out")
    assert "already" in error("register", "out", "--drive", "--deskew-points", "-o", "x.h5")


def test_points_of_one_instant_cannot_be_deskewed():
    frames, _ = sweeps(lambda step, phase: np.float32(1.7e9 + phase / 10), steps=range(3))
    with pytest.raises(lidartools.DataError, match="one time in t"):
        list(lidartools.register(*frames, max_range=50, deskew_points=True))


def test_invalid_and_withheld_points_stay_out(posed):
    scans = [frame["xyz"] for frame in lidartools.open(posed, scenes="00", frames=":3")]

    def last_pose(extra, withheld):
        frames = [
            lidartools.from_arrays(
                np.vstack([extra, xyz]), name=str(n), origin=(0, 0, 0),
                fields={"withheld": np.append(withheld, np.zeros(len(xyz)))},
            )
            for n, xyz in enumerate(scans)
        ]  # fmt: skip
        return lidartools.register(*frames, threads=1)[-1]["pose"]

    spoilt = np.vstack([[0, 0, 0], [np.nan] * 3, scans[0]])
    clean = last_pose(np.zeros((0, 3)), [])
    np.testing.assert_allclose(last_pose(spoilt, np.arange(len(spoilt)) > 1), clean, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--frames ::5", "--max-gap 0.6"),
        ("--shard 0/3", "only a part of 00"),
        ("--time-field t", "no field 't'"),
        ("--deskew-points", "no times"),
        ("--max-range 1", "too few"),
    ],
)
def test_what_would_give_wrong_poses_is_refused(bare, tmp_path, options, words):
    assert words in error("register", bare, *options.split(), "-o", "found.h5")
    assert not (tmp_path / "found.h5").exists()


def test_maps_and_partly_posed_scenes_are_refused(posed, bare):
    lidartools.from_arrays(np.eye(3)).save("map.h5")
    assert "is a map" in error("register", "map.h5", "-o", "found.h5")
    lines = (posed / "sequences/00/poses.txt").read_text().splitlines()
    (bare / "sequences/00/poses.txt").write_text("\n".join(["nan " * 12, *lines[1:]]))
    assert "--replace" in error("register", bare, "-o", "found.h5")


def test_shards_of_whole_scenes_merge(bare):
    for shard in range(2):
        run("register", bare, "--frames", ":2", "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    run("merge", "0.h5", "1.h5", "-o", "whole.h5")
    assert poses("whole.h5").shape == (4, 4, 4)


@pytest.fixture
def stream(bare, monkeypatch):
    """What `register` writes into a pipe, here with each frame as a part."""
    from lidartools.store.stream import write_stream

    monkeypatch.setattr(registration, "PART_BYTES", 1)
    with Path("stream").open("wb") as file:
        write_stream(lidartools.register(bare, frames=":4").source(), file.fileno())
    run("convert", "stream", "-o", "plain.h5")
    return "stream"


def test_later_stages_give_the_same_from_its_parts_as_from_a_file(stream, bare):
    for stage in (
        "filter --range 3,30 --scenes 01",
        "convert --frames -2:",
        "convert --frames 1::2",
        "voxelize --accumulate --as-points",
        "project-range --residuals 2 --frames 2:",
    ):
        run(*stage.split(), stream, "-o", "parts.h5")
        run(*stage.split(), "plain.h5", "-o", "whole.h5")
        np.testing.assert_equal(*(list(lidartools.open(f)) for f in ("parts.h5", "whole.h5")))
    parts, whole = (result("describe", source, "--frames", "1:") for source in (stream, "plain.h5"))
    assert parts["classes"] == whole["classes"] and parts["sources"] == whole["sources"]
    lidartools.unproject(lidartools.project_range("plain.h5", width=128), truth=True).save("p.h5")
    scores = piped(f"cat {stream} | lidartools evaluate - p.h5")
    assert scores["confusion"] == result("evaluate", "plain.h5", "p.h5")["confusion"]


def test_a_failure_midway_fails_the_next_stage(bare, tmp_path):
    (bare / "sequences/01/poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 8)
    (bare / "sequences/01/velodyne/000003.bin").write_bytes(bytes(18))
    done = shell(f"lidartools register {bare} | lidartools convert -o found.h5", status=1)
    assert "ends early" in done.stderr and not (tmp_path / "found.h5").exists()


def test_it_follows_a_real_drive(kitti):
    true = poses(kitti, scenes="08")
    found = poses(lidartools.register(kitti, scenes="08", replace=True))
    np.testing.assert_allclose(found, np.linalg.inv(true[0]) @ true, atol=0.15)
