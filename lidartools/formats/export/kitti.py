"""The SemanticKITTI layout, with a label config for its loaders and a definition for ours."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError, log
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.dataset import OWN_DEFINITION
from lidartools.formats.export.common import Ids, mention_lost
from lidartools.formats.layouts.odometry import lidar_to_camera
from lidartools.formats.layouts.sequence_files import TAG_SHAPE

_CARRIED = ("xyz", "intensity", "instance", "predicted_instance")
#: Beyond this many metres float32 no longer holds millimetres.
_FAR = 8192
_LAST_FRAME = 10**6
_NO_CALIBRATION = "Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n"


def write(source: Source, root: Path) -> None:
    ids = Ids(source, 0, 0xFFFF)
    tagged = any("firing" in frame.columns for frame in source.frames)
    mention_lost(source, (*_CARRIED, *("ring", "firing") * tagged), "SemanticKITTI")
    members: dict[str, list[Frame]] = {}
    for frame in source.frames:
        members.setdefault(frame.scene.name, []).append(frame)
    folders = _numbered(list(members), 2)
    numbers = {scene: _numbered([f.name for f in frames], 6) for scene, frames in members.items()}

    poses: dict[str, dict[int, Array | None]] = {scene: {} for scene in members}
    for frame in source.frames:
        scene, number = frame.scene.name, numbers[frame.scene.name][frame.name]
        poses[scene][int(number)] = _write_frame(
            frame, root / "sequences" / folders[scene], number, ids
        )
    for scene, frames in members.items():
        times = {int(numbers[scene][frame.name]): frame.place().time for frame in frames}
        _write_odometry(root / "sequences" / folders[scene], frames[0].scene, poses[scene], times)

    origins = {
        f"{folders[f.scene.name]}/{numbers[f.scene.name][f.name]}": f.key for f in source.frames
    }
    if any(new != old for new, old in origins.items()):
        log.info("scenes and frames were numbered; names.yaml lists what each was called")
        _dump(root / "names.yaml", origins)
    splits: dict[str, list[str]] = {}
    for scene, frames in members.items():
        splits.setdefault(frames[0].scene.split or "", []).append(folders[scene])
    splits.pop("", None)
    _write_definitions(root, list(source.scenes.values()), ids.label_set, splits, tagged)


def _numbered(names: list[str], digits: int) -> dict[str, str]:
    """Loaders want numbers. Names that are numbers already stay."""
    plain = all(name.isascii() and name.isdecimal() and int(name) < _LAST_FRAME for name in names)
    if plain and len(set(map(int, names))) == len(names):
        return {name: str(int(name)).zfill(digits) for name in names}
    return {name: str(number).zfill(digits) for number, name in enumerate(names)}


def pack_labels(ids: Array, instances: Array | None, name: str) -> Array:
    if instances is None:
        return ids.astype("<u4")
    if instances.max(initial=0) > 0xFFFF:
        raise DataError(f"{name} has instance {instances.max():,}, and .label files end at 65,535")
    return ids.astype("<u4") | np.maximum(instances, 0).astype("<u4") << 16


def _write_frame(frame: Frame, folder: Path, number: str, ids: Ids) -> Array | None:
    """Returns the pose of the coordinates that were written."""
    shift: Array | None = None
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        for block in frame.open().blocks(frame.columns):
            rows = {}
            if "xyz" in block:
                xyz = frame.scene.in_metres(block["xyz"])
                shift = _shift(xyz) if shift is None else shift
                intensity = block.get("intensity", np.zeros(length(block), np.float32))
                near = xyz - shift if shift.any() else xyz
                rows[f"velodyne/{number}.bin"] = np.column_stack([near.astype("<f4"), intensity])
            if "label" in block:
                rows[f"labels/{number}.label"] = pack_labels(
                    ids.labels(block), block.get("instance"), frame.key
                )
            if "prediction" in block:
                packed = pack_labels(
                    ids.predictions(block), block.get("predicted_instance"), frame.key
                )
                rows[f"predictions/{number}.label"] = packed
            if "firing" in block:
                rows[f"tag/{number}.tag"] = _tags(block)
            for name, values in rows.items():
                if name not in files:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    files[name] = stack.enter_context((folder / name).open("wb"))
                files[name].write(np.ascontiguousarray(values).data)
    pose = frame.place().pose
    if pose is not None and frame.scene.units != (1.0, 1.0, 1.0):
        pose = np.column_stack([pose[:, :3], [*frame.scene.in_metres(pose[:3, 3]), 1]])
    if shift is None or not shift.any():
        return pose
    moved = np.eye(4)
    moved[:3, 3] = shift
    return moved if pose is None else pose @ moved


def _shift(xyz: Array) -> Array:
    """Map coordinates would lose decimetres in float32, so their offset moves into the pose."""
    finite = xyz[np.isfinite(xyz).all(axis=1)] if xyz.dtype == np.float64 else xyz[:0]
    middle = np.median(finite, axis=0).round() if len(finite) else np.zeros(3)
    return middle if abs(middle).max() > _FAR / 2 else np.zeros(3)


def _tags(block: Block) -> Array:
    tags = np.zeros(TAG_SHAPE, np.uint8)
    tags[block["ring"], block["firing"]] = 1
    return tags


def _write_odometry(
    folder: Path, scene: Scene, poses: dict[int, Array | None], times: dict[int, float | None]
) -> None:
    """Line n belongs to frame n, so frames that are absent get lines of nan."""
    lines = range(max(poses) + 1)
    calibration = scene.extras.get("calibration", "")
    if any(pose is not None for pose in poses.values()):
        if lidar_to_camera(calibration, scene.name) is None:
            calibration = calibration.rstrip() + "\n" * bool(calibration) + _NO_CALIBRATION
        to_camera = lidar_to_camera(calibration, scene.name)
        assert to_camera is not None
        unknown = np.full((4, 4), np.nan)
        stacked = np.array([unknown if (pose := poses.get(n)) is None else pose for n in lines])
        rows = (to_camera @ stacked @ np.linalg.inv(to_camera))[:, :3].reshape(-1, 12)
        np.savetxt(folder / "poses.txt", rows, "%.15g")
    if any(time is not None for time in times.values()):
        np.savetxt(folder / "times.txt", np.array([times.get(n) for n in lines], float), "%.17g")
    if calibration:
        (folder / "calib.txt").write_text(calibration, "utf-8")


def _write_definitions(
    root: Path, scenes: list[Scene], label_set: LabelSet, splits: dict[str, list[str]], tagged: bool
) -> None:
    definition: dict[str, Any] = {
        "name": scenes[0].source.name if len({s.source.name for s in scenes}) == 1 else "export",
        "layout": "sequences",
        "scan": all(scene.scan for scene in scenes),
        "synthetic": any(scene.source.synthetic for scene in scenes),
        "splits": splits,
        "folders": {"tags": "tag"} if tagged else {},
    }
    sensors, scales = {s.sensor for s in scenes}, {s.intensity_scale for s in scenes}
    if len(scales) == 1 and None not in scales:
        definition["intensity_scale"] = scales.pop()
    if len(sensors) == 1 and (sensor := sensors.pop()):
        _dump(root / "sensor.yaml", {**vars(sensor), "beams": list(sensor.beams)})
        definition["sensor"] = "sensor.yaml"
    if label_set.classes:
        definition["label_set"] = _own_form(label_set)
        _dump(root / "labels.yaml", _devkit_form(label_set, splits))
    _dump(root / OWN_DEFINITION, definition)


def _own_form(label_set: LabelSet) -> dict[str, Any]:
    def members(number: int, first: int | None = None) -> list[int]:
        return sorted(
            (i for i, n in label_set.ids.items() if n == number), key=lambda i: i != first
        )

    known = {*label_set.names, *label_set.id_names.values()}
    return {
        **{
            key: getattr(label_set, key) for key in ("name", "family", "rule", "sparse", "id_names")
        },
        "classes": {
            c.name: {
                "ids": members(n, c.id),
                "color": list(c.color),
                "dynamic": c.dynamic,
                "thing": c.thing,
            }
            for n, c in enumerate(label_set.classes, 1)
        },
        "ignore": members(0),
        "maps": {
            target: {
                to: [n for n in mapping if mapping[n] == to and n in known]
                for to in mapping.values()
            }
            for target, mapping in label_set.maps.items()
        },
    }


def _devkit_form(label_set: LabelSet, splits: dict[str, list[str]]) -> dict[str, Any]:
    colors = [(0, 0, 0), *(entry.color for entry in label_set.classes)]
    ignored = min((i for i, n in label_set.ids.items() if n == 0), key=abs)
    back = {0: ignored, **{n: entry.id for n, entry in enumerate(label_set.classes, 1)}}
    names = {i: (label_set.names_of(i) or ["unlabeled"])[0] for i in label_set.ids}
    return {
        "labels": names | {entry.id: entry.name for entry in label_set.classes},
        "color_map": {i: list(colors[number][::-1]) for i, number in label_set.ids.items()},
        "learning_map": dict(label_set.ids),
        "learning_map_inv": back,
        "learning_ignore": {number: number == 0 for number in back},
        "split": {"train": [], "valid": [], "test": []}
        | {split: list(map(int, scenes)) for split, scenes in splits.items()},
    }


def _dump(path: Path, content: dict[Any, Any]) -> None:
    path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None), "utf-8")
