"""`annotate --boxes`: each format's conventions, the ground, overlaps, tracks and names."""

import json
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import error, run, shell, write_frame

import lidartools
from lidartools.core import content

CENTRE, SIZE, ANGLES = np.array([9.0, 3.0, 1.0]), np.array([4.0, 2.0, 1.2]), (0.3, -0.4, 0.7)
CORNERS = [(x, y, z) for z in (-1, 1) for x, y in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
HEADINGS = "class,x,y,z,length,width,height,yaw"
CAR, PERSON = 1, 6
#: x ahead, y left and z up, to x right, y down and z ahead; and then a shift.
TO_CAMERA = np.array([[0, -1, 0, 0.1], [0, 0, -1, -0.2], [1, 0, 0, -0.3]])


def about(axis, angle):
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    turn = np.eye(3)
    turn[first, first] = turn[second, second] = np.cos(angle)
    turn[second, first], turn[first, second] = np.sin(angle), -np.sin(angle)
    return turn


ROLL, PITCH, YAW = map(about, "xyz", ANGLES)


def probes(turn, centre=CENTRE):
    """Eight points just inside a box's corners, and then eight just outside."""
    local = np.vstack([np.multiply(CORNERS, 0.48 * SIZE), np.multiply(CORNERS, 0.52 * SIZE)])
    return centre + local @ turn.T


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text))
    return path


def words(values):
    return " ".join(map(str, np.ravel(values)))


def annotated(source, boxes, **options):
    return list(lidartools.annotate(source, boxes=boxes, **options))


def assert_finds_the_box(turn, boxes):
    write_frame("drive", xyz=probes(turn))
    (frame,) = annotated("drive", boxes)
    assert frame["label"].tolist() == [CAR] * 8 + [0] * 8


def xyz_of(values):
    return dict(zip("xyz", map(float, values), strict=True))


def of_sustech(name="Car", track="7", centre=CENTRE, angles=ANGLES):
    psr = {"position": xyz_of(centre), "scale": xyz_of(SIZE), "rotation": xyz_of(angles)}
    return {"psr": psr, "obj_type": name, "obj_id": track}


def of_labelcloud(angles):
    sides = dict(zip(("length", "width", "height"), SIZE, strict=True))
    box = {"centroid": xyz_of(CENTRE), "dimensions": sides, "rotations": xyz_of(angles)}
    return {"objects": [{"name": "car", **box}]}


def kitti_line(name="Car", rectifying=None):
    bottom = TO_CAMERA @ [*CENTRE, 1]
    bottom = (bottom if rectifying is None else rectifying @ bottom) + np.array([0, SIZE[2] / 2, 0])
    return f"{name} 0 0 0 1 2 3 4 {words(SIZE[::-1])} {words(bottom)} {-ANGLES[2] - np.pi / 2}\n"


@pytest.mark.parametrize("wrapped", [False, True])
def test_sustech_turns_about_z_first(wrapped):
    write("label/000000.json", {"objs": [of_sustech()]} if wrapped else [of_sustech()])
    assert_finds_the_box(ROLL @ PITCH @ YAW, "label")


@pytest.mark.parametrize("angles", [ANGLES, np.degrees(ANGLES) % 360], ids=["rel", "abs"])
def test_labelcloud_turns_about_x_first(angles):
    assert_finds_the_box(YAW @ PITCH @ ROLL, write("000000.json", of_labelcloud(angles)))


def test_labelcloud_s_vertices():
    turn = YAW @ PITCH @ ROLL
    vertices = CENTRE + np.multiply(CORNERS, SIZE / 2) @ turn.T
    write("000000.json", {"objects": [{"name": "car", "vertices": vertices.tolist()}]})
    assert_finds_the_box(turn, "000000.json")
    shuffled = vertices[[0, 1, 3, 2, 4, 5, 6, 7]].tolist()
    write("000000.json", {"objects": [{"name": "car", "vertices": shuffled}]})
    assert "not the corners" in error("annotate", "drive", "--boxes", "000000.json", "-o", "a.h5")


