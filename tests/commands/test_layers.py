"""The forms that networks take, and the way back from them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import IDENTITY, error, piped, result, run, shell, write_frame

import lidartools

CAR, ROAD, WALL = 10, 40, 50


def first(path="out.h5"):
    return lidartools.open(path)[0]


def test_five_points_in_two_voxels_take_two_predictions_in_input_order():
    write_frame(
        "data",
        [CAR, ROAD, CAR, ROAD, ROAD],
        [[1.1, 0, 0], [5, 0, 0], [1.2, 0, 0], [5.1, 0, 0], [1.3, 0, 0]],
    )
    run("voxelize", "data", "-o", "voxels.h5")
    Path("model/00").mkdir(parents=True)
    np.save("model/00/000000.npy", [1, 9])
    run("unproject", "voxels.h5", "model", "-o", "out.h5")
    assert first()["prediction"].tolist() == [1, 9, 1, 9, 1]
    assert result("evaluate", "out.h5")["labelled_points"] == 5


def test_a_point_beyond_a_polar_grid_is_clamped_and_counted():
    write_frame("data", [CAR, ROAD], [[80, 0, 0], [10, 0, 0]])
    assert (
        "1 points beyond the grid were clamped"
        in run("voxelize", "data", "--grid", "polar", "-o", "out.h5").stderr
    )
    assert first()["voxels"]["index"][0, 0] == 478
    assert "1 points outside" in run("project-bev", "data", "-o", "out.h5").stderr
    assert first()["cell"].tolist() == [-1, (255 - 50) * 512 + 255]


def test_the_wrong_sensor_shows_in_what_projection_reports(drives):
    run("project-range", drives, "-o", "right.h5")
    message = run("project-range", drives, "--sensor", "hdl64e", "-o", "wrong.h5").stderr
    right, wrong = (result("info", name)["layer_totals"] for name in ("right.h5", "wrong.h5"))
    assert right["range_totals.hidden"] == 0 < wrong["range_totals.hidden"]
    assert wrong["range_totals.filled"] < 0.2 * wrong["range_totals.pixels"]
    for key, words in (
        ("filled", "filled pixels"),
        ("hidden", "hidden points"),
        ("outside", "points outside the view"),
    ):
        assert f"{wrong[f'range_totals.{key}']:,} {words}" in message


def test_a_source_without_a_sensor_needs_one_and_a_map_an_origin():
    Path("map.csv").write_text("x,y,z\n110,0,0\n")
    assert "--sensor" in error("project-range", "map.csv", "-o", "out.h5", status=2)
    view = "--height", 4, "--width", 8, "--fov-up", 10, "--fov-down", -30
    assert "--origin" in error("project-range", "map.csv", *view, "-o", "out.h5")
    run("project-range", "map.csv", *view, "--origin", "100,0,0", "-o", "out.h5")
    assert first()["range_image"]["range"][1, 4] == 10


def test_a_narrow_view_leaves_out_what_is_beside_it():
    write_frame("data", [CAR] * 3, [[10, 9.9, 0], [10, 10.1, 0], [-10, 0, 0]])
    shell(
        "lidartools project-range data --fov-horizontal 90 --width 512 | lidartools "
        "unproject --truth -o out.h5"
    )
    assert (first()["column"].tolist(), first()["prediction"].tolist()) == ([1, -1, -1], [1, 0, 0])


def test_rings_beams_and_unfolding_agree_and_shuffled_points_are_refused():
    run("simulate", "--kinds", "urban", "--frames", 1, "-o", "scan.h5")
    run("convert", "scan.h5", "--to", "semantickitti", "-o", "data")
    for source, rows in (("scan.h5", "ring"), ("scan.h5", "beams"), ("data", "ring")):
        run("project-range", source, "--rows", rows, "-o", "out.h5")
        assert np.array_equal(first()["row"], first("scan.h5")["ring"])
    scan = first("scan.h5")
    write_frame("shuffled", xyz=np.random.default_rng(0).permutation(scan["xyz"]))
    assert "--rows beams" in error("project-range", "shuffled", "--rows", "ring", "-o", "out.h5")


def test_residuals_use_the_frame_just_before_whatever_is_selected():
    # The sensor moves 1 m a frame. One point stands still, and the other keeps its distance.
    for frame in (0, 1, 3):
        folder = write_frame(
            "data", [WALL, CAR], [[20 - frame, 0.001, 0], [-10, 0.001, 0]], frame=frame
        )
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text("".join(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" for x in range(4)))
    shell("lidartools convert data | lidartools project-range --residuals 2 --frames 1: -o out.h5")
    second, fourth = (frame["range_image"] for frame in lidartools.open("out.h5"))
    assert (second["residual_known"].tolist(), fourth["residual_known"].tolist()) == (
        [1, 0],
        [0, 1],
    )
    assert second["residual"][:, 6, 0] == pytest.approx([0.1, 0])
    assert fourth["residual"][:, 6, 0] == pytest.approx([0, 0.2])
    assert fourth["residual"].sum() == pytest.approx(0.2)

    for shard in range(3):
        run(
            "project-range",
            "data",
            "--residuals",
            2,
            "--shard",
            f"{shard}/3",
            "-o",
            f"part-{shard}.h5",
        )
    assert np.array_equal(first("part-1.h5")["range_image"]["residual"], second["residual"])
    assert "whole source" in error("project-range", "part-1.h5", "--residuals", 1, "-o", "out.h5")


def test_a_scene_accumulates_in_the_world_and_thins_to_its_centroids():
    write_frame(
        "data",
        [WALL, CAR, 252, 0],
        [[5.1, 0.1, 0.1], [2.1, 0.1, 0.1], [2.2, 0.1, 0.1], [0, 0, 0]],
        intensity=[1, 0, 0.5, 0],
    )
    folder = write_frame(
        "data", [WALL, ROAD], [[4.3, 0.1, 0.1], [1.3, 0.1, 0.1]], frame=1, intensity=0.25
    )
    assert "no pose" in error("voxelize", "data", "--accumulate", "-o", "out.h5")
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text(f"{IDENTITY}\n1 0 0 1 0 1 0 0 0 0 1 0\n")
    shell("lidartools convert data | lidartools voxelize --accumulate -o out.h5")
    assert first()["voxel"].tolist() == [0, 1, 1, -1, 0, 1]
    run("voxelize", "data", "--accumulate", "--as-points", "-o", "out.h5")
    assert first()["xyz"][:, 0] == pytest.approx([5.2, 2.2])
    assert (first()["raw_label"].tolist(), first()["intensity"].tolist()) == (
        [WALL, CAR],
        [0.625, 0.25],
    )


def test_samples_depend_on_the_seed_and_the_frame_alone(drives):
    def sampled(*options):
        run("sample", drives, "--points", 50, "--method", "farthest", *options, "-o", "out.h5")
        return lidartools.open("out.h5")[-1]["sample"]["index"].tolist()

    assert sampled() == sampled("--shard", "3/4") != sampled("--seed", 1)


@pytest.mark.parametrize(
    ("make", "layer"),
    [
        ("project-range", "range_image"),
        ("project-bev", "bev"),
        ("voxelize", "voxels"),
        ("sample --points 300", "sample"),
    ],
)
def test_classes_come_back_from_npy_files_and_from_hdf5(drives, make, layer):
    shell(f"lidartools {make} {drives} --frames :2 -o frames.h5")
    truth = piped("lidartools unproject frames.h5 --truth --split valid | lidartools evaluate")
    assert 0.6 < truth["accuracy"] <= 1
    frames = list(lidartools.open("frames.h5"))
    for frame in frames:
        Path("model", frame["scene"]).mkdir(parents=True, exist_ok=True)
        np.save(Path("model", frame["scene"], frame["name"]), frame[layer]["label"].astype(int) - 1)
    with h5py.File("model.h5", "w") as file:
        classes = [frame[layer]["label"] for frame in frames]
        file["prediction"] = np.concatenate(classes) if classes[0].ndim == 1 else classes
    shutil.copy("frames.h5", "added.h5")
    with h5py.File("added.h5", "a") as file:
        file[f"{layer}/prediction"] = file[f"{layer}/label"][()]
    for arguments in (
        "frames.h5 model --prediction-ids zero-based",
        "frames.h5 model.h5",
        "added.h5",
    ):
        found = piped(f"lidartools unproject {arguments} --split valid | lidartools evaluate")
        assert "truth" not in found["scored"] and found | {"scored": truth["scored"]} == truth


def test_bad_predictions_name_the_command_to_run():
    write_frame("data", [CAR, ROAD])
    assert "project-range" in error("unproject", "data", "--truth", "-o", "out.h5")
    run("project-range", "data", "--width", 16, "-o", "images.h5")
    assert "lidartools voxelize" in error(
        "unproject", "images.h5", "--truth", "--layer", "voxels", "-o", "out.h5"
    )
    assert "--truth" in error("unproject", "images.h5", "-o", "out.h5")
    Path("model/00").mkdir(parents=True)
    for values, words in (
        (np.ones((64, 8)), "run lidartools project-range"),
        (np.full((64, 16), 40), "--prediction-ids raw"),
        (np.full((64, 16), 0.5), "whole numbers"),
    ):
        np.save("model/00/000000.npy", values)
        assert words in error("unproject", "images.h5", "model", "-o", "out.h5")
    assert "unproject" in error("evaluate", "data", "model")


def test_a_point_with_no_vote_does_not_become_a_car():
    write_frame("data", [0, ROAD], [[10, 0, 0], [0, 30, -5]])
    shell("lidartools project-range data | lidartools unproject --truth --method knn -o out.h5")
    assert first()["prediction"].tolist() == [0, 9]


def test_simulation_is_seeded_synthetic_and_consistent_in_the_world(drives):
    found = result("describe", drives, "--labels", "common")
    assert found["sources"][0]["synthetic"]
    assert all(found["total"]["class_points"].values())
    assert (
        found["scenes"]["00-urban"]["descriptor"]["building"]
        > 5 * found["scenes"]["03-highway"]["descriptor"]["building"]
    )
    frames = lidartools.open(drives)
    same, other = (
        lidartools.simulate(sensor="vlp16", frames=1, seed=seed)[0]["xyz"] for seed in (0, 1)
    )
    assert np.array_equal(same, frames[0]["xyz"])
    assert len(other) != len(same)

    def centres(frame, raw_id):
        world = frame["xyz"] @ frame["pose"][:3, :3].T + frame["pose"][:3, 3]
        own = frame["instance"] * (frame["raw_label"] == raw_id)
        return {i: world[own == i, 0].mean() for i in set(own) - {0} if (own == i).sum() > 5}

    for raw_id, moves in ((CAR, False), (252, True)):
        before, after = centres(frames[0], raw_id), centres(frames[2], raw_id)
        assert (np.median([abs(before[i] - after[i]) for i in before.keys() & after]) > 4) == moves
