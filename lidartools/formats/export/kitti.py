"""The SemanticKITTI layout: scans, labels, tags, poses and times."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.columns import OF_LAYERS
from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError, log, plural
from lidartools.core.frame import Frame
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.export.common import Ids, layers_of, mention_lost
from lidartools.formats.export.kitti_definitions import NAMES, dump, write_definitions
from lidartools.formats.export.training import Coordinates, Intensities
from lidartools.formats.layouts.odometry import UNKNOWN, lidar_to_camera
from lidartools.formats.layouts.sequence_files import ORIGIN_ENDING, ORIGINS, TAG_SHAPE

_CARRIED = {
    "xyz", "intensity", "label", "raw_label", "instance", "prediction", "raw_prediction",
    "predicted_instance", LABEL_ORIGIN.name,
}  # fmt: skip
_TAGGED = {"ring", "firing"}
_LAST_FRAME = 10**6
_NO_CALIBRATION = "Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n"


def write(source: Source, root: Path) -> None:
    ids, intensities = Ids(source, 0, 0xFFFF), Intensities(source)
    tagged = all(frame.columns >= _TAGGED for frame in source.frames)
    members: dict[str, list[Frame]] = {}
    for frame in source.frames:
        members.setdefault(frame.scene.name, []).append(frame)
    folders = _numbered(list(members), 2)
    numbers = {scene: _numbered([f.name for f in frames], 6) for scene, frames in members.items()}

    poses: dict[str, dict[int, Array | None]] = {scene: {} for scene in members}
    for frame in source.frames:
        scene, number = frame.scene.name, numbers[frame.scene.name][frame.name]
        folder = root / "sequences" / folders[scene]
        poses[scene][int(number)], has_tags = _write_frame(
            frame, folder, number, ids, intensities, tagged
        )
        tagged = tagged and has_tags
    intensities.finish(lambda path: np.memmap(path, "<f4", "r+")[3::4])
    if not tagged:
        # Loaders need tags for every frame or for none.
        for folder in root.glob("sequences/*/tag"):
            shutil.rmtree(folder)
    for scene, frames in members.items():
        times = {int(numbers[scene][frame.name]): frame.place().time for frame in frames}
        _write_odometry(root / "sequences" / folders[scene], frames[0].scene, poses[scene], times)

    origins = {
        f"{folders[f.scene.name]}/{numbers[f.scene.name][f.name]}": f.key for f in source.frames
    }
    if any(new != old for new, old in origins.items()):
        log.info("scenes and frames were numbered; names.yaml lists what each was called")
        dump(root / NAMES, origins)
    splits: dict[str, list[str]] = {}
    for scene, frames in members.items():
        splits.setdefault(frames[0].scene.split or "", []).append(folders[scene])
    splits = {split: splits[split] for split in sorted(splits) if split}
    lost = write_definitions(root, list(source.scenes.values()), ids.label_set, splits, tagged)
    carried = _CARRIED | OF_LAYERS | _TAGGED if tagged else _CARRIED | OF_LAYERS
    columns = set().union(*{frame.columns for frame in source.frames}) - carried
    named = [f"{c} (its points are unlabelled)" if c == "withheld" else c for c in sorted(columns)]
    mention_lost("SemanticKITTI", [*named, *layers_of(source), *lost])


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
        raise DataError(
            f"{name} has instance {instances.max():,}, and .label files end at 65,535. "
            "Leave instances out with --drop, or write another format."
        )
    return ids.astype("<u4") | np.maximum(instances, 0).astype("<u4") << 16


def _write_frame(
    frame: Frame, folder: Path, number: str, ids: Ids, intensities: Intensities, tagged: bool
) -> tuple[Array | None, bool]:
    """Returns the pose of the coordinates that were written, and whether tags were."""
    coordinates, scan = Coordinates(frame), f"velodyne/{number}.bin"
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        for block in frame.open().blocks(frame.columns):
            rows = {}
            if "xyz" in block:
                intensity = np.zeros(length(block), np.float32)
                if "intensity" in block:
                    intensity = intensities.of(frame, block["intensity"], folder / scan)
                rows[scan] = np.column_stack([coordinates.of(block["xyz"]), intensity])
            if "label" in block:
                labels = ids.labels(block)
                if "withheld" in block:
                    labels = np.where(block["withheld"], ids.ignored, labels)
                rows[f"labels/{number}.label"] = pack_labels(
                    labels, block.get("instance"), frame.key
                )
                if LABEL_ORIGIN.name in block:
                    origins = block[LABEL_ORIGIN.name].astype(np.uint8)
                    rows[f"{ORIGINS}/{number}{ORIGIN_ENDING}"] = origins
            if "prediction" in block:
                packed = pack_labels(
                    ids.predictions(block), block.get("predicted_instance"), frame.key
                )
                rows[f"predictions/{number}.label"] = packed
            tags = _tags(block) if tagged else None
            tagged = tags is not None
            if tags is not None:
                rows[f"tag/{number}.tag"] = tags
            for name, values in rows.items():
                if name not in files:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    files[name] = stack.enter_context((folder / name).open("wb"))
                files[name].write(np.ascontiguousarray(values).data)
    coordinates.note_missing(folder / "missing" / f"{number}.rows")
    return coordinates.pose, tagged


def _tags(block: Block) -> Array | None:
    """Tags say that the k-th point has the k-th marked cell. None if that is not so."""
    ring, firing = block["ring"].astype(np.int64), block["firing"]
    inside = (ring >= 0) & (ring < TAG_SHAPE[0]) & (firing >= 0) & (firing < TAG_SHAPE[1])
    if not inside.all() or (np.diff(ring * TAG_SHAPE[1] + firing) <= 0).any():
        return None
    tags = np.zeros(TAG_SHAPE, np.uint8)
    tags[ring, firing] = 1
    return tags


def _write_odometry(
    folder: Path, scene: Scene, poses: dict[int, Array | None], times: dict[int, float | None]
) -> None:
    calibration = scene.extras.get("calibration", "")
    if known := {number: pose for number, pose in poses.items() if pose is not None}:
        if lidar_to_camera(calibration, scene.name) is None:
            calibration = f"{calibration.rstrip()}\n{_NO_CALIBRATION}".lstrip()
        to_camera = lidar_to_camera(calibration, scene.name)
        assert to_camera is not None
        rows = (to_camera @ np.array([*known.values()]) @ np.linalg.inv(to_camera))[:, :3]
        lines = (" ".join(f"{value:.15g}" for value in row.flat) for row in rows)
        _write_lines(folder / "poses.txt", dict(zip(known, lines, strict=True)), max(poses))
        if len(known) < len(poses):
            log.warning(
                "%s has no pose for %s, which other programs will read as the identity",
                scene.name,
                plural(len(poses) - len(known), "frame"),
            )
    if timed := {number: f"{time:.17g}" for number, time in times.items() if time is not None}:
        _write_lines(folder / "times.txt", timed, max(poses))
    if calibration:
        (folder / "calib.txt").write_text(calibration, "utf-8")


def _write_lines(path: Path, lines: dict[int, str], last: int) -> None:
    """Line n belongs to frame n, so frames that are absent get a line too."""
    path.write_text("".join(f"{lines.get(n, UNKNOWN[path.name])}\n" for n in range(last + 1)))
