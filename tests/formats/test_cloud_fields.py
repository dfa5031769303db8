"""Every field of a cloud file is a column, and means what its format says."""

from pathlib import Path

import numpy as np
import plyfile
import pye57
import pypcd4
import pytest
from support import error, result, run
from writers import XYZ, table, write_las, write_ply

import lidartools
from lidartools.core.content import BLOCK_POINTS
from lidartools.formats.clouds import las

STAMPS = [1_700_000_000_123_456_789, 1_700_000_000_123_456_790, 5]


def scene_of(path, **options):
    return lidartools.open(path, **options).source().frames[0].scene


def through_hdf5(path, **options):
    lidartools.open(path, **options).save("stored.h5")
    return lidartools.open("stored.h5")[0]


def test_fields_keep_their_names_and_types_and_ours_get_a_prefix():
    rows = table(nx=np.float32([1, 2, 3]), time=np.float64([4, 5, 6]), label=[1, 1, 2])
    write_ply("cloud.ply", rows, byte_order=">")
    frame = through_hdf5("cloud.ply")
    assert (frame["nx"].dtype, frame["source_time"].tolist()) == (np.float32, [4, 5, 6])
    assert scene_of("cloud.ply").extras["fields"] == {"raw_label": "label"}


def test_a_command_reads_only_the_fields_that_it_needs(monkeypatch):
    asked, read = set(), las._read
    monkeypatch.setattr(las, "_read", lambda *a: asked.update(a[-1]) or read(*a))
    write_las("tile.las", [2, 2, 6], prediction=[2, 2, 2], entropy=[0.1, 0.2, 0.3])
    result("evaluate", "tile.las")
    assert {"classification", "prediction"} <= asked
    assert asked.isdisjoint({"entropy", "gps_time"})


def test_vectors_of_npz_pcd_and_ply():
    normals = np.arange(9, dtype="f4").reshape(3, 3)
    np.savez("a.npz", xyz=XYZ, normal=normals, cov=np.ones((3, 2, 2), "i2"), pose=np.eye(4))
    assert "pose" in run("convert", "a.npz", "-o", "a.h5").stderr
    assert lidartools.open("a.h5")[0]["cov"].shape == (3, 2, 2)
    rows = "".join(f"1 2 3 {' '.join(map(str, row))}\n" for row in normals)
    Path("a.pcd").write_text(
        "FIELDS x y z normal\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 3\nPOINTS 3\nDATA ascii\n"
        + rows
    )
    listed = np.zeros(3, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("normal", "f4", 3)])
    listed["normal"] = normals
    element = plyfile.PlyElement.describe(listed, "vertex", val_types={"normal": "f4"})
    plyfile.PlyData([element]).write("a.ply")
    for name in ("a.npz", "a.pcd", "a.ply"):
        assert np.array_equal(through_hdf5(name)["normal"], normals), name


def test_text_with_words_blanks_and_long_numbers():
    Path("a.csv").write_text(
        "x,y,z,note,gap,stamp,label\n"
        f"1,2,3,oak,,{STAMPS[0]},4\n1,2,4,elm,0.5,{STAMPS[1]},\n1,2,5,,NA,{STAMPS[2]},4\n,,,,,,\n"
    )
    assert "note" in run("convert", "a.csv", "-o", "a.h5").stderr
    frame = lidartools.open("a.h5")[0]
    assert (frame["stamp"].tolist(), frame["label"].tolist()) == (STAMPS, [1, 0, 1])
    assert np.array_equal(frame["gap"], [np.nan, 0.5, np.nan], equal_nan=True)


def test_true_and_false_are_numbers_and_thousands_are_not():
    Path("a.csv").write_text("x;y;z;withheld;count\n1,5;2,5;3;True;1.200\n1,5;2;4;False;7\n")
    assert "count" in run("convert", "a.csv", "-o", "a.h5").stderr
    assert lidartools.open("a.h5")[0]["withheld"].tolist() == [1, 0]


