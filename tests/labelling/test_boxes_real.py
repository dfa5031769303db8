"""Real boxes of three tools, against hulls of corners that are worked out here."""

import itertools
import json

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation
from support import run

import lidartools

SIGNS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def labelled(folder, *options):
    """The user's command, on the folder as it is."""
    run("annotate", folder, "--boxes", folder, *options, "-o", "out.h5")
    return lidartools.open("out.h5")


def check(frame, names, xyz, boxes):
    """A box is a class, corners, points' heights in it, and a height that clears the ground."""
    found, counts = np.array(["", *names])[frame["label"]], []
    anywhere = np.zeros(len(xyz), bool)
    for name, corners, height, clear in boxes:
        inside = Delaunay(corners).find_simplex(xyz) >= 0
        anywhere |= inside
        counts.append(inside.sum())
        assert set(found[inside & (height > clear)]) == {name}
        assert len(np.unique(frame["instance"][inside & (height > clear)])) == 1
    assert not frame["label"][~anywhere].any() and not frame["instance"][~anywhere].any()
    assert 0.8 * sum(counts) < np.count_nonzero(frame["label"]) < sum(counts)
    return counts


def test_kitti(data):
    folder, counts = data / "boxes/kitti", []
    frames = labelled(folder, "--box-classes", "Misc=other-vehicle")
    classes = {"Pedestrian": "person", "Car": "car", "Misc": "other-vehicle"}
    for frame in frames:
        lines = (folder / f"calib/{frame['name']}.txt").read_text().strip().splitlines()
        calibration = {line.split(":")[0]: np.array(line.split()[1:], float) for line in lines}
        to_camera = calibration["Tr_velo_to_cam"].reshape(3, 4)
        xyz = frame["xyz"] @ to_camera[:, :3].T + to_camera[:, 3]
        xyz = xyz @ calibration["R0_rect"].reshape(3, 3).T
        boxes = []
        for line in (folder / f"label_2/{frame['name']}.txt").read_text().splitlines():
            height, width, length, x, y, z, yaw = map(float, line.split()[8:])
            local = SIGNS * [length, height, width] - [0, height / 2, 0]
            corners = Rotation.from_rotvec([0, yaw, 0]).apply(local) + np.array([x, y, z])
            boxes.append((classes[line.split()[0]], corners, y - xyz[:, 1], 0.25))
        counts += check(frame, frames.classes, xyz, boxes)
    assert counts == [376, 1351, 67]


def test_sustech(data):
    frames, boxes = labelled(data / "boxes/sustech"), []
    xyz = frames[0]["xyz"]
    entries = json.loads((data / "boxes/sustech/label/000950.json").read_text())
    for entry in entries:
        centre, size, angles = (
            np.array([entry["psr"][part][axis] for axis in "xyz"])
            for part in ("position", "scale", "rotation")
        )
        x, y, z = map(Rotation.from_rotvec, np.diag(angles))
        corners = x.apply(y.apply(z.apply(SIGNS * size))) + centre
        boxes.append((entry["obj_type"], corners, xyz[:, 2] - centre[2] + size[2] / 2, 0.5))
    check(frames[0], frames.classes, xyz, boxes)
    assert set(frames[0]["instance"]) == {0, *(int(entry["obj_id"]) for entry in entries)}


def test_labelcloud(data):
    frames = labelled(data / "boxes/labelcloud", "--replace")
    (entry,) = json.loads((data / "boxes/labelcloud/labels/exemplary.json").read_text())["objects"]
    centre, size = (np.array(list(entry[part].values())) for part in ("centroid", "dimensions"))
    turn = Rotation.from_rotvec([0, 0, entry["rotations"]["z"]], degrees=True)
    xyz = frames[0]["xyz"]
    box = "cart", turn.apply(SIGNS * size) + centre, xyz[:, 2] - centre[2] + size[2] / 2, 0.04
    check(frames[0], frames.classes, xyz, [box])
