"""Loose point-cloud files."""

import struct
import sys
from pathlib import Path

import numpy as np
import pye57
import pypcd4
import pyproj
import pytest
from support import error, result, run, shell, write_ids
from writers import XYZ, table, write_las, write_ply, write_text

import lidartools
from lidartools.formats.clouds import text_rows

IDS = [-1, 0, 300]
ROWS = [[*map(repr, point), str(raw_id)] for point, raw_id in zip(XYZ.tolist(), IDS, strict=True)]


def assert_read(path, **options):
    frame = lidartools.open(path, **options)[0]
    assert frame["xyz"].tolist() == XYZ.tolist()
    assert (frame["raw_label"].tolist(), frame["label"].tolist()) == (IDS, [0, 1, 2])


def lines(separator, start="", end="\n"):
    return "".join(start + separator.join(row) + end for row in ROWS)


TEXTS = {
    "commas": "x,y,z,label\n" + lines(","),
    "spaced commas": "X, Y, Z, Class\n" + lines(", "),
    "tabs": "x\ty\tz\tlabel\n" + lines("\t"),
    "aligned": "  x   y   z   label\n" + lines("   ", "  ", " \n"),
    "cloudcompare": "//X Y Z Classification\n3\n" + lines(" ", end=".000000\n"),
    "excel": "\ufeffx;y;z;label\r\n" + lines(";", end="\r\n").replace(".", ",") + ";;;\r\n",
    "quoted": '"x","y","z","label"\n' + lines('","', '"', '"\n'),
    "title": "Survey of 2024, site 7\n\n# made by hand\nx,y,z,label\n\n" + lines(",", end="\n\n"),
    "comments": "# x y z label\n" + lines(" ", end=" # note\n# more\n"),
    "trailing": "x,y,z,label,\n" + lines(",", end=",\n"),
    "units": "Easting (m),Northing (m),Elevation [m],label\n" + lines(",")[:-1],
    "old mac": "x,y,z,label\r" + lines(",", end="\r"),
    "words": "name,x,y,z,label\n" + lines(",", '"a, b",'),
    "pandas": ",x,y,z,label\n" + lines(",", "0,"),
    "scans": "x y z label\n1\n" + lines(" ").replace("-1\n", "-1\n2\n"),
}


@pytest.mark.parametrize("stretch", [2**24, 70])
@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(form, stretch, monkeypatch):
    monkeypatch.setattr(text_rows, "_STRETCH_BYTES", stretch)
    Path("cloud.txt").write_bytes(TEXTS[form].encode())
    assert_read("cloud.txt")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"x,y,z\n1,2,3\n4,five,6\n", "line 3: y is 'five'"),
        (b"1 oops 3\n4 5 6\n", "line 1: y is 'oops'"),
        (b"x,y,z\n1,2,3\n4,,6\n", "line 3: y is empty"),
        (b"x,y,z\n#N/A,2,3\n4,5,6\n", "line 2: x is '#N/A'"),
        (b"1 2 3\n#DIV/0! 5 6\n", "line 2: x is '#DIV/0!'"),
        (b"1 2 3\n4 5 6\n7 8", "line 3: found 2 values"),
        (b"3\n1.00 2.00 3.00\n4.00 5.00 6.00\n", "holds 3 points, but holds 2"),
        (b"x,y,z,label\n1,2,3,1.5\n", "whole numbers"),
        (b"x,y,z,label\n1,2,3,car\n", "label is 'car'"),
        (b"x,y,z\n1,5,2,5,3,5\n", "6 values stand under 3 names"),
        (b"x,y,z,label,class\n1,2,3,4,5\n", "label or class. Say which with --label-field"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "UTF-8"),
        (b"", "no points"),
    ],
)
def test_bad_text_names_the_cause(content, words):
    Path("cloud.csv").write_bytes(content)
    with pytest.raises(lidartools.DataError, match=r"cloud\.csv") as refusal:
        lidartools.describe("cloud.csv")
    assert words in str(refusal.value)


def test_a_row_that_is_commented_out_is_no_row_whichever_columns_are_read():
    Path("cloud.csv").write_text("x,y,z,label,pred,url\n1,2,3,1,1,a://b#c\n#4,5,6,1,2,d\n")
    assert result("evaluate", "cloud.csv")["support"] == {"1": 1}


