"""Downloads with their known flaws, the folders of frameworks, and what else lies in folders."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import error, result, run, spread, write_frame
from writers import XYZ, made, table, write_ply, write_text

import lidartools
from lidartools.core.content import InMemory
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.formats import detect
from lidartools.formats.dataset import Dataset
from lidartools.formats.reader import Reader
from lidartools.formats.reading import Reading


def classes(source, *options):
    found = result("describe", source, *options)["scenes"]
    return {
        name: (scene["split"], {c: n for c, n in scene["class_points"].items() if n})
        for name, scene in found.items()
    }


def test_a_new_reader_is_one_class_and_one_entry(monkeypatch):
    class Counts(Reader):
        name, looks_for = "counts", "files that end in .counts"

        def recognises(self):
            return self.path.suffix == ".counts"

        def list_frames(self):
            dataset = Dataset.unknown(self.path)
            scene = dataset.make_scene("drive", dataset.provenance())

            def part(count):
                content = InMemory({"xyz": spread(int(count)).astype("f4")})
                frame = Frame(scene, count, frozenset({"xyz"}), lambda: content)
                return Source(Header(dataset.label_set), [frame])

            return Source.in_parts(map(part, self.path.read_text().split()))

    module = SimpleNamespace(Counts=Counts)
    monkeypatch.setitem(sys.modules, f"lidartools.formats.layouts.{Counts.name}", module)
    monkeypatch.setattr(detect, "READERS", {Counts.name: "Counts", **detect.READERS})
    Path("a.counts").write_text("2 3")
    assert result("info", "a.counts")["points"] == 5
    assert result("info", "a.counts", "--from", "counts")["frames"] == 2


@pytest.mark.parametrize("part", ["", "points", "points/Area_1_office_2.bin"])
def test_mmdetection3d_s_real_room(data, part):
    folder = data / "frameworks/mmdet3d-s3dis"
    (frame,) = lidartools.open(folder / part)
    for column, mask in (("raw_label", "semantic_mask"), ("instance", "instance_mask")):
        assert (
            frame[column].tolist()
            == np.fromfile(folder / mask / "Area_1_office_2.bin", "i8").tolist()
        )
    assert frame["rgb"][0].tolist() == [193, 189, 178]
    assert result("info", folder / part)["label_set"] == "s3dis"


@pytest.mark.parametrize("dtype", ["int64", "int32", "int8", "float32"])
def test_masks_of_any_type_with_objects_from_zero(dtype):
    np.column_stack([spread(4), [0.5] * 4]).astype("f4").tofile(made("own/points/a.bin"))
    np.array([3, 3, 7, -1], dtype).tofile(made("own/semantic_mask/a.bin"))
    np.array([0, 0, 1, -1], dtype).tofile(made("own/instance_mask/a.bin"))
    assert classes("own") == {"a": (None, {"3": 2, "7": 1})}
    assert lidartools.open("own")[0]["instance"].tolist() == [1, 1, 2, 0]
    np.int64([3] * 3).tofile("own/semantic_mask/a.bin")
    assert "3 values" in error("describe", "own")


def test_labelcloud_s_real_folder(data):
    assert classes(data / "boxes/labelcloud") == {"exemplary": (None, {"cart": 4413})}


def test_labelcloud_s_class_names_are_trimmed_and_required():
    write_ply(made("cloud/pointclouds/a.ply"), table())
    np.int8([0, 1, 1]).tofile(made("cloud/labels/segmentation/a.bin"))
    listed = Path("cloud/labels/_classes.json")
    listed.write_text('{"classes": [{"name": "unassigned ", "id": 0}, {"name": " tree", "id": 1}]}')
    assert classes("cloud") == {"a": (None, {"tree": 2})}
    listed.write_text('{"classes": [{"name": "", "id": 1}]}')
    assert "a class without a name" in error("describe", "cloud")


def write_pointcept(folder, **arrays):
    normal, color = np.eye(3, dtype="f4"), np.uint8([[1, 2, 3]] * 3)
    for name, values in {"coord": XYZ, "color": color, "normal": normal, **arrays}.items():
        np.save(made(f"{folder}/{name}.npy"), values)


@pytest.mark.parametrize("part", ["", "val/yard", "val/yard/coord.npy"])
def test_a_pointcept_folder_is_one_labelled_scene(part):
    write_pointcept("own/val/yard", segment=[[0], [2], [-1]], instance=[0, 1, 1])
    assert list(classes(Path("own", part)).values()) == [("valid", {"0": 1, "2": 1})]
    (frame,) = lidartools.open(Path("own", part))
    assert (frame["instance"].tolist(), frame["rgb"][0].tolist()) == ([1, 2, 2], [1, 2, 3])
    assert frame["normal"].tolist() == np.eye(3).tolist()
    assert result("check", Path("own", part))["faults"] == []
    assert "as labels and colours are" in error("info", "own/val/yard/color.npy")


def test_pointcept_s_s3dis_and_scannet_have_their_classes():
    write_pointcept("s3dis/Area_5/office_1", segment=[0, 8, 8])
    assert classes("s3dis") == {"Area_5/office_1": ("valid", {"ceiling": 1, "chair": 2})}
    write_pointcept("scannet/train/scene0000_00", segment20=[0, 19, -1], segment200=[150, 3, 3])
    assert classes("scannet") == {"train/scene0000_00": ("train", {"wall": 1, "otherfurniture": 1})}
    fine = classes("scannet", "--label-field", "segment200")
    assert fine["train/scene0000_00"][1] == {"3": 2, "150": 1}


def test_scannet_s_colours_are_the_mesh_s_and_its_stray_ids_are_ignored():
    def colored(value, **more):
        return table(**dict.fromkeys(("red", "green", "blue"), np.uint8([value] * 3)), **more)

    write_ply("d/scans/s/s_vh_clean_2.labels.ply", colored(9, label=[50, 149, 1]))
    Path("d/scannetv2_val.txt").write_text("s\n")
    assert "rgb" not in lidartools.open("d")[0]
    write_ply("d/scans/s/s_vh_clean_2.ply", colored(77))
    assert lidartools.open("d")[0]["rgb"].tolist() == [[77] * 3] * 3
    assert classes("d") == classes("d/scans") == {"s": ("valid", {"wall": 1})}


@pytest.mark.parametrize("lists", ["data_3d_semantics", "data_3d_semantics/train"])
def test_kitti360_s_windows_are_split_by_its_lists(lists):
    drive = "data_3d_semantics/train/2013_05_28_drive_0000_sync"
    for split, window, raw_id in (("train", "02_03", 26), ("val", "04_05", 7)):
        write_ply(f"k/{drive}/static/{window}.ply", table(semantic=[raw_id] * 3))
        Path(f"k/{lists}/2013_05_28_drive_{split}.txt").write_text(f"{drive}/static/{window}.ply\n")
    run("convert", "k", "-o", "k.h5")
    for source in ("k", f"k/{drive}", "k.h5"):
        assert list(classes(source, "--split", "valid").values()) == [("valid", {"road": 3})]
        assert list(classes(source, "--split", "train").values()) == [("train", {"car": 3})]


ROOM = "s3dis/Area_5/hallway_6/Annotations"


@pytest.mark.parametrize("row", [b"185\x00187 182", b"185\x1a187 182", b"185.0\x1000 187 182"])
def test_s3dis_s_control_bytes(row):
    made(f"{ROOM}/ceiling_1.txt").write_bytes(b"1 2 3 4 5 6\n7 8 9.5 " + row + b"\n1 1 1 0 0 0\n")
    (frame,) = lidartools.open("s3dis")
    assert (frame["xyz"][1].tolist(), frame["rgb"][1].tolist()) == ([7, 8, 9.5], [185, 187, 182])
    Path(f"{ROOM}/ceiling_1.txt").write_bytes(b"1 2 3 4 5 6\n7 8 9\x105 1 2 3\n")
    assert "ceiling_1.txt, line 2" in error("describe", "s3dis")


def test_s3dis_s_second_copy_of_a_wall_counts_once():
    for name in ("wall_3", "wall_3 (1)"):
        write_text(f"{ROOM}/{name}.txt", *[[9, 9, 9]] * 3)
    assert classes("s3dis") == {"Area_5/hallway_6": ("valid", {"wall": 3})}
    write_text(f"{ROOM}/wall_3 (1).txt", *[[9, 9, 9]] * 3, xyz=XYZ + 1)
    assert "number of its own" in error("describe", "s3dis")
    Path(f"{ROOM}/wall_3 (1).txt").rename(f"{ROOM}/wall_4.txt")
    assert classes("s3dis")["Area_5/hallway_6"][1] == {"wall": 6}


def test_semantic3d_s_reduced_test_set():
    name = "sg27_station10_rgb_intensity-reduced"
    write_text(f"d/{name}.txt", [-2000, 0, 5], *[[1, 2, 3]] * 3)
    assert result("describe", "d")["sources"][0]["dataset"] == "semantic3d"
    assert lidartools.open("d", split="test")[0]["intensity"].tolist() == [-2000, 0, 5]


def pose(x):
    return "" if x is None else f"1 0 0 {x} 0 1 0 0 0 0 1 0"


@pytest.mark.parametrize(
    ("lines", "times", "expected"),
    [
        ([0, None, 2], 0, [0, None, 2]),
        ([None, 1, 2], 0, [None, 1, 2]),
        ([0, None, 1, 2, None], 0, [0, 1, 2]),
        ([0, None, 1, None, 2, None, 3], 0, [0, 1, 2]),
        ([0, None, 2, 3], 4, [0, None, 2]),
        ([0, None, 2, 3, 4], 0, None),
    ],
)
def test_a_blank_line_moves_no_pose(lines, times, expected):
    for frame in range(3):
        folder = write_frame("data", [10], frame=frame)
    (folder / "calib.txt").write_text(f"Tr: {pose(0)}\n")
    (folder / "times.txt").write_text("0.1\n" * times)
    (folder / "poses.txt").write_text("\n".join(map(pose, lines)))
    if expected is None:
        assert "that of frame 1" in error("convert", "data", "-o", "out.h5")
        (folder / "poses.txt").write_text("\n".join(pose(x) or "nan " * 12 for x in lines))
        expected = lines[:3]
    poses = [frame.get("pose") for frame in lidartools.open("data")]
    assert [None if each is None else each[0, 3] for each in poses] == expected


def test_files_that_give_no_frame_are_faults_and_notes_are_not():
    write_text("data/a.csv")
    Path("data/README.txt").write_text("Recorded in May.\n2 3 4 are the good runs\n")
    Path("data/about.txt").write_text("Recorded in May.\n")
    Path("data/poses.txt").write_text(pose(0))
    assert (result("check", "data")["faults"], result("info", "data")["scenes"]) == ([], ["a"])
    Path("data/empty.csv").touch()
    np.save("data/flat.npy", np.zeros(5))
    assert [f.split(":")[0] for f in result("check", "data", status=1)["faults"]] == [
        "empty.csv",
        "flat.npy",
    ]
    Path("data/broken.npy").write_bytes(b"\x93NUMPY")
    assert "broken.npy" in error("info", "data")
    assert len(result("check", "data", status=1)["faults"]) == 3


def test_no_output_replaces_what_a_reader_reads():
    folder = write_frame("data", [10], predictions=[10])
    for name, line in {"poses": pose(0), "calib": f"Tr: {pose(0)}", "times": "0"}.items():
        (folder / f"{name}.txt").write_text(line)
    Path("data/own.yaml").write_text("classes: {car: [10]}")
    Path("data/sequences/train.lst").write_text("00/velodyne/000000.bin")
    Path("data/lidartools.yaml").write_text(
        "layout: sequences\nlabel_set: own.yaml\nsplit_lists: {train: train.lst}"
    )
    write_text("loose/a.txt")
    Path("loose/a.labels").write_text("1\n2\n2\n")
    write_pointcept("loose/b", segment=[1, 2, 2])
    for source in ("data", "loose"):
        for file in (path for path in Path(source).rglob("*") if path.is_file()):
            assert "an input" in error("select", source, "--count", 1, "-o", file, status=2), file


def test_one_file_is_listed_without_listing_its_folder(monkeypatch):
    write_text("loose/a.txt")
    Path("loose/a.labels").write_text("1\n2\n2\n")
    folder = write_frame("data", [10])
    detect.open_foreign(Path("data"), Reading())
    monkeypatch.setattr("os.listdir", lambda path: pytest.fail(f"listed {path}"))
    for path in (Path("loose/a.txt"), folder / "velodyne/000000.bin"):
        assert "raw_label" in detect.open_foreign(path, Reading()).frames[0].columns
