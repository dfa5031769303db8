"""The JSON tables of one version of nuScenes, or of other data that is kept in its form."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Place
from lidartools.core.labels import Class, LabelSet, default_color
from lidartools.core.poses import pose_from_quaternion

USUAL_CHANNEL = "LIDAR_TOP"
Row = dict[str, Any]

#: What each row of a table must have, besides its token.
_FIELDS = {
    "sensor": ("channel",),
    "calibrated_sensor": ("sensor_token", "rotation", "translation"),
    "sample_data": (
        "is_key_frame", "calibrated_sensor_token", "ego_pose_token", "sample_token", "filename",
        "timestamp",
    ),
    "sample": ("scene_token",),
    "scene": ("name",),
    "ego_pose": ("rotation", "translation"),
    "lidarseg": ("sample_data_token", "filename"),
    "panoptic": ("sample_data_token", "filename"),
    "category": ("name",),
    "instance": ("category_token",),
    "sample_annotation": ("sample_token", "instance_token", "translation", "size", "rotation"),
}  # fmt: skip


class Tables:
    def __init__(self, folder: Path, channel: str) -> None:
        """With no `channel` it is LIDAR_TOP, or else the only LiDAR."""
        self.folder, self._root = folder, f"{folder.parent}/"
        sensors, self._mounts = self.table("sensor"), self.table("calibrated_sensor")
        self.channel = self._choose_channel(list(sensors.values()), channel)
        chosen = {token for token, row in sensors.items() if row["channel"] == self.channel}
        mounts = {token for token, row in self._mounts.items() if row["sensor_token"] in chosen}
        scans = self.table(
            "sample_data", lambda r: r["is_key_frame"] and r["calibrated_sensor_token"] in mounts
        )
        if not scans:
            raise DataError(f"{folder / 'sample_data.json'} has no key frame of {self.channel}")
        self.key_frames = sorted(scans.values(), key=lambda row: row["timestamp"])
        self._labels = self._label_files()

    def _choose_channel(self, sensors: list[Row], stated: str) -> str:
        channels = sorted({row["channel"] for row in sensors})
        lidars = sorted(
            row["channel"]
            for row in sensors
            if row.get("modality") == "lidar" or "lidar" in row["channel"].lower()
        )
        if (stated or USUAL_CHANNEL) in (lidars or channels):
            return stated or USUAL_CHANNEL
        if len(lidars) == 1 and not stated:
            return lidars[0]
        raise DataError(
            f"{self.folder / 'sensor.json'} has no LiDAR called {stated or USUAL_CHANNEL}. "
            f"Choose one with --channel: {listed(lidars or channels, 24)}."
        )

    def _label_files(self) -> dict[str, dict[str, str]]:
        """By kind, the file of each scan. Tables are unpacked with or without their files."""
        kinds = [k for k in ("lidarseg", "panoptic") if (self.folder / f"{k}.json").is_file()]
        files = {
            kind: {r["sample_data_token"]: r["filename"] for r in self.table(kind).values()}
            for kind in kinds
        }
        unpacked = {
            kind: found
            for kind, found in files.items()
            if found and Path(self._root + next(iter(found.values()))).parent.is_dir()
        }
        return unpacked or files

    def files(self, scan: Row) -> dict[str, str]:
        token = scan["token"]
        labels = {kind: found[token] for kind, found in self._labels.items() if token in found}
        return {k: self._root + name for k, name in {"scan": scan["filename"], **labels}.items()}

    def by_scene(self) -> dict[str, list[Row]]:
        """The key frames of each scene, in order of time."""
        samples, scenes = self.table("sample"), self.table("scene")
        members: dict[str, list[Row]] = {}
        for scan in self.key_frames:
            scene = scenes.get(samples.get(scan["sample_token"], {}).get("scene_token", ""))
            if scene is None:
                raise DataError(f"{self.folder}: its tables give {scan['filename']} no scene")
            members.setdefault(scene["name"], []).append(scan)
        return dict(sorted(members.items()))

    def place(self, scan: Row) -> Place:
        vehicle = self._vehicle_poses.get(scan["ego_pose_token"])
        if vehicle is None:
            raise DataError(f"{self.folder / 'ego_pose.json'} has no pose for {scan['filename']}")
        to_map, to_vehicle = (
            pose_from_quaternion(step["rotation"], step["translation"])
            for step in (vehicle, self._mounts[scan["calibrated_sensor_token"]])
        )
        return Place(to_map @ to_vehicle, scan["timestamp"] / 1e6)

    @cached_property
    def _vehicle_poses(self) -> dict[str, Row]:
        wanted = {scan["ego_pose_token"] for scan in self.key_frames}
        return self.table("ego_pose", lambda row: row["token"] in wanted)

    def own_label_set(self, usual: LabelSet) -> LabelSet | None:
        """The classes of category.json, if it numbers other classes than the usual ones."""
        if usual.family != "nuscenes" or not (self.folder / "category.json").is_file():
            return None
        names = {r["index"]: r["name"] for r in self.table("category").values() if "index" in r}
        if names.items() <= usual.id_names.items():
            return None
        ids = sorted(raw_id for raw_id, name in names.items() if name != "noise")
        classes = tuple(Class(names[i], default_color(n), i) for n, i in enumerate(ids, 1))
        numbers = {raw_id: number for number, raw_id in enumerate(ids, 1)}
        return LabelSet("category", classes, dict.fromkeys([0, *names], 0) | numbers)

    def table(self, name: str, keep: Callable[[Row], bool] = bool) -> dict[str, Row]:
        """Rows are dropped as they are parsed: the full sample_data table has 2.6 million."""
        path = self.folder / f"{name}.json"
        needed = {"token", *_FIELDS[name]}

        def parsed(row: Row) -> Row | None:
            if needed <= row.keys():
                return row if keep(row) else None
            if "token" not in row:
                # It may be a value within a row.
                return row
            raise DataError(f"{path}: a row lacks {listed(sorted(needed - row.keys()))}")

        try:
            rows = json.loads(path.read_bytes(), object_hook=parsed)
        except ValueError as error:
            raise DataError(f"{path} is not valid JSON: {error}") from None
        rows = [row for row in rows if row is not None] if isinstance(rows, list) else [None]
        if not all(isinstance(row, dict) and "token" in row for row in rows):
            raise DataError(f"{path} is not a list of rows that each have a token")
        return {row["token"]: row for row in rows}
