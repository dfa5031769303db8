"""How well `annotate --boxes` tells ground from objects. See docs/boxes.md.

python -m benchmarks.boxes DATASET

A box is fitted to each object in the first scan of six drives of SemanticKITTI.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lidartools
from lidartools.core.content import Array

SCENES = "05,06,07,08,09,10"
GROUND = ("road", "parking", "sidewalk", "other-ground", "terrain")
#: A box is this many metres larger than its object's points on every side.
ROOM = 0.1
FEWEST_POINTS = 50


def turned(xyz: Array, yaw: float) -> Array:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return xyz @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def fitted(xyz: Array) -> tuple[float, Array, Array]:
    """The yaw of the smallest upright box, and its lowest and highest corner along its own axes."""
    yaws = np.radians(np.arange(0, 90, 2))
    yaw = yaws[np.argmin([np.ptp(turned(xyz, yaw), axis=0).prod() for yaw in yaws])]
    local = turned(xyz, yaw)
    return yaw, local.min(axis=0) - ROOM, local.max(axis=0) + ROOM


def main(dataset: str) -> None:
    truth = lidartools.open(dataset, scenes=SCENES, frames="0:1")
    names = np.array(["", *truth.classes])
    rows, masks = ["scene,frame,class,x,y,z,length,width,height,yaw"], []
    for frame in truth:
        # Moving and parked cars are numbered apart, so the raw id is part of an object's name.
        xyz, ids = frame["xyz"], frame["instance"].astype(np.int64) << 16 | frame["raw_label"]
        boxed, objects = np.zeros((2, len(xyz)), bool)
        for each in np.unique(ids[(frame["instance"] > 0) & (frame["label"] > 0)]):
            if (own := ids == each).sum() >= FEWEST_POINTS:
                yaw, low, high = fitted(xyz[own])
                numbers = *turned((low + high) / 2, -yaw), *(high - low), yaw
                cells = frame["scene"], frame["name"], names[frame["label"][own][0]], *numbers
                rows.append(",".join(map(str, cells)))
                local = turned(xyz, yaw)
                boxed |= ((local >= low) & (local <= high)).all(axis=1)
                objects |= own
        masks.append((objects, boxed & np.isin(names[frame["label"]], GROUND)))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "boxes.csv"
        table.write_text("\n".join(rows))
        made = lidartools.annotate(dataset, boxes=table, replace=True, scenes=SCENES, frames="0:1")
        labelled = np.concatenate([frame["label"] > 0 for frame in made])
    objects, ground = map(np.concatenate, zip(*masks, strict=True))
    print(f"{len(rows) - 1} boxes")
    print(f"{labelled[objects].mean():.1%} of {objects.sum():,} points of objects are labelled")
    print(f"{labelled[ground].mean():.1%} of {ground.sum():,} ground points in boxes are labelled")


if __name__ == "__main__":
    main(*sys.argv[1:])
