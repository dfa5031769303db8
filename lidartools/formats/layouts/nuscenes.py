"""nuScenes: key frames of one LiDAR, found through the JSON tables."""

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.columns import PANOPTIC_ID
from lidartools.core.content import Block, Content, concatenate
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Provenance
from lidartools.core.source import Header, Source
from lidartools.formats import binary
from lidartools.formats.clouds import raw
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import subfolders
from lidartools.formats.layouts.equipment import borne_out
from lidartools.formats.layouts.nuscenes_tables import USUAL_CHANNEL, Tables
from lidartools.formats.layouts.scans import Scans
from lidartools.formats.reader import Reader
from lidartools.formats.sidecars import read_panoptic

#: The columns that each kind of label file gives. Classes are lidarseg's where there are both.
_COLUMNS = {"lidarseg": {"raw_label"}, "panoptic": {"raw_label", "instance", PANOPTIC_ID.name}}


class NuScenes(Reader):
    name = "nuscenes"
    looks_for = "nuScenes tables"

    def recognises(self) -> bool:
        return bool(self._versions)

    @cached_property
    def _versions(self) -> list[Path]:
        """The folders of tables. The mini set repeats scenes of the full one."""
        folders = [self.path.resolve(), *subfolders(self.path)] if self.path.is_dir() else []
        found = [folder.absolute() for folder in folders if (folder / "sample_data.json").is_file()]
        full = any(folder.name.endswith("trainval") for folder in found)
        return [folder for folder in found if not (full and folder.name.endswith("mini"))]

    def list_frames(self) -> Source:
        dataset, reading = self.datasets[0], self.reading
        channel = reading.take("channel") or dataset.channel
        versions = [Tables(folder, channel) for folder in self._versions]
        files = [tables.files(scan) for tables in versions for scan in tables.key_frames]
        scans = Scans(((f["scan"], None) for f in files), raw.NUSCENES, dataset, reading)
        if scans.unusual:
            scans.assign_roles({"label": "none", "instance": "none"})

        label_set = reading.label_set or versions[0].own_label_set(dataset.label_set)
        notes = [scans.assumed]
        if not channel and versions[0].channel != USUAL_CHANNEL:
            notes.append(f"the channel {versions[0].channel}, as its only LiDAR")
        source = dataset.provenance(label_set, "; ".join(filter(None, notes)))
        frames = [f for tables in versions for f in _list_version(tables, scans, dataset, source)]
        declared = dict(scans.declared)
        if any("panoptic" in each for each in files):
            declared[PANOPTIC_ID.name] = PANOPTIC_ID
        folders = {path.rpartition("/")[0] for each in files for path in each.values()}
        inputs = tuple(f"{folder}/" for folder in (*self._versions, *sorted(folders)))
        header = Header(source.label_set, scans.double, columns=declared, inputs=inputs)
        return borne_out(Source(header, frames), dataset, reading)


def _list_version(
    tables: Tables, scans: Scans, dataset: Dataset, source: Provenance
) -> Iterator[Frame]:
    for name, members in tables.by_scene().items():
        first = tables.files(members[0])
        kinds = [kind for kind in _COLUMNS if kind in first]
        # Labels alone are enough for scoring, so a download without samples/ is still a source.
        scanned = not kinds or Path(first["scan"]).parent.is_dir()
        extras: dict[str, Any] = {"fields": {"raw_label": f"{kinds[0]}/"}} if kinds else {}
        split = dataset.split_of(name, f"{tables.folder.name}/{name}")
        scene = dataset.make_scene(name, source, split=split, extras=extras)
        for number, scan in enumerate(members):
            files = tables.files(scan)
            columns = frozenset(column for kind in files for column in _COLUMNS.get(kind, ()))
            own = scans if scanned or not columns else None
            yield Frame(
                scene,
                f"{number:06d}",
                columns | scans.columns if own else columns,
                partial(_KeyFrame, files, own),
                partial(tables.place, scan),
                scan["token"],
                doubts=partial(scans.doubts, files["scan"]) if own else list,
            )


class _KeyFrame(Content):
    def __init__(self, files: dict[str, str], scans: Scans | None) -> None:
        self._files, self._scans = files, scans

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        files, scans = self._files, self._scans
        labels = self._labels(columns)
        counts = {files[kind]: len(block["raw_label"]) for kind, block in labels.items()}
        block = {name: values for each in labels.values() for name, values in each.items()}
        if scans:
            counts = {files["scan"]: scans.record.count(files["scan"]), **counts}
        elif "lidarseg" in files:
            counts = {files["lidarseg"]: binary.checked_size(files["lidarseg"]), **counts}
        (first, count), *others = counts.items()
        for path, labelled in others:
            if labelled != count:
                raise DataError(
                    f"{path} holds {labelled:,} labels, but {first} has {count:,} points"
                )
        if scans and (wanted := scans.columns.intersection(columns)):
            block |= concatenate(list(scans.blocks(first, count, wanted)))
        yield {name: block[name] for name in columns}

    def _labels(self, columns: Collection[str]) -> dict[str, Block]:
        files, found = self._files, {}
        by_lidarseg = "raw_label" in columns and "lidarseg" in files
        if _COLUMNS["panoptic"].intersection(columns) - ({"raw_label"} if by_lidarseg else set()):
            ids, instances = np.divmod(read_panoptic(Path(files["panoptic"])), 1000)
            found["panoptic"] = {"raw_label": ids, "instance": instances}
            found["panoptic"][PANOPTIC_ID.name] = ids.astype(PANOPTIC_ID.dtype)
        if by_lidarseg:
            binary.checked_size(files["lidarseg"])
            found["lidarseg"] = {"raw_label": np.fromfile(files["lidarseg"], "u1").astype(np.int32)}
        return found