def test_values_that_belie_their_type_can_be_left_out():
    Path("a.csv").write_text("x,y,z,extra\n" + f"1,2,3,{STAMPS[0]}\n" * 300 + "1,2,3,0.5\n")
    header = "FIELDS x y z extra\nSIZE 4 4 4 1\nTYPE F F F U\nPOINTS 1\nDATA ascii\n"
    Path("a.pcd").write_text(header + "1 2 3 300\n")
    for name in ("a.csv", "a.pcd"):
        assert "--drop" in error("convert", name, "-o", "a.h5")
        run("convert", name, "--drop", "extra", "-o", "a.h5")


def test_columns_are_refused_for_a_file_that_names_its_own():
    write_ply("a.ply", table())
    np.save("a.npy", table())
    for name in ("a.ply", "a.npy"):
        assert "--columns" in error("info", name, "--columns", "z,y,x", status=2)


def test_what_the_first_rows_did_not_show_is_never_rounded_unseen():
    start = "x,y,z,extra\n" + "1,2,3,7\n" * 300
    Path("word.csv").write_text(start + "1,2,3,broken\n")
    assert "'broken'" in run("convert", "word.csv", "-o", "a.h5").stderr
    assert np.isnan(lidartools.open("a.h5")[0]["extra"]).sum() == 1

    Path("long.csv").write_text(start + f"1,2,3,{STAMPS[0]}\n")
    assert "to the top" in error("convert", "long.csv", "-o", "a.h5")
    Path("long.csv").write_text(start.replace("extra\n", f"extra\n1,2,3,{STAMPS[0]}\n"))
    assert through_hdf5("long.csv")["extra"][0] == STAMPS[0]


@pytest.mark.parametrize("label_set", [None, "asprs", "semantickitti"])
def test_nan_labels_are_unlabelled(label_set):
    ids = np.float32([10, np.nan, 11])
    write_ply("a.ply", table(scalar_label=ids, prediction=[10, 10, 10]))
    options = ["--label-set", label_set] if label_set else []
    run("convert", "a.ply", *options, "-o", "a.h5")
    run("convert", "a.h5", "-o", "a.csv")
    for source in (["a.ply", *options], ["a.h5"], ["a.csv"]):
        assert result("evaluate", *source)["accuracy"] == 0.5
    assert result("info", "a.h5")["raw_labels"] == {"10": 1, "11": 1}


@pytest.mark.parametrize(
    ("stored", "read"), [([0, -1, 1], [1, 0, 2]), ([3, -1, 1], [3, 0, 1]), ([0, 2, 1], [0, 2, 1])]
)
def test_every_object_counts(stored, read):
    write_ply("a.ply", table(instance=stored))
    assert lidartools.open("a.ply")[0]["instance"].tolist() == read


def test_objects_are_numbered_alike_all_through_a_long_file():
    instance = np.zeros(BLOCK_POINTS + 2, "i4")
    instance[-1] = -1
    write_ply("a.ply", table(np.ones((len(instance), 3), "f4"), instance=instance))
    assert lidartools.open("a.ply")[0]["instance"][[0, -2, -1]].tolist() == [1, 1, 0]


@pytest.mark.parametrize("stem", ["Point", "Points", "Points_m_XYZ"])
def test_axes_as_paraview_and_veloview_name_them(stem):
    Path("a.csv").write_text(f'"azimuth","{stem}:0","{stem}:1","{stem}:2"\n9,1,2,3\n')
    assert lidartools.open("a.csv")[0]["xyz"].tolist() == [[1, 2, 3]]