def test_bare_columns_are_not_guessed():
    write_text("cloud.xyz", [7] * 3, IDS)
    found = result("info", "cloud.xyz")
    assert (found["raw_labels"], "--columns" in found["sources"][0]["assumed"]) == ({}, True)
    assert_read("cloud.xyz", columns="x,y,z,_,label")
    assert "5 columns" in error("info", "cloud.xyz", "--columns", "x,y,z")


@pytest.mark.parametrize("faces", [None, "before", "after"])
@pytest.mark.parametrize("settings", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
def test_ply(settings, faces):
    write_ply("cloud.ply", table(scalar_Label=np.float32(IDS)), "testing", faces, **settings)
    assert_read("cloud.ply")


@pytest.mark.parametrize(
    "encoding", [pypcd4.Encoding.ASCII, pypcd4.Encoding.BINARY, pypcd4.Encoding.BINARY_COMPRESSED]
)
def test_pcd(encoding):
    types = [np.float64] * 3 + [np.int32, np.uint32]
    cloud = pypcd4.PointCloud.from_points(
        [*XYZ.T, np.array(IDS), np.full(3, 0x010203)], [*"xyz", "LABEL", "rgb"], types
    )
    cloud.save("cloud.pcd", encoding)
    frame = lidartools.open("cloud.pcd")[0]
    assert frame["xyz"] == pytest.approx(XYZ, abs=1e-6)
    assert (frame["raw_label"].tolist(), frame["rgb"][0].tolist()) == (IDS, [1, 2, 3])


def test_numpy_arrays():
    rows = np.column_stack([XYZ, IDS])
    np.save("rows.npy", rows)
    np.save("columns.npy", np.asfortranarray(rows))
    np.save("named.npy", table(label=IDS))
    np.savez_compressed(
        "archive.npz", points=XYZ, labels=np.array(IDS)[:, None], note=np.array("text")
    )
    assert_read("rows.npy", columns="x,y,z,label")
    assert_read("columns.npy", columns="x,y,z,label")
    assert_read("named.npy")
    assert_read("archive.npz")


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_pickles_are_never_loaded(save):
    with Path("cloud.npy").open("wb") as file:
        save(file, np.array([{"x": 1}]))
    assert "pickled" in error("info", "cloud.npy")


def test_raw_scans_with_stated_columns_and_labels_beside():
    np.float32([[1, 2, 3, -4, 5, 6]] * 2).tofile("scan.bin")
    write_ids(Path("scan.label"), [10, 40 | 3 << 16])
    assert "--columns" in error("info", "scan.bin")
    frame = lidartools.open("scan.bin", columns="x,y,z,_,intensity,_", label_set="semantickitti")[0]
    assert [frame[name].tolist() for name in ("intensity", "label", "instance")] == [
        [5, 5],
        [1, 9],
        [0, 3],
    ]


def test_e57_gives_a_frame_for_each_scan_with_its_pose():
    with pye57.E57("site.e57", "w") as file:
        for shift in (10.0, 20.0):
            scan = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), np.eye(3), strict=True))
            file.write_scan_raw(
                scan,
                rotation=np.array([0.5**0.5, 0, 0, 0.5**0.5]),
                translation=np.array([shift, 0, 0]),
            )
    frames = lidartools.open("site.e57")
    assert frames.keys == ["site/0", "site/1"]
    assert frames[1]["pose"] @ [*frames[1]["xyz"][0], 1] == pytest.approx([20, 1, 0, 1])
    assert result("info", "site.e57")["min"] == pytest.approx([9, 0, 0], abs=1e-9)


def test_las_classes_fields_and_bounds():
    write_las("tile.las", [0, 2, 200], model=[2, 2, 6])
    content = bytearray(Path("tile.las").read_bytes())
    content[179:227] = bytes(48)
    Path("tile.las").write_bytes(content)
    assert result("info", "tile.las")["max"] == pytest.approx(XYZ.max(axis=0), abs=1e-6)
    assert result("describe", "tile.las")["total"]["class_points"] == {"ground": 1, "200": 1}
    assert result("evaluate", "tile.las", "--prediction-field", "MODEL")["iou"] == {
        "ground": 1,
        "building": 0,
        "200": 0,
    }
    assert "Its fields" in error("info", "tile.las", "--label-field", "nothing")


