"""Labels and instances that lie beside a point cloud, in files of their own."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.formats import sidecars
from lidartools.formats.dataset import Dataset
from lidartools.formats.reading import Reading

_SIDECARS = (".labels", ".label")


def stem_of(name: str) -> str:
    """A file's path without its endings."""
    return str(PurePosixPath(name).with_suffix("")).removesuffix(".pcd").removesuffix(".copc")


def label_files_beside(cloud: Path, dataset: Dataset) -> list[str]:
    """Found by name, since listing the folder would be slow for each of many files in it."""
    stem = stem_of(cloud.name)
    stems = dict.fromkeys([stem, cloud.stem, dataset.renames.get(stem, stem)])
    names = [stem + suffix for stem in stems for suffix in _suffixes(dataset)]
    return [name for name in names if cloud.with_name(name).is_file()]


def _suffixes(dataset: Dataset) -> tuple[str, ...]:
    return (dataset.labels_beside,) if dataset.labels_beside else _SIDECARS


class Companions:
    def __init__(self, root: Path, names: list[str], dataset: Dataset, reading: Reading) -> None:
        self._root, self._dataset, self._reading = root, dataset, reading
        found = [name for name in names if name.endswith(_suffixes(dataset))]
        # A dataset's label archive may unpack into a folder of its own.
        self._anywhere = bool(dataset.labels_beside)
        self._files = {self._key(name): root / name for name in found}
        #: The files that frames read.
        self.inputs: list[Path] = []

    def _key(self, name: str) -> str:
        stem = PurePosixPath(stem_of(name)).name
        return self._dataset.renames.get(stem, stem) if self._anywhere else stem_of(name)

    def attach(
        self, name: str, opener: sidecars.Opener, columns: frozenset[str], stated: bool
    ) -> tuple[sidecars.Opener, frozenset[str], dict[str, str]]:
        """The frame's opener and columns, and the file of its labels if they have one.

        `stated` says whether the user named the label field.
        """
        path, fields = self._root / name, {}
        file = self._files.get(self._key(name))
        if file and "raw_label" in columns and not (stated or self._dataset.files):
            raise DataError(
                f"{path} has a label field, and {file.name} lies beside it. "
                "Name the field with --label-field, or give --label-field none for the file."
            )
        if file and "raw_label" not in columns:
            ids = self._ids(file)
            opener, columns = ids.joining(opener, str(path)), columns | ids.columns
            fields["raw_label"] = f"*{file.suffix}"
        if self._dataset.instances == "thousands" and "instance" in columns:
            opener = partial(_without_thousands, opener)
        if self._dataset.instances == "scannet" and (files := _scannet_files(path)):
            segments = sidecars.Computed(files[0], "instance", partial(_scannet_instances, *files))
            opener, columns = segments.joining(opener, str(path)), columns | {"instance"}
            self.inputs += files
        return opener, columns, fields

    def alone(self) -> Iterator[Frame]:
        """Frames of labels without points, which are enough for scoring."""
        dataset = self._dataset
        for name, file in self._files.items() if self._anywhere else ():
            ids, extras = self._ids(file), {"fields": {"raw_label": f"*{file.suffix}"}}
            scene = dataset.make_scene(name, dataset.provenance(), extras=extras)
            yield Frame(scene, "0", ids.columns, ids.open)

    def _ids(self, file: Path) -> sidecars.IdFile:
        self.inputs.append(file)
        stated = self._reading.stated.get("label_type") or self._dataset.label_type
        ids = sidecars.IdFile(file, "raw_label", "instance", label_type=stated)
        if ids.label_type == stated:
            self._reading.take("label_type")
        return ids


def _without_thousands(opener: sidecars.Opener) -> Content:
    return sidecars.Changed(opener(), "instance", lambda instance: instance % 1000)


def _scannet_files(mesh: Path) -> tuple[Path, Path] | None:
    scan = mesh.name.split("_vh_clean")[0]
    segments = mesh.with_name(f"{scan}_vh_clean_2.0.010000.segs.json")
    groups = mesh.with_name(f"{scan}.aggregation.json")
    return (segments, groups) if segments.is_file() and groups.is_file() else None


def _scannet_instances(segments: Path, groups: Path) -> Array:
    """Each vertex lies in a segment, and each object is a group of segments."""
    try:
        segment = np.array(json.loads(segments.read_bytes())["segIndices"], np.int64)
        objects = json.loads(groups.read_bytes())["segGroups"]
        owner = {member: n for n, group in enumerate(objects, 1) for member in group["segments"]}
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{segments} or {groups.name} is not ScanNet's JSON: {error}") from None
    distinct, position = np.unique(segment, return_inverse=True)
    return np.array([owner.get(member, 0) for member in distinct.tolist()], np.int32)[position]
