"""A short drive past parked cars, with labels that are wrong in known places."""

from pathlib import Path

import numpy as np
from support import IDENTITY, run, write_frame

FRAMES = 7
CAR, TRUCK, ROAD, SIDEWALK, MOVING_CAR, MOVING_TRUCK = 10, 18, 40, 48, 252, 258


def _grid(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


_GROUND = _grid(np.arange(4, 24, 0.25), np.arange(-6, 6, 0.25), [-1.7])
_CAR = _grid(np.arange(0, 3, 0.15), [0, 0.15], np.arange(-1.2, -0.2, 0.15))
XYZ = np.vstack([_GROUND, *(np.add(_CAR, [x, y, 0]) for x, y in ((7, 3), (13, -3), (19, 3)))])
#: 0 for the ground, and the number of each car.
OBJECT = np.repeat([0, 1, 2, 3], [len(_GROUND), *[len(_CAR)] * 3])
RIGHT = np.where(OBJECT, CAR, np.where(np.abs(XYZ[:, 1]) < 3.9, ROAD, SIDEWALK))


def write_drive(root="drive", shuffled=None):
    """Each car is a truck in one frame, and the first in two. Returns each frame's ids."""
    ids = np.tile(RIGHT, (FRAMES, 1))
    ids[1, OBJECT == 1] = ids[5, OBJECT == 1] = ids[3, OBJECT == 3] = TRUCK
    ids[2, OBJECT == 2] = MOVING_TRUCK
    if shuffled is not None:
        np.random.default_rng(0).shuffle(ids[shuffled])
    for frame in range(FRAMES):
        xyz = XYZ - [0.5 * frame, 0, 0]
        folder = write_frame(root, ids[frame] | OBJECT << 16, xyz, scene="08", frame=frame)
    poses = [f"1 0 0 {0.5 * frame} 0 1 0 0 0 0 1 0\n" for frame in range(FRAMES)]
    (folder / "poses.txt").write_text("".join(poses))
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    return ids


def label_files(frames):
    """Each frame's ids and its instances, once an .h5 file is back in SemanticKITTI's layout."""
    root = Path(frames).stem
    run("convert", frames, "--to", "semantickitti", "-o", root)
    files = sorted(Path(root).glob("sequences/08/labels/*.label"))
    packed = np.array([np.fromfile(file, "<u4") for file in files])
    return packed & 0xFFFF, packed >> 16


def car_at(row):
    """The number of the car that a line of the CSV file is about."""
    place = [float(row["x"]) + 0.5 * int(row["frame"]), float(row["y"]), float(row["z"])]
    return int(OBJECT[np.linalg.norm(XYZ - place, axis=1).argmin()])