def test_feet_are_scaled_and_degrees_refused():
    write_las("feet.laz", [2, 2], np.array([[1000.0, 0, 0], [1040, 0, 0]]), pyproj.CRS(2992))
    Path("feet.csv").write_text("x (ft),y (ft),z (ft),label\n1000,0,0,1\n1040,0,0,1\n")
    for name in ("feet.laz", "feet.csv"):
        assert result("describe", name, "--origin", "999,0,0")["total"]["range"]["points"] == [
            1,
            1,
            0,
            0,
            0,
        ]
    Path("degrees.csv").write_text("lon,lat,alt,label,prediction\n7.1,50.7,60,1,1\n")
    assert "degrees" in error("describe", "degrees.csv")
    assert result("evaluate", "degrees.csv")["accuracy"] == 1


def test_a_folder_of_files_is_a_scene_for_each_and_predictions_pair_by_name():
    for name, ids, predicted in (("tile10", [1, 1, 5], [1, 7, 5]), ("tile9", [2, 2, 2], [2, 2, 2])):
        write_ply(f"tiles/{name}.ply", table(label=ids))
        write_las(f"model/{name}.las", predicted)
    Path("tiles/README.txt").write_text("Two tiles.\n")
    found = result("evaluate", "tiles", "model")
    assert (found["scenes"], found["classes"], found["accuracy"]) == (
        ["tile9", "tile10"],
        ["1", "2", "5", "7"],
        5 / 6,
    )
    assert "an input" in error(
        "convert", "tiles", "--scenes", "tile9", "-o", "tiles/tile10.ply", status=2
    )


def inflate(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new))


@pytest.mark.parametrize(
    "name", ["a.las", "a.laz", "binary.ply", "text.ply", "mesh.ply", "a.pcd", "a.pts", "a.npy"]
)
def test_a_header_that_claims_too_much_is_refused_before_anything_is_allocated(name):
    many = 10**11
    if name.endswith((".las", ".laz")):
        write_las(name, [2] * 3)
        content = bytearray(Path(name).read_bytes())
        struct.pack_into("<Q", content, 247, many)
        Path(name).write_bytes(content)
    elif name.endswith(".ply"):
        write_ply(name, table(), faces="before" * (name == "mesh.ply"), text=name == "text.ply")
        inflate(name, b"vertex 3", b"vertex %d" % many)
    elif name == "a.pcd":
        pypcd4.PointCloud.from_xyz_points(np.zeros((300, 3), "f4")).save(name)
        inflate(name, b"POINTS 300", b"POINTS %d" % many)
    elif name == "a.pts":
        Path(name).write_text(f"{many}\n1 2 3\n")
    else:
        np.save(name, XYZ)
        inflate(name, b"(3, 3), }" + b" " * 11, b"(%d, 3), }" % many)
    message = shell(f"ulimit -d 1500000; lidartools info {name}", status=1).stderr
    assert f"{name} is cut short or damaged: its header claims" in message


@pytest.mark.parametrize("ending", ["las", "laz", "ply", "pcd", "e57", "npy", "npz"])
def test_a_file_that_is_not_what_it_says_is_named(ending):
    Path(f"cloud.{ending}").write_bytes(np.random.default_rng(0).bytes(3000))
    assert f"cloud.{ending}" in error("info", f"cloud.{ending}")


def test_a_missing_extra_gives_the_install_command():
    write_las("tile.las", [2] * 3)
    Path("laspy.py").write_text("raise ImportError('not installed')")
    assert (
        'pip install ".[formats]"'
        in shell(f"{sys.executable} -m lidartools info tile.las", status=1).stderr
    )


def test_float32_and_float64_sources_share_a_file_without_loss():
    write_ply("near.ply", table(np.eye(3, dtype="f4"), label=IDS))
    write_ply("far.ply", table(label=IDS, intensity=[1.0, 2, 3]))
    run("convert", "near.ply", "far.ply", "-o", "both.h5")
    near, far = lidartools.open("both.h5")
    assert (far["xyz"].tolist(), near["xyz"].tolist()) == (XYZ.tolist(), np.eye(3).tolist())
    assert ("intensity" in near, far["intensity"].tolist()) == (False, [1, 2, 3])