def test_angles_that_may_be_degrees_or_radians_are_refused_until_stated():
    write_frame("drive", xyz=probes(YAW))
    write("labels/000000.json", of_labelcloud([0, 0, ANGLES[2]]))
    said = error("annotate", "drive", "--boxes", "labels", "-o", "a.h5")
    assert '{"format": "centroid_rel"} for radians' in said
    write("labels/_classes.json", {"format": "centroid_rel"})
    assert_finds_the_box(YAW, "labels")


def test_kitti_places_the_bottom_in_the_rectified_camera():
    rectifying = about("y", 0.2)
    skipped = "DontCare -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10\n"
    write("k/label_2/000000.txt", skipped + kitti_line(rectifying=rectifying))
    write_frame("drive", xyz=probes(YAW))
    assert "k/calib/000000.txt" in error("annotate", "drive", "--boxes", "k", "-o", "a.h5")
    write("k/calib/000000.txt", f"R0_rect: {words(rectifying)}\nTr_velo_to_cam: {words(TO_CAMERA)}")
    assert_finds_the_box(about("z", ANGLES[2] + 0.2), "k")


def test_labelcloud_s_untransformed_kitti():
    write("labels/000000.txt", f"car 0 0 0 0 0 0 0 {words(SIZE[::-1])} {words(CENTRE)} {ANGLES[2]}")
    write("labels/_classes.json", {"format": "kitti_untransformed"})
    assert_finds_the_box(YAW, "labels")


def test_kitti_s_tracks():
    write("t/label_02/0000.txt", f"0 0 {kitti_line()}2 4 {kitti_line('Pedestrian')}")
    write("t/calib/0000.txt", f"R_rect {words(np.eye(3))}\nTr_velo_cam {words(TO_CAMERA)}")
    for frame in range(3):
        write_frame("drive", xyz=probes(YAW), frame=frame)
    found = [(f["label"][:8].min(), f["instance"].max()) for f in annotated("drive", "t")]
    assert found == [(CAR, 1), (0, 0), (PERSON, 5)]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADINGS},pitch,roll\ncar,9,3,1,4,2,1.2,0.7,-0.4,0.3",
        "My boxes\n\nFrame;Class;X;Y;Z;Length;Width;Height;Yaw degrees;pitch;roll\r\n"
        "0;CAR;9;3;1;4;2;1,2;40,107;-0,4;0,3\r\n;;;\r\n",
    ],
)
def test_csv(text):
    assert_finds_the_box(YAW @ PITCH @ ROLL, write("boxes.csv", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADINGS}\ncar,9,3,1,4,2,1,90", "line 2: a yaw of 90"),
        (f"{HEADINGS}\ncar,9,3,1,4,0,1,0", "line 2 measures 4 x 0 x 1"),
        (f"{HEADINGS}\ncar,9,nan,1,4,2,1,0", "not finite"),
        (f"{HEADINGS}\ncar,9,3", "its z, '', is not"),
        (f"{HEADINGS},frame_id\ncar,9,3,1,4,2,1,0,5", "Call it frame"),
        (f"{HEADINGS},frame\ncar,9,3,1,4,2,1,0,5", "none of the boxes"),
        ("class,x,y,z,length,width,height,heading", "no column yaw"),
        (HEADINGS, "holds no boxes"),
    ],
)
def test_bad_tables(text, message):
    write_frame("drive", xyz=probes(YAW))
    assert message in error("annotate", "drive", "--boxes", write("b.csv", text), "-o", "a.h5")
    assert not Path("a.h5").exists()


