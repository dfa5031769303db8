"""Point-cloud files, alone or in folders. Each is a scene, unless a dataset groups them."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from lidartools.core.columns import Column, join_columns
from lidartools.core.content import Content
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame, Place
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.scene import Provenance
from lidartools.formats import clouds
from lidartools.formats.clouds.cloud import CloudFile, NoPointsError
from lidartools.formats.clouds.fields import CloudContent, find_roles
from lidartools.formats.dataset import Dataset
from lidartools.formats.layouts.companions import Companions, stem_of
from lidartools.formats.reading import Reading


def matching(names: list[str], root: Path, patterns: tuple[str, ...]) -> list[str]:
    """The files whose paths end in one of the patterns."""
    base = root.resolve()
    return [name for name in names if any(map((base / name).match, patterns))]


def list_frames(
    root: Path,
    names: list[str],
    others: list[str],
    dataset: Dataset,
    reading: Reading,
    assumed: str,
) -> tuple[list[Frame], bool, dict[str, Column]]:
    """The frames of the files `names`, whether any is float64, and the columns that they declare.

    `others` may hold labels.
    """
    listing = _Listing(
        root, dataset, reading, Companions(root, others, dataset), Counter(map(stem_of, names))
    )
    passed_over: list[str] = []
    for name in names:
        try:
            listing.add(name)
        except DataError as error:
            if isinstance(error, NoPointsError) and len(passed_over) < len(names) - 1:
                passed_over.append(name)
            else:
                listing.add_fault(name, str(error))
    if passed_over:
        log.warning("passed over, as they hold no points: %s", listed(passed_over))
    frames = listing.frames or list(listing.companions.alone(dataset))
    assumptions = dict.fromkeys(
        filter(None, [assumed, *(cloud.assumed for cloud in listing.clouds)])
    )
    source = dataset.provenance(
        _label_set(dataset, reading, listing.implied), "; ".join(assumptions)
    )
    double = any(cloud.double for cloud in listing.clouds)
    return (
        _from_source(frames, source, dataset.listed_splits(root)),
        double,
        join_columns(listing.declared),
    )


@dataclass
class _Listing:
    root: Path
    dataset: Dataset
    reading: Reading
    companions: Companions
    stems: Counter[str]
    frames: list[Frame] = field(default_factory=list)
    clouds: list[CloudFile] = field(default_factory=list)
    #: The label set that each labelled file implies.
    implied: list[LabelSet] = field(default_factory=list)
    declared: list[dict[str, Column]] = field(default_factory=list)

    def add(self, name: str) -> None:
        dataset, reading = self.dataset, self.reading
        for cloud in clouds.open_clouds(
            self.root / name,
            reading.stated.get("columns") or dataset.columns,
            reading.take("format"),
        ):
            if not cloud.names_own_fields:
                reading.take("columns")
            roles = find_roles(cloud, {**dataset.fields, **reading.take_fields()})
            opener, columns = self.companions.attach(
                name,
                partial(CloudContent, cloud, roles),
                frozenset(roles.columns),
                "label" in reading.take_fields(),
            )
            if roles.label_set is not None or "raw_label" in columns:
                self.implied.append(roles.label_set or NO_LABELS)
            self.declared.append(roles.declared)
            extras = {**cloud.extras, **roles.extras}
            extras |= {"byte_predictions": True} if dataset.byte_predictions else {}
            frame = self._frame(name, cloud.name, {**cloud.scene, **roles.scene, "extras": extras})
            self.frames.append(
                replace(frame, columns=columns, open=opener, place=partial(Place, cloud.pose))
            )
            self.clouds.append(cloud)

    def add_fault(self, name: str, fault: str) -> None:
        """A file that cannot be opened stops only the commands that select it."""
        self.frames.append(replace(self._frame(name, "0", {}), fault=fault))

    def _frame(self, name: str, scan: str, facts: dict[str, Any]) -> Frame:
        shared_stem = self.stems[stem_of(name)] > 1
        scene_name, frame_name, token = _names(self.root, name, scan, self.dataset, shared_stem)
        split = self.dataset.split_of(scene_name, (self.root.resolve() / name).as_posix())
        scene = self.dataset.make_scene(
            scene_name, self.dataset.provenance(NO_LABELS), **facts, split=split
        )
        return Frame(
            scene, frame_name, frozenset(), Content, token=token, file=str(self.root / name)
        )


def _names(
    root: Path, name: str, scan: str, dataset: Dataset, shared_stem: bool
) -> tuple[str, str, str]:
    """A file's scene, frame and token."""
    stem = PurePosixPath(stem_of(name))
    if dataset.scene and (found := dataset.scene.search((root.resolve() / name).as_posix())):
        groups = found.groupdict()
        token = re.sub(r"{(\w+)}", lambda group: groups.get(group[1]) or "", dataset.token)
        return found["scene"], groups.get("frame") or scan, token
    if dataset.files:
        return dataset.renames.get(stem.name, stem.name), scan, ""
    if name.lower().endswith(".bin"):
        # Raw scans in one folder are a drive.
        return str(stem.parent) if stem.parent.name else root.resolve().name, stem.name, ""
    return name if shared_stem else str(stem), scan, ""


def _label_set(dataset: Dataset, reading: Reading, implied: list[LabelSet]) -> LabelSet:
    """The user's, or else the dataset's, or else the one that every file implies."""
    label_set = dataset.label_set if reading.label_set is None else reading.label_set
    if label_set is not NO_LABELS or not implied:
        return label_set
    if any(found != implied[0] for found in implied):
        names = listed(dict.fromkeys(found.name for found in implied))
        raise DataError(
            f"the files of {dataset.name} have different label sets ({names}). "
            "Give them as separate sources, or name one for all with --label-set."
        )
    return implied[0]


def _from_source(frames: list[Frame], source: Provenance, splits: dict[str, str]) -> list[Frame]:
    scenes = {
        scene.name: replace(scene, source=source, split=splits.get(scene.name, scene.split))
        for scene in (frame.scene for frame in reversed(frames))
    }
    return [replace(frame, scene=scenes[frame.scene.name]) for frame in frames]
