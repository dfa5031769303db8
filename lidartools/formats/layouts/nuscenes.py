"""nuScenes: key frames of the top LiDAR, found through the JSON tables."""

import json
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame, Place
from lidartools.core.poses import pose_from_quaternion
from lidartools.core.scene import Provenance
from lidartools.formats import binary
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import subfolders

RowsByToken = dict[str, dict[str, Any]]


def find_versions(path: Path) -> list[Path]:
    """The folders of tables at or below a folder. The mini set repeats scenes of the full one."""
    folders = [path.resolve(), *subfolders(path)]
    found = [folder for folder in folders if (folder / "sample_data.json").is_file()]
    full = any(folder.name.endswith("trainval") for folder in found)
    return [folder for folder in found if not (full and folder.name.endswith("mini"))]


def list_frames(versions: list[Path], dataset: Dataset, source: Provenance) -> list[Frame]:
    frames: list[Frame] = []
    for folder in versions:
        try:
            frames += _list_version(folder, dataset, source)
        except (KeyError, TypeError) as error:
            raise DataError(f"{folder}: its tables lack or misstate {error}") from None
    return frames


def _list_version(folder: Path, dataset: Dataset, source: Provenance) -> Iterator[Frame]:
    sensors, mounts = _table(folder, "sensor"), _table(folder, "calibrated_sensor")
    lidars = {
        t for t, row in mounts.items() if sensors[row["sensor_token"]]["channel"] == "LIDAR_TOP"
    }
    scans = _table(
        folder,
        "sample_data",
        lambda r: r["is_key_frame"] and r["calibrated_sensor_token"] in lidars,
    )
    samples = _table(folder, "sample")
    names = {token: row["name"] for token, row in _table(folder, "scene").items()}
    annotations = {
        kind: {row["sample_data_token"]: row["filename"] for row in _table(folder, kind).values()}
        for kind in ("lidarseg", "panoptic")
        if (folder / f"{kind}.json").is_file()
    }
    wanted = {row["ego_pose_token"] for row in scans.values()}
    vehicle = cache(partial(_table, folder, "ego_pose", lambda row: row["token"] in wanted))

    def place(scan: dict[str, Any]) -> Place:
        steps = vehicle().get(scan["ego_pose_token"]), mounts[scan["calibrated_sensor_token"]]
        if steps[0] is None:
            raise DataError(f"{folder / 'ego_pose.json'} has no pose for {scan['filename']}")
        to_map, to_vehicle = (pose_from_quaternion(s["rotation"], s["translation"]) for s in steps)  # type: ignore[index]
        return Place(to_map @ to_vehicle, scan["timestamp"] / 1e6)

    by_scene: dict[str, list[dict[str, Any]]] = {}
    for scan in sorted(scans.values(), key=lambda row: row["timestamp"]):
        by_scene.setdefault(names[samples[scan["sample_token"]]["scene_token"]], []).append(scan)
    for name in sorted(by_scene):
        split = dataset.split_of(name, f"{folder.name}/{name}")
        scene = dataset.make_scene(name, source, split=split)
        for number, scan in enumerate(by_scene[name]):
            token = scan["token"]
            files = {"scan": scan["filename"]}
            files |= {kind: found[token] for kind, found in annotations.items() if token in found}
            paths = {kind: folder.parent / file for kind, file in files.items()}
            columns = _columns(paths)
            opener = partial(_KeyFrame, paths, columns)
            yield Frame(scene, f"{number:06d}", columns, opener, partial(place, scan), token)


def _columns(paths: dict[str, Path]) -> frozenset[str]:
    """Labels alone are enough for scoring, so a download without samples/ is still a source."""
    scanned = "lidarseg" not in paths or paths["scan"].parent.is_dir()
    return frozenset(
        ["xyz", "intensity", "ring"] * scanned
        + ["raw_label"] * ("lidarseg" in paths)
        + ["instance"] * ("panoptic" in paths)
    )


def _table(folder: Path, name: str, keep: Callable[[Any], bool] = bool) -> RowsByToken:
    """Rows are dropped as they are parsed: the full sample_data table has 2.6 million."""
    path = folder / f"{name}.json"
    try:
        rows = json.loads(path.read_bytes(), object_hook=lambda row: row if keep(row) else None)
    except ValueError as error:
        raise DataError(f"{path} is not valid JSON: {error}") from None
    return {row["token"]: row for row in rows if row}


def read_panoptic(path: Path) -> Array:
    """A thousand times the class, plus the instance."""
    try:
        with np.load(path) as archive:
            return archive["data"].astype(np.int32).reshape(-1)
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise DataError(f"{path} is not a panoptic label file: {error}") from None


class _KeyFrame(Content):
    def __init__(self, paths: dict[str, Path], columns: frozenset[str]) -> None:
        self._paths, self._scanned = paths, "xyz" in columns

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        paths = self._paths
        first = paths["scan" if self._scanned else "lidarseg"]
        count = binary.count_records(first, 20 if self._scanned else 1, "points")
        block = {}
        if not {"xyz", "intensity", "ring"}.isdisjoint(columns):
            scan = np.fromfile(first, np.dtype(("<f4", 5)))
            block = {"xyz": scan[:, :3], "intensity": scan[:, 3], "ring": scan[:, 4].astype("i2")}
        if "raw_label" in columns:
            binary.checked_size(paths["lidarseg"])
            block["raw_label"] = np.fromfile(paths["lidarseg"], np.uint8).astype(np.int32)
        if "instance" in columns:
            block["instance"] = read_panoptic(paths["panoptic"]) % 1000
        for column, kind in (("raw_label", "lidarseg"), ("instance", "panoptic")):
            if column in block and len(block[column]) != count:
                raise DataError(
                    f"{paths[kind]} holds {len(block[column]):,} labels, "
                    f"but {first} has {count:,} points"
                )
        yield {name: block[name] for name in columns}
