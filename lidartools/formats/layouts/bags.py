"""ROS bags. Each is a scene, and each PointCloud2 of one topic a frame."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lidartools.core.columns import join_columns
from lidartools.core.errors import require
from lidartools.core.source import Header, Source
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import walk
from lidartools.formats.reader import Reader
from lidartools.formats.ros import names


class Bags(Reader):
    name = "bags"
    looks_for = "ROS bags (.bag .mcap .db3)"

    def recognises(self) -> bool:
        return bool(self._bags)

    @cached_property
    def _bags(self) -> dict[Path, list[Path]]:
        """The files of each bag, by its file or folder."""
        if not self.path.is_dir():
            return {self.path: [self.path]} if names.is_bag(self.path.name) else {}
        found = names.find_bags(walk(self.path), self.path.resolve().name)
        return {self.path / bag: [self.path / n for n in files] for bag, files in found.items()}

    def list_frames(self) -> Source:
        for library in ("rosbags", "mcap"):
            require(library, "ros", f"reading {self.path}")
        from lidartools.formats.ros.scenes import read_bag

        dataset = self.stated or Dataset.unknown(self.path, self.name)
        scenes = self._scene_names()
        parts = [
            read_bag(path, files, scenes[path], dataset, self.reading)
            for path, files in self._bags.items()
        ]
        frames = [frame for part in parts for frame in part.frames]
        notes = dict.fromkeys(part.frames[0].scene.source.assumed for part in parts)
        source = dataset.provenance(self.reading.label_set, "; ".join(filter(None, notes)))
        headers = [part.header for part in parts]
        header = Header(
            source.label_set,
            any(each.double for each in headers),
            columns=join_columns(each.columns for each in headers),
            inputs=tuple(path for each in headers for path in each.inputs),
            passed_over=tuple(reason for each in headers for reason in each.passed_over),
        )
        return Source(header, frames).with_scenes(lambda scene: replace(scene, source=source))

    def _scene_names(self) -> dict[Path, str]:
        """Each bag's path without its ending, unless only that tells it from another."""
        own = self.path.resolve().name if self.path.is_dir() else self.path.name
        full = {p: own if p == self.path else str(p.relative_to(self.path)) for p in self._bags}
        short = {path: names.stem(name) for path, name in full.items()}
        return short if len(set(short.values())) == len(short) else full
