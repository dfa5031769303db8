"""Datasets in the SemanticKITTI layout, sound and unsound."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from support import error, piped, result, run, shell, write_frame, write_ids

import lidartools

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 199468\n"


def test_a_label_holds_its_class_and_its_instance():
    write_frame("data", [10, 131082])
    run("convert", "data", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        columns = [
            file[f"points/{name}"][()].tolist() for name in ("label", "raw_label", "instance")
        ]
        assert columns == [[1, 1], [10, 10], [0, 2]]
        assert (file.attrs["format"], file.attrs["version"], file.attrs["kind"]) == (
            "lidartools",
            1,
            "frames",
        )
        assert "lidartools convert data" in file.attrs["commands"]


def test_labels_of_one_byte_are_named_as_such():
    folder = write_frame("data", [10] * 8)
    (folder / "labels/000000.label").write_bytes(bytes([10] * 8))
    message = error("describe", "data")
    assert all(part in message for part in ("000000.label", "2 labels", "8 points", "One byte"))


def test_files_pair_by_name_and_an_orphan_is_named():
    for frame in range(3):
        folder = write_frame("data", [10], frame=frame)
    write_frame("data", [10], scene="01")
    (folder / "labels/000001.label").unlink()
    assert "000001.bin" in error("describe", "data")
    assert result("describe", "data", "--scenes", "01")["total"]["frames"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(30), "cut short"),
        (LFS.encode(), "Git LFS"),
        (LFS.encode()[:128], "Git LFS"),
        (b"", "0 points"),
    ],
    ids=["short", "pointer", "pointer-of-whole-points", "empty"],
)
def test_a_bad_scan_leaves_no_output_and_harms_no_older_one(content, cause):
    write_frame("data", [10, 40])
    folder = write_frame("data", [10, 40], frame=1)
    (folder / "velodyne/000001.bin").write_bytes(content)
    Path("out.h5").write_text("older")
    message = error("convert", "data", "-o", "out.h5")
    assert "000001.bin" in message
    assert cause in message
    assert Path("out.h5").read_text() == "older"
    assert sorted(path.name for path in Path().iterdir()) == ["data", "out.h5"]


def test_clutter_is_passed_over():
    folder = write_frame("data", [10, 40])
    for name in (".DS_Store", "._000000.bin", "._000000.label", "Icon\r", "000000.png"):
        for place in (folder / "velodyne", folder / "labels", folder.parent):
            (place / name).write_bytes(b"junk")
    assert result("info", "data")["points"] == 2


@pytest.mark.parametrize("name", ["describe", "convert"])
def test_an_unknown_id_is_listed_with_its_count(name):
    write_frame("data", [10, 40, 123, 123])
    assert "123 (2 points)" in error(name, "data", "-o", "out.h5")


@pytest.mark.parametrize(
    "part",
    [
        "",
        "dataset",
        "dataset/sequences",
        "dataset/sequences/08",
        "dataset/sequences/08/velodyne",
        "dataset/sequences/08/velodyne/000000.bin",
    ],
)
def test_any_level_of_a_download_is_a_source(part):
    write_frame("download/dataset", [10, 40], scene="08")
    found = result("info", Path("download", part), "--split", "valid")
    assert (found["scenes"], found["raw_labels"]) == (["08"], {"10": 1, "40": 1})


def test_test_sequences_have_no_descriptor_and_stay_unlabelled_in_a_file():
    for scene in ("00", "01", "02"):
        write_frame("data", [10, 40, 70][: int(scene) + 1], scene=scene)
    write_frame("data", xyz=[1, 2, 3], scene="11")
    run("convert", "data", "-o", "all.h5")
    scene = result("describe", "all.h5")["scenes"]["11"]
    assert (scene["descriptor"], scene["split"], scene["instances_per_frame"]) == (
        None,
        "test",
        None,
    )
    assert result("distance", "all.h5")["left_out"] == ["11"]
    assert "label" not in lidartools.open("all.h5")[3]


@pytest.mark.parametrize(
    ("labels", "counts"),
    [
        ("semantickitti", {"car": 2, "road": 1, "other-vehicle": 1}),
        ("semantickitti-25", {"car": 1, "road": 1, "moving-car": 1, "moving-other-vehicle": 1}),
        ("semantickitti-mos", {"static": 3, "moving": 2}),
        ("common", {"vehicle": 3, "ground": 1}),
    ],
)
def test_label_sets_apply_to_a_folder_and_to_a_file_made_under_another(labels, counts):
    write_frame("data", [10, 252, 60, 257, 99, 0])
    run("convert", "data", "--labels", "common", "-o", "common.h5")
    for source in ("data", "common.h5"):
        found = result("describe", source, "--labels", labels)["total"]["class_points"]
        assert {name: count for name, count in found.items() if count} == counts


def test_two_scans_of_one_wall_coincide_in_the_world():
    wall = np.array([[5.0, y, 0.5] for y in (-1, 0, 1)])
    write_frame("data", [50] * 3, wall)
    folder = write_frame("data", [50] * 3, wall - [1, 0, 0], frame=2)
    (folder / "calib.txt").write_text(
        "P0: 1 0 0 0 0 1 0 0 0 0 1 0\nTr: 0 -1 0 0.1 0 0 -1 0.2 1 0 0 -0.3\n"
    )
    (folder / "poses.txt").write_text("".join(f"1 0 0 0 0 1 0 0 0 0 1 {z}\n" for z in (0, 0.5, 1)))
    (folder / "times.txt").write_text("0\n0.1\n0.25\n")
    shell("lidartools convert data | lidartools convert -o out.h5")
    second = lidartools.open("out.h5")[1]
    assert second["time"] == 0.25
    assert second["xyz"] @ second["pose"][:3, :3].T + second["pose"][:3, 3] == pytest.approx(wall)
    (folder / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n")
    assert "too few for frame 000002" in error("convert", "data", "-o", "out.h5")


@pytest.mark.parametrize(
    ("ids", "intensity", "root", "dataset"),
    [
        ([10, 15], 0.5, "sequences", "semantickitti"),
        ([4, 7, 22], 80, "sequences", "semanticposs"),
        ([4, 7, 22], 0.5, "sequences", "semanticposs"),
        ([1, 8, 24], 0.5, "sequences", "synlidar"),
        ([1, 8, 24], 0.5, "flat", "synlidar"),
        ([4, 7, 22], 0.5, "flat", None),
        ([1, 2, 9, 19], 0.5, "sequences", None),
    ],
)
def test_datasets_of_one_layout_are_told_apart_or_refused(ids, intensity, root, dataset):
    write_frame("data", ids, intensity=intensity).parent.rename(f"data/{root}")
    if dataset is None:
        assert "--from semanticposs or --from synlidar" in error("describe", f"data/{root}")
        assert result("info", f"data/{root}", "--from", "synlidar")["label_set"] == "synlidar"
    else:
        (source,) = result("describe", f"data/{root}")["sources"]
        assert (source["dataset"], bool(source["assumed"])) == (dataset, True)


def test_semanticposs_keeps_its_tags_which_give_its_pixels():
    folder = write_frame("poss", [10, 15, 18], [[9, 0, 1], [9, 0, -1], [9, 1, -1]])
    tags = np.zeros((40, 1800), np.uint8)
    tags[[2, 30, 30], [5, 6, 7]] = 1
    (folder / "tag").mkdir()
    tags.tofile(folder / "tag/000000.tag")
    run("project-range", "poss", "--rows", "ring", "-o", "out.h5")
    frame = lidartools.open("out.h5")[0]
    assert [frame[name].tolist() for name in ("label", "row", "column")] == [
        [6, 9, 0],
        [2, 30, 30],
        [5, 6, 7],
    ]
    run("convert", "out.h5", "--to", "semantickitti", "-o", "back")
    assert Path("back/sequences/00/tag/000000.tag").read_bytes() == tags.tobytes()


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ("--split valid --frames 1:", ["08/000005", "08/000009"]),
        ("--scenes 0* --frames ::2", ["00/000000", "00/000009", "08/000000", "08/000009"]),
        ("--frames -1 --split train,val", ["00/000009", "08/000009"]),
        ("--frames-from list.txt", ["00/000005", "08/000000"]),
        ("--shard 1/4", ["00/000005", "00/000009"]),
    ],
)
def test_selection_from_a_folder_and_from_a_pipe(options, keys):
    for scene in ("00", "08"):
        for frame in (0, 5, 9):
            write_frame("data", [10], scene=scene, frame=frame)
    Path("list.txt").write_bytes(b"\xef\xbb\xbf# chosen\r\n08/000000\r\n\r\n00/000005 \r\n")
    for start in ("lidartools convert data", "lidartools convert data | lidartools convert"):
        shell(f"set -f; {start} {options} -o out.h5")
        assert lidartools.open("out.h5").keys == keys


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--scenes 00,8", 1, "no scene 8"),
        ("--split test", 1, "split test"),
        ("--frames 5:", 1, "no frames"),
        ("--frames-from list.txt", 1, "00/7"),
        ("--frames 0:9:0", 2, "START:STOP"),
        ("--shard 4/4", 2, "I/N"),
        ("--labels nonsense", 2, "common"),
    ],
)
def test_selecting_nothing_is_an_error(options, status, words):
    write_frame("data", [10])
    Path("list.txt").write_text("00/7\n")
    run("convert", "data", "-o", "data.h5")
    assert words in error("describe", "data", *options.split(), status=status)
    assert (
        words in shell(f"lidartools convert data | lidartools info {options}", status=status).stderr
    )


def test_several_sources_are_named_and_must_share_classes():
    write_frame("kitti", [10, 40])
    write_frame("poss", [7, 22, 4])
    write_frame("x=y/kitti", [70])
    assert "--labels common" in error("describe", "kitti", "poss")
    found = result("describe", "kitti", "campus=poss", "--labels", "common")
    assert (list(found["scenes"]), found["total"]["class_points"]["vehicle"]) == (
        ["kitti/00", "campus/00"],
        2,
    )
    assert "given twice" in error("describe", "kitti", "x=y/kitti")
    write_frame("other/kitti", [7, 22, 4], scene="05")
    assert "name each source" in error("distance", "kitti", "other/kitti", "--labels", "common")
    assert "different ids" in error("describe", "a=kitti", "a=other/kitti", "--labels", "common")
    assert piped("lidartools info a=kitti b=<(lidartools convert x=y/kitti)")["scenes"] == [
        "a/00",
        "b/00",
    ]


def test_sources_with_different_layers_are_described_together():
    write_frame("kitti", [10, 40, 40])
    shell("lidartools voxelize kitti --size 8 | lidartools project-range -o coarse.h5")
    run("voxelize", "kitti", "-o", "fine.h5")
    assert result("describe", "coarse.h5", "fine.h5")["total"]["voxels"] == 6
    assert "range_image, voxels" in run("convert", "coarse.h5", "kitti", "-o", "both.h5").stderr
    assert "row" not in result("info", "both.h5")["columns"]


def test_check_lists_every_fault_at_once():
    for frame in range(5):
        folder = write_frame("data", [10, 40], frame=frame)
    assert result("check", "data")["faults"] == []
    (folder / "labels/000000.label").unlink()
    (folder / "velodyne/000001.bin").write_bytes(bytes(20))
    write_ids(folder / "labels/000002.label", [10])
    write_ids(folder / "labels/000003.label", [10, 123])
    found = result("check", "data", status=1)
    assert [sum(f"00000{frame}" in fault for fault in found["faults"]) for frame in range(5)] == [
        1,
        1,
        1,
        1,
        0,
    ]
    assert found["points"] == 2
