"""What Pointcept's DefaultDataset loads: SPLIT/NAME/coord.npy, segment.npy and so on."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.columns import OF_LAYERS
from lidartools.core.content import Array, Block
from lidartools.core.crs import crs_in_metres
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.scene import usual_split
from lidartools.core.source import Source
from lidartools.formats.dataset import OWN_DEFINITION
from lidartools.formats.export.common import layers_of, mention_lost, safe_path
from lidartools.formats.export.kitti_definitions import about_augmentation, dump, own_form
from lidartools.formats.export.training import Coordinates, Intensities
from lidartools.formats.layouts.pointcept import MISSING, RECORD, sample_name

_CARRIED = frozenset(
    {"xyz", "intensity", "rgb", "label", "instance", "withheld", LABEL_ORIGIN.name}
)
_NORMALS = (("normal",), ("normals",), ("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))


def write(source: Source, root: Path) -> None:
    intensities, lost = Intensities(source), set[str]()
    for frame in source.frames:
        frame.need("xyz", "Pointcept needs coordinates.")
        folder = safe_path(root, f"{_split_of(frame)}/{sample_name(frame)}")
        folder.mkdir()
        normals = _normal_columns(frame, source)
        _write_frame(frame, folder, normals, intensities)
        lost |= frame.columns - _CARRIED - OF_LAYERS - {"raw_label", *normals}
    intensities.finish(lambda path: np.load(path, mmap_mode="r+"))

    label_set = source.header.label_set
    definition: dict[str, Any] = {"name": "pointcept", "layout": "pointcept", "exported": True}
    definition |= about_augmentation(source.scenes.values())
    if label_set.classes:
        definition["label_set"] = own_form(_from_zero(label_set))
        log.info("for Pointcept's config: num_classes=%d, ignore_index=-1", len(label_set))
    if label_set.sparse:
        log.warning("%s has classes that seldom occur. --labels keeps fewer.", label_set.name)
    dump(root / OWN_DEFINITION, definition)
    mention_lost("Pointcept", [*sorted(lost), *layers_of(source)])


def _split_of(frame: Frame) -> str:
    split = usual_split(frame.split or frame.scene.split) or "train"
    return "val" if split == "valid" else split.replace("/", "_")


def _normal_columns(frame: Frame, source: Source) -> tuple[str, ...]:
    for names in _NORMALS:
        shape = (3,) if len(names) == 1 else ()
        if all(n in frame.columns and source.header.column(n).shape == shape for n in names):
            return names
    return ()


def _write_frame(
    frame: Frame, folder: Path, normals: tuple[str, ...], intensities: Intensities
) -> None:
    points, coordinates = frame.open().whole(frame.columns), Coordinates(frame)
    assets = {"coord": coordinates.of(points["xyz"]), **_classes(points)}
    if "intensity" in points:
        strength = intensities.of(frame, points["intensity"], folder / "strength.npy")
        assets["strength"] = strength[:, None]
    if "rgb" in points and not frame.scene.extras.get("painted"):
        assets["color"] = _in_8_bits(points["rgb"], frame.scene.rgb_scale)
    if normals:
        assets["normal"] = np.nan_to_num(np.column_stack([points[n] for n in normals]).astype("f4"))
    if (pose := coordinates.pose) is not None:
        assets["pose"] = pose
    for name, values in assets.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(values))
    coordinates.note_missing(folder / MISSING)
    (folder / RECORD).write_text(json.dumps(_record(frame)))


def _classes(points: Block) -> Block:
    """Pointcept counts classes from 0, and has -1 for no class and for no object."""
    assets = {}
    if "label" in points:
        assets["segment"] = points["label"].astype(np.int32) - 1
        if "withheld" in points:
            assets["segment"][points["withheld"] != 0] = -1
    if LABEL_ORIGIN.name in points:
        assets[LABEL_ORIGIN.name] = points[LABEL_ORIGIN.name]
    if "instance" in points:
        assets["instance"] = np.where(points["instance"] > 0, points["instance"], -1)
    return assets


def _in_8_bits(rgb: Array, stated: int) -> Array:
    # Many files hold 8-bit colours in 16-bit fields.
    if rgb.max(initial=0) <= 255:
        return rgb.astype(np.uint8)
    return np.rint(rgb * (255 / (stated if stated > 255 else 65535))).clip(0, 255).astype(np.uint8)


def _record(frame: Frame) -> dict[str, Any]:
    scene = frame.scene
    in_metres = scene.units == (1.0, 1.0, 1.0)
    return {
        "scene": scene.name,
        "frame": frame.name,
        "token": frame.token,
        "time": frame.place().time,
        "scan": scene.scan,
        "sensor": scene.sensor and asdict(scene.sensor),
        "crs": scene.crs if in_metres or not scene.crs else crs_in_metres(scene.crs),
        "synthetic": scene.source.synthetic,
    }


def _from_zero(label_set: LabelSet) -> LabelSet:
    classes = tuple(replace(c, id=number, takes=()) for number, c in enumerate(label_set.classes))
    ids = {number - 1: number for number in range(len(label_set) + 1)}
    return replace(label_set, classes=classes, ids=ids, id_names={}, family="")