def test_nuscenes_goes_from_the_world_to_the_sensor():
    def turned(angle):
        return [np.cos(angle / 2), 0, 0, np.sin(angle / 2)]

    scan = {"is_key_frame": True, "calibrated_sensor_token": "m"}
    box = {"translation": [100, 50, 1], "size": [2, 4, 1.2], "rotation": turned(0.7)}
    mount = {"translation": [1, 0, 2], "rotation": turned(-1.5)}
    tables = {
        "sensor": [{"token": "L", "channel": "LIDAR_TOP"}],
        "calibrated_sensor": [{"token": "m", "sensor_token": "L", **mount}],
        "scene": [{"token": "s", "name": "scene-0103"}],
        "category": [{"token": "c", "name": "human.pedestrian.child"}],
        "instance": [{"token": "i", "category_token": "c"}],
    }
    for n, token in enumerate("ab"):
        file, ego = f"samples/LIDAR_TOP/{token}.pcd.bin", np.array([90 + n, 45, 0])
        rows = {
            "sample": {"scene_token": "s"},
            "ego_pose": {"translation": ego.tolist(), "rotation": turned(0.2 * n)},
            "sample_data": scan | {"timestamp": n, "filename": file, "ego_pose_token": token},
            "sample_annotation": box | {"instance_token": "i"},
        }
        for name, row in rows.items():
            tables.setdefault(name, []).append({"token": token, "sample_token": token, **row})
        in_vehicle = (probes(YAW, [100, 50, 1]) - ego) @ about("z", 0.2 * n)
        xyz = (in_vehicle - [1, 0, 2]) @ about("z", -1.5)
        np.float32(np.column_stack([xyz, np.ones((16, 2))])).tofile(write(f"nusc/{file}", ""))
    for name, table in tables.items():
        write(f"nusc/v1.0-mini/{name}.json", table)
    run("convert", "nusc", "-o", "stored.h5")
    for source in ("nusc", "stored.h5"):
        frames = annotated(source, "nusc")
        assert [frame["label"].tolist() for frame in frames] == [[7] * 8 + [0] * 8] * 2
        assert [frame["instance"].max() for frame in frames] == [1, 1]


def sloping_street():
    """Ground that rises by 5%, and then a crate of 2 x 1 x 1 m on it at (10, 0)."""
    random = np.random.default_rng(0)
    ground = random.uniform([6, -3, -0.01], [14, 3, 0.01], (5000, 3))
    crate = random.uniform([9, -0.5, 0.08], [11, 0.5, 1], (1000, 3))
    xyz = np.vstack([ground, crate])
    xyz[:, 2] += 0.05 * (xyz[:, 0] - 10) - 1.7
    return xyz


def test_the_ground_in_a_box_stays_unlabelled_however_deep_the_box_goes():
    write_frame("drive", xyz=sloping_street())
    for depth in (0.0, 0.35):
        write("b.csv", f"{HEADINGS}\ncar,10,0,{-1.1 - depth / 2},2.2,1.2,{1.2 + depth},0")
        assert annotated("drive", "b.csv")[0]["label"].tolist() == [0] * 5000 + [CAR] * 1000


def test_a_map_in_feet_far_away_whose_ground_comes_in_a_later_block():
    pyproj = pytest.importorskip("pyproj")
    las, foot = laspy.create(point_format=6), 1200 / 3937
    las.header.add_crs(pyproj.CRS("EPSG:2263+6360"))
    las.header.scales, las.header.offsets = [0.001] * 3, [1e6, 2e5, 0]
    filler = np.tile([30.0, 30.0, 0.0], (content.BLOCK_POINTS - 1000, 1))
    street = sloping_street()
    las.xyz = np.vstack([street[5000:], filler, street[:5000]]) / foot + [1e6, 2e5, 0]
    las.write("map.las")
    box = np.array([10, 0, -1.25, 2.2, 1.2, 1.5]) / foot + [1e6, 2e5, 0, 0, 0, 0]
    write("b.csv", f"{HEADINGS}\nbuilding,{','.join(map(str, box))},0")
    run("annotate", "map.las", "--boxes", "b.csv", "-o", "out.las")
    assert np.flatnonzero(laspy.read("out.las").classification == 6).tolist() == list(range(1000))


def test_overlaps_go_to_a_far_smaller_box_or_else_to_the_one_that_the_point_is_deeper_in():
    write_frame("drive", xyz=[[10, 0.9, 0], [10, 1.1, 0], [10.25, 0, 0], [9, 0, 0]])
    rows = ["car,10,0,0,4,2.4,2,0,1", "car,10,2,0,4.2,2.4,2,0,2", "person,10,0,0,0.6,0.6,2,0,3"]
    for order in (rows, rows[::-1]):
        (frame,) = annotated("drive", write("b.csv", "\n".join([f"{HEADINGS},instance", *order])))
        assert frame["instance"].tolist() == [1, 2, 3, 1]
        assert frame["label"].tolist() == [CAR, CAR, PERSON, CAR]