def test_real_scans_with_padding_channels_and_missing_returns(data):
    assert result("info", data / "boxes/sustech/lidar/000950.pcd")["points"] == 68_242
    autoware = data / "recordings/autoware-vlp16.pcd"
    channel = pypcd4.PointCloud.from_path(autoware).pc_data["channel"]
    assert np.array_equal(lidartools.open(autoware)[0]["ring"], channel)
    assert scene_of(autoware).scan
    found = result("describe", data / "recordings/zero-returns.pcd")["total"]
    assert found["invalid_points"] == 5_032


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.npz", "a.csv", "a.pcd"])
@pytest.mark.parametrize("zeros", [1, 50])
def test_many_points_at_the_origin_are_missing_returns(name, zeros):
    xyz = np.random.default_rng(0).normal(size=(500, 3)).astype("f4")
    xyz[:zeros] = 0
    write_ply("a.ply", table(xyz))
    np.save("a.npy", xyz)
    np.savez("a.npz", xyz=np.asfortranarray(xyz))
    np.savetxt("a.csv", xyz, delimiter=",")
    pypcd4.PointCloud.from_xyz_points(xyz).save("a.pcd", pypcd4.Encoding.BINARY_COMPRESSED)
    assert result("describe", name)["total"]["invalid_points"] == (zeros if zeros > 1 else 0)


def test_an_image_of_points_is_an_organised_scan(data):
    path = data / "frameworks/squeezeseg.npy"
    image = np.load(path)
    frame = lidartools.open(path, columns="x,y,z,intensity,range,label")[0]
    assert np.array_equal(frame["xyz"], image[..., :3].reshape(-1, 3))
    assert np.array_equal(frame["ring"], np.repeat(np.arange(64), 512))
    assert result("describe", path)["total"]["invalid_points"] == (image[..., 4] == 0).sum()

    np.save("range-first.npy", image[..., [4, 0, 1, 2]])
    assert "--columns" in error("info", "range-first.npy")
    assert result("info", "range-first.npy", "--columns", "range,x,y,z")["points"] == 64 * 512


def test_e57_poses_are_read_by_name_and_flags_are_honoured():
    e57 = pye57.libe57
    with pye57.E57("a.e57", "w") as file:
        image = file.image_file
        scan, pose, prototype = (e57.StructureNode(image) for _ in range(3))
        for name, parts in (
            ("rotation", {"x": 0.0, "y": 0.0, "z": 0.6, "w": 0.8}),
            ("translation", {"z": 3.0, "y": 2.0, "x": 1.0}),
        ):
            node = e57.StructureNode(image)
            for key, value in parts.items():
                node.set(key, e57.FloatNode(image, value))
            pose.set(name, node)
        fields = {f"cartesian{axis}": np.array([1.0, 2]) for axis in "XYZ"}
        fields["intensity"] = np.array([0.5, 0.7])
        for name in fields:
            prototype.set(name, e57.FloatNode(image, 0.0))
        for name, values in (("isIntensityInvalid", [0.0, 1]), ("rowIndex", [300.0, 4])):
            prototype.set(name, e57.IntegerNode(image, 0, 0, int(max(values))))
            fields[name] = np.array(values)
        points = e57.CompressedVectorNode(image, prototype, e57.VectorNode(image, True))
        scan.set("pose", pose)
        scan.set("points", points)
        file.data3d.append(scan)
        buffers = e57.VectorSourceDestBuffer()
        for name, values in fields.items():
            buffers.append(e57.SourceDestBuffer(image, name, values, 2, True, True))
        writer = points.writer(buffers)
        writer.write(2)
        writer.close()
    frame = through_hdf5("a.e57")
    assert frame["pose"] @ [1, 0, 0, 1] == pytest.approx([1.28, 2.96, 3, 1])
    assert np.array_equal(frame["intensity"], [0.5, np.nan], equal_nan=True)
    assert (frame["rowIndex"].tolist(), frame["rowIndex"].dtype) == ([300, 4], np.int32)


def test_a_bug_of_ours_is_not_called_a_damaged_file(monkeypatch):
    write_las("tile.las", [2, 2, 2])
    monkeypatch.setattr(las, "_check_count", lambda path, header: header.misspelt)
    with pytest.raises(AttributeError):
        lidartools.info("tile.las")
