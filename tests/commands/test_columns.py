"""Columns that users add or edit, and choosing among them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import error, piped, result, run, shell, write_frame
from writers import write_las, write_text

import lidartools


@pytest.fixture
def mine(drives):
    shutil.copy(drives, "mine.h5")
    with h5py.File("mine.h5") as file:
        return len(file["points/xyz"])


def joined(source, name, **options):
    return np.concatenate([frame[name] for frame in lidartools.open(source, **options)])


def test_added_columns_travel_through_pipes_shards_and_thinning(mine):
    added = {"serial": np.arange(mine, dtype="u8"), "normal": np.ones((mine, 3), "f2")}
    with h5py.File("mine.h5", "r+") as file:
        for name, values in added.items():
            file[f"points/{name}"] = values
    for shard in (0, 1):
        shell(f"lidartools convert mine.h5 --shard {shard}/2 | lidartools voxelize -o {shard}.h5")
    run("merge", "1.h5", "0.h5", "-o", "merged.h5")
    for name, values in added.items():
        found = joined("merged.h5", name)
        assert found.dtype == values.dtype and (found == values).all()
    assert {"serial", "normal"} <= set(result("info", "merged.h5")["columns"])
    thinned = lidartools.voxelize("merged.h5", as_points=True, size=2)[3]
    assert thinned["normal"].shape == thinned["xyz"].shape
    assert (joined("mine.h5", "label")[thinned["serial"]] == thinned["label"]).all()


def test_fields_of_arrays_keep_their_types_and_clashing_names_come_back():
    fields = {"time": [0.5, 0.25], "row": np.array([7, 9], "u1"), "a/b,c": np.eye(2, dtype="f4")}
    lidartools.from_arrays(np.eye(3)[:2], fields=fields).save("a.h5")
    frame = lidartools.open("a.h5")[0]
    assert frame["source_row"].dtype == np.uint8 and frame["source_time"].tolist() == [0.5, 0.25]
    run("convert", "a.h5", "-o", "a.npz")
    with np.load("a.npz") as archive:
        assert archive["row"].tolist() == [7, 9] and archive["time"].tolist() == [0.5, 0.25]


def test_fields_of_one_name_take_a_type_that_holds_both_or_are_refused_on_writing():
    def cloud(scene, values):
        return lidartools.from_arrays(np.eye(3), label=[1, 1, 2], fields={"h": values}, scene=scene)

    small, signed = cloud("a", np.array([1, 2, 255], "u1")), cloud("b", np.array([-1, 0, 1], "i1"))
    lidartools.convert(small, signed, output="both.h5")
    assert joined("both.h5", "h").tolist() == [1, 2, 255, -1, 0, 1]
    vector = cloud("c", np.eye(3))
    assert lidartools.describe(small, vector)["total"]["points"] == 6
    with pytest.raises(lidartools.DataError, match="--drop h"):
        lidartools.convert(small, vector, output="both.h5")
    lidartools.convert(small, vector, output="both.h5", drop="h")


def test_keep_and_drop_choose_what_is_written():
    fields = {"a": [1, 2, 3], "b": [4, 5, 6]}
    lidartools.from_arrays(np.eye(3), label=[1, 1, 2], intensity=[1, 1, 1], fields=fields).save(
        "x.h5"
    )

    def columns(*options):
        run("convert", "x.h5", *options, "-o", "y.h5")
        return set(result("info", "y.h5")["columns"])

    assert columns("--keep", "a") == {"xyz", "label", "raw_label", "a"}
    assert columns("--drop", "a,label") == {"xyz", "intensity", "b"}
    assert "The columns: xyz" in error("convert", "x.h5", "--drop", "c", "-o", "y.h5")
    voxels = lidartools.voxelize("x.h5", drop="label")[0]
    assert "label" not in voxels and voxels["voxels"]["label"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("rows", [3, 0.5])
def test_an_added_column_of_another_length_is_refused(mine, rows):
    with h5py.File("mine.h5", "r+") as file:
        file["points/prediction"] = np.ones(int(mine * rows), "u2")
    for command in ("evaluate", "check"):
        done = run(command, "mine.h5", status=1)
        assert f"{mine:,} rows" in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("labels", "edited"), [((), [48, 252, 60]), (("--labels", "common"), None)]
)
def test_edited_labels_win_over_the_raw_ids(labels, edited):
    write_frame("data", [10, 252, 60])
    run("voxelize", "data", *labels, "-o", "mine.h5")
    classes = lidartools.open("mine.h5").classes
    new = "sidewalk" if edited else "person"
    with h5py.File("mine.h5", "r+") as file:
        file["points/label"][0] = classes.index(new) + 1
        del file["checksums/points/label"]
    run("convert", "mine.h5", "--to", "semantickitti", "-o", "export")
    if edited:
        assert np.fromfile("export/sequences/00/labels/000000.label", "u4").tolist() == edited
    for found in (
        result("describe", "export"),
        piped("lidartools convert mine.h5 | lidartools describe"),
    ):
        assert found["total"]["class_points"][new] == 1
        assert found["total"]["descriptor"][new] == pytest.approx(1 / 3)


def test_a_file_that_this_process_has_open_opens(mine):
    for mode in ("r", "r+"):
        with h5py.File("mine.h5", mode):
            frames = lidartools.open("mine.h5")
            assert lidartools.info(frames)["points"] == mine and len(frames) == 20
    with h5py.File("mine.h5", "r+") as file:
        file["points/late"] = np.zeros(mine)
    assert "late" in lidartools.open("mine.h5")[0]


def test_thinning_without_labels_takes_the_majority_prediction():
    frames = lidartools.from_arrays(np.full((3, 3), 0.1), prediction=[1, 2, 2])
    assert lidartools.voxelize(frames, as_points=True)[0]["raw_prediction"].tolist() == [2]


def test_a_map_is_accumulated_under_other_labels_from_a_pipe_with_layers(drives):
    accumulating = "voxelize --accumulate --labels common --size 2"
    layered = f"lidartools project-bev {drives} --size 4 --scenes 00-urban"
    found = piped(f"{layered} | lidartools {accumulating} | lidartools describe")
    expected = piped(f"lidartools {accumulating} {drives} --scenes 00-urban | lidartools describe")
    assert found["total"] == expected["total"]


def test_an_added_column_may_have_the_name_of_a_layers(mine):
    with h5py.File("mine.h5", "r+") as file:
        file["points/row"] = np.arange(mine)
    run("project-range", "mine.h5", "--width", 32, "-o", "images.h5")
    assert (joined("images.h5", "source_row") == np.arange(mine)).all()


def test_columns_are_chosen_by_their_files_names_too():
    write_las("tile.las", [2, 5, 6])
    assert "label" not in lidartools.open("tile.las", drop="classification")[0]


def test_a_file_has_the_oldest_version_whose_readers_understand_it(drives):
    write_las("tile.las", [2, 5, 6])
    write_text("blank.txt", [1, np.nan, 2])
    for version, *arguments in (
        (1, "convert", drives),
        (1, "describe", drives, "--shard", "0/2"),
        (1, "describe", "tile.las"),
        (2, "describe", "tile.las", "--shard", "0/2"),
        (2, "convert", "tile.las"),
        (2, "convert", "blank.txt", "--columns", "x,y,z,label"),
    ):
        run(*arguments, "-o", "out.h5")
        with h5py.File("out.h5") as file:
            assert file.attrs["version"] == version, arguments
        Path("out.h5").unlink()