def test_tracks_keep_their_ids_in_pipes_and_shards_and_gaps_are_said():
    places = [[9, 0, 0], [9, 10, 0], [9, 20, 0]]
    a, b, loose = (
        of_sustech(track=t, centre=c) for t, c in zip(("a", "b", ""), places, strict=True)
    )
    for frame, boxes in {0: [a, b], 1: [loose, b, a], 5: [a]}.items():
        write(f"label/{frame:06d}.json", boxes)
    for frame in range(3):
        write_frame("drive", xyz=places, frame=frame)
    said = run("annotate", "drive", "--boxes", "label", "-o", "a.h5").stderr
    assert "nothing for 1 of 3 frames: 00/000002" in said
    assert "1 frame that the source lacks: 000005.json" in said
    expected = [[1, 2, 0], [1, 2, 3], [0, 0, 0]]
    assert [frame["instance"].tolist() for frame in lidartools.open("a.h5")] == expected
    assert annotated("drive", "label", frames="1:2")[0]["instance"].tolist() == expected[1]
    run("annotate", "drive", "--boxes", "label", "--shard", "1/3", "-o", "b.h5")
    assert lidartools.open("b.h5")[0]["instance"].tolist() == expected[1]
    shell("lidartools convert drive | lidartools annotate --boxes label -o c.h5")
    assert [frame["instance"].tolist() for frame in lidartools.open("c.h5")] == expected


def test_boxes_without_a_frame_stand_in_the_world():
    for frame in range(2):
        folder = write_frame("drive", xyz=[[9, 0, 0], [4, 0, 0]], frame=frame)
    write("b.csv", f"{HEADINGS}\ncar,9,0,0,1,1,1,0")
    assert "has no pose" in error("annotate", "drive", "--boxes", "b.csv", "-o", "a.h5")
    write(folder / "poses.txt", "1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 5 0 1 0 0 0 0 1 0\n")
    write(folder / "calib.txt", "Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
    assert [f["instance"].tolist() for f in annotated("drive", "b.csv")] == [[1, 0], [0, 1]]


def test_boxes_never_go_to_another_scene_s_frame():
    for scene in ("00", "01"):
        write_frame("drive", xyz=[CENTRE], scene=scene)
    write("loose/000000.json", [of_sustech()])
    assert "alike" in error("annotate", "drive", "--boxes", "loose", "-o", "a.h5")
    own = write("drive/sequences/01/label/000000.json", [of_sustech()])
    for boxes in ("drive", Path(own).parent):
        assert [frame["label"].tolist() for frame in annotated("drive", boxes)] == [[0], [CAR]]
    said = error("annotate", "drive/sequences/00", "--boxes", own, "-o", "a.h5")
    assert "none of the boxes" in said


def test_names():
    names = ["Pedestrian", "Bus", "Misc", "Rider"]
    places = [[9, 10 * n, 0] for n in range(4)]
    write("000000.json", [of_sustech(n, "", c) for n, c in zip(names, places, strict=True)])
    write_frame("drive", xyz=places)
    line = "annotate", "drive", "--boxes", "000000.json", "-o", "a.h5"
    assert "--box-classes Rider=CLASS" in error(*line)
    assert "no class pilot" in error(*line, "--box-classes", "Rider=pilot", status=2)
    assert "no box is called so" in error(*line, "--box-classes", "Ryder=car", status=2)
    assert "Pedestrian is person" in run(*line, "--box-classes", "Rider=bicyclist").stderr
    assert lidartools.open("a.h5")[0]["label"].tolist() == [PERSON, 5, 0, 7]

    np.save("cloud.npy", np.float32(places))
    write("cloud.json", Path("000000.json").read_text())
    frames = lidartools.annotate("cloud.npy", boxes="cloud.json", box_classes={"Misc": "none"})
    assert frames.classes == ["Bus", "Pedestrian", "Rider"]
    assert frames[0]["label"].tolist() == [2, 1, 0, 3]


def test_boxes_that_hold_nothing_are_said_and_their_files_are_never_replaced():
    write_frame("drive", xyz=[[50, 0, 0]])
    line = "annotate", "drive", "--boxes", write("b.csv", f"{HEADINGS}\ncar,9,0,0,1,1,1,0")
    assert "no box holds a point in 1 frame" in run(*line, "-o", "a.h5").stderr
    error(*line, "-o", "b.csv", status=None)
    assert Path("b.csv").read_text().startswith(HEADINGS)
