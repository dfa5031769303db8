"""From the names of point-cloud files to their frames."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from lidartools.core.columns import Column, join_columns
from lidartools.core.content import Content
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame, Place
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Header, Source
from lidartools.formats import binary, clouds
from lidartools.formats.clouds import raw
from lidartools.formats.clouds.cloud import CloudFile, NoPointsError
from lidartools.formats.clouds.content import CloudContent
from lidartools.formats.clouds.facts import SIDECAR
from lidartools.formats.clouds.fields import find_roles
from lidartools.formats.dataset import Dataset
from lidartools.formats.layouts import drives, split_clouds, strays
from lidartools.formats.layouts.companions import Companions, stem_of
from lidartools.formats.reading import Reading


class Listing:
    """`names` are the clouds below `root`, and `others` the files that may hold their labels.

    With `drive`, the clouds of each folder are the frames of one scene.
    """

    def __init__(
        self,
        root: Path,
        names: list[str],
        others: list[str],
        dataset: Dataset,
        reading: Reading,
        drive: bool = False,
    ) -> None:
        self._drive = drive
        self._root, self._base = root, root.resolve()
        self._dataset, self._reading = dataset, reading
        self._companions = Companions(root, others, dataset, reading)
        parts = {name: split_clouds.parts_of(self._base / name) for name in names}
        self._inputs = [part for found in parts.values() for part in found]
        taken = set(self._inputs)
        #: For each cloud, the other files that hold its fields.
        self._parts = {n: found for n, found in parts.items() if self._base / n not in taken}
        self._stems = Counter(map(stem_of, self._parts))
        self._doubts: dict[str, Callable[[], list[str]]] = {}
        #: The label set that each labelled file implies.
        self._implied: list[LabelSet] = []
        self._declared: list[dict[str, Column]] = []

    def source(self, assumed: str) -> Source:
        opened, faults, passed_over = self._open_all()
        frames = []
        for name in self._parts:
            try:
                frames += [self._frame_of(name, cloud) for cloud in opened.get(name, ())]
            except DataError as error:
                faults[name] = str(error)
            if name in faults:
                # It stops only the commands that select it.
                frames.append(replace(self._frame(name, "0", {}), fault=faults[name]))
        frames = frames or list(self._companions.alone())

        files = [cloud for found in opened.values() for cloud in found]
        if self._drive and files:
            frames, unnumbered, note = drives.as_drives(frames)
            passed_over += unnumbered
            assumed = "; ".join(filter(None, [assumed, note]))
        notes = dict.fromkeys([assumed, *(n for cloud in files for n in cloud.assumed.split("; "))])
        source = self._dataset.provenance(self._label_set(files), "; ".join(filter(None, notes)))
        lists = self._dataset.find_split_lists(self._folders_of_lists())
        read = [*(self._base / name for name in self._parts), *self._inputs, *lists.values()]
        header = Header(
            source.label_set,
            any(cloud.double for cloud in files),
            columns=join_columns(self._declared),
            inputs=tuple(str(path.absolute()) for path in [*read, *self._companions.inputs]),
            passed_over=passed_over,
        )
        return Source(header, _in_splits(frames, source, self._dataset.listed_splits(lists)))

    def _open_all(self) -> tuple[dict[str, list[CloudFile]], dict[str, str], tuple[str, ...]]:
        """The clouds in each file, the faults of others, and why the rest are passed over."""
        opened, faults, pointless = {}, {}, {}
        for name in self._parts:
            try:
                opened[name] = self._open(name)
            except NoPointsError as error:
                pointless[name] = str(error)
            except DataError as error:
                faults[name] = str(error)
        if not (self._reading.stated.get("columns") or self._dataset.columns):
            pointless |= strays.find_strays({n: found[0] for n, found in opened.items() if found})
        opened = {name: found for name, found in opened.items() if name not in pointless}
        if faults or not opened:
            # The fault may lie in these very options, and says more than that they went unused.
            self._reading.take("columns")
            self._reading.take_fields()
        if not opened and not faults:
            return {}, pointless, ()
        lost = {n: why for n, why in pointless.items() if not strays.is_prose(self._root / n)}
        if lost:
            log.warning("passed over, as they hold no points: %s", listed(lost))
        # Without the folder, so that copies of one dataset agree.
        reasons = {n: why.removeprefix(str(self._root / n)).lstrip(": ") for n, why in lost.items()}
        return opened, faults, tuple(f"{name}: {why}" for name, why in reasons.items())

    def _open(self, name: str) -> list[CloudFile]:
        path, reading, parts = self._root / name, self._reading, self._parts[name]
        columns, format = (
            reading.stated.get("columns") or self._dataset.columns,
            reading.take("format"),
        )
        if format == "bin" or (format not in clouds.FORMATS and path.suffix.lower() == ".bin"):
            found = [self._open_raw(name, columns)]
        else:
            found = clouds.open_clouds(path, columns, format)
        if not all(cloud.names_own_fields for cloud in found):
            reading.take("columns")
        if (facts := path.with_name(path.name + SIDECAR)).exists():
            self._inputs.append(facts)
        label_type = ""
        if any(part.suffix == ".bin" for part in parts):
            label_type = reading.take("label_type") or self._dataset.label_type
        return [split_clouds.completed(c, self._base / name, parts, label_type) for c in found]

    def _open_raw(self, name: str, columns: tuple[str, ...]) -> CloudFile:
        path = self._root / name
        point_type = self._reading.take("point_type") or self._dataset.point_type
        usual = raw.NUSCENES if name.endswith(".pcd.bin") else ()
        # MMDetection3D's masks are int64, and so tell the number of points.
        masks = [part for part in self._parts[name] if part.parent.name in split_clouds.MASKS]
        points = binary.checked_size(masks[0]) // 8 if masks else None
        record = raw.find_record(path, columns, point_type, usual, points)
        self._doubts[name] = partial(raw.doubts, path, record)
        return record.open(path, assumed="" if columns else str(record))

    def _frame_of(self, name: str, cloud: CloudFile) -> Frame:
        stated = self._reading.take_fields()
        usual = {} if self._speaks_for_itself(cloud) else self._dataset.fields
        roles = find_roles(cloud, {**usual, **stated})
        opener, columns, fields = self._companions.attach(
            name, partial(CloudContent, cloud, roles), frozenset(roles.columns), "label" in stated
        )
        if roles.label_set is not None or "raw_label" in columns:
            self._implied.append(roles.label_set or NO_LABELS)
        self._declared.append(roles.declared)
        extras = {**cloud.extras, **roles.extras, "fields": roles.extras["fields"] | fields}
        if self._dataset.byte_predictions:
            extras["byte_predictions"] = True
        frame = self._frame(name, cloud.name, {**cloud.scene, **roles.scene, "extras": extras})
        return replace(
            frame,
            columns=columns,
            open=opener,
            place=partial(Place, cloud.pose),
            doubts=self._doubts.get(name, list),
        )

    def _frame(self, name: str, scan: str, facts: dict[str, Any]) -> Frame:
        dataset = self._dataset
        scene_name, frame_name, token = self._names(name, scan)
        split = dataset.split_of(scene_name, (self._base / name).as_posix()) or facts.get("split")
        scene = dataset.make_scene(
            scene_name, dataset.provenance(NO_LABELS), **facts | {"split": split}
        )
        return Frame(
            scene, frame_name, frozenset(), Content, token=token, file=str(self._root / name)
        )

    def _names(self, name: str, scan: str) -> tuple[str, str, str]:
        """A file's scene, frame and token."""
        dataset, stem = self._dataset, PurePosixPath(stem_of(name))
        if dataset.scene and (found := dataset.scene.search((self._base / name).as_posix())):
            groups = found.groupdict()
            token = re.sub(r"{(\w+)}", lambda group: groups.get(group[1]) or "", dataset.token)
            return found["scene"], groups.get("frame") or scan, token
        folder = str(stem.parent) if stem.parent.name else self._base.name
        if self._drive:
            return folder, stem.name, ""
        if dataset.files:
            return dataset.renames.get(stem.name, stem.name), scan, ""
        if PurePosixPath(name).name == split_clouds.COORDINATES and self._parts[name]:
            return folder, scan, ""
        if self._parts[name]:
            return str(stem.parent.parent / stem.name), scan, ""
        if name.lower().endswith(".bin"):
            # Raw scans in one folder are a drive.
            return folder, stem.name, ""
        return name if self._stems[str(stem)] > 1 else str(stem), scan, ""

    def _folders_of_lists(self) -> list[Path]:
        """Lists of splits lie in the folder given, or a few levels above some of its clouds."""
        if not self._dataset.split_lists:
            return []
        above = (folder for name in self._parts for folder in (self._base / name).parents[:5])
        return list(dict.fromkeys([self._base, *above]))

    def _speaks_for_itself(self, cloud: CloudFile) -> bool:
        """An export knows its fields and classes, whichever dataset its name suggests."""
        exported = cloud.extras.get("exported") and cloud.label_set is not NO_LABELS
        return bool(exported and self._dataset.presumed and not self._reading.stated.get("format"))

    def _label_set(self, files: list[CloudFile]) -> LabelSet:
        """The user's, or else the dataset's, or else the one that every file implies."""
        stated, implied = self._reading.label_set, self._implied
        usual = NO_LABELS if any(map(self._speaks_for_itself, files)) else self._dataset.label_set
        label_set = usual if stated is None else stated
        if label_set is not NO_LABELS or not implied:
            return label_set
        if any(found != implied[0] for found in implied):
            names = listed(dict.fromkeys(found.name for found in implied))
            raise DataError(
                f"the files of {self._dataset.name} have different label sets ({names}). "
                "Give them as separate sources, or name one for all with --label-set."
            )
        return implied[0]


def _in_splits(frames: list[Frame], source: Provenance, splits: dict[str, str]) -> list[Frame]:
    """The frames with one scene for each name. A scene that lists divide has no split itself."""
    own = [splits.get(f.key) or splits.get(f.scene.name) or f.scene.split for f in frames]
    scenes = {frame.scene.name: frame.scene for frame in reversed(frames)}
    found: dict[str, set[str | None]] = {name: set() for name in scenes}
    for frame, split in zip(frames, own, strict=True):
        found[frame.scene.name].add(split)
    for name, scene in scenes.items():
        common = next(iter(found[name])) if len(found[name]) == 1 else None
        scenes[name] = replace(scene, source=source, split=common)
    return [
        replace(
            f, scene=scenes[f.scene.name], split=split if len(found[f.scene.name]) > 1 else None
        )
        for f, split in zip(frames, own, strict=True)
    ]
