"""Dataset definitions: the YAML that says how a layout is filled in."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from lidartools.core import document
from lidartools.core.augmented import AUGMENTED
from lidartools.core.document import Node
from lidartools.core.errors import DataError
from lidartools.core.label_files import load_label_set, parse_label_set
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.scene import Provenance, Scene
from lidartools.core.sensor import Sensor, load_sensor
from lidartools.formats.binary import POINT_TYPES
from lidartools.formats.packed_labels import LABEL_TYPES

#: A folder with a file of this name says for itself what it holds.
OWN_DEFINITION = "lidartools.yaml"
FIELD_ROLES = ("label", "instance", "prediction", "intensity", "confidence")

_OF_SCANS = ("sequences", "nuscenes")
#: Earlier exports did not say `exported`, and always had these keys.
_OF_EXPORTS = ("name", "layout", "scan", "synthetic", "splits", "folders")
_FOLDERS = {"scans": "velodyne", "labels": "labels", "predictions": "predictions"}
_KEYS = (
    "name title layout label_set sensor scan intensity_scale synthetic splits split_lists "
    "folders parent files recognise scene renames fields columns labels_beside instances "
    "token byte_predictions exported crs point_type label_type channel augmented"
)


@dataclass(frozen=True)
class Dataset:
    """docs/datasets.md describes each key."""

    name: str
    title: str
    #: Empty if the folder is to show it.
    layout: str = "files"
    label_set_node: Node | None = None
    sensor: str = ""
    scan: bool | None = None
    intensity_scale: float | None = None
    synthetic: bool = False
    splits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    split_lists: dict[str, str] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=lambda: dict(_FOLDERS))
    parent: str = ""
    files: tuple[str, ...] = ()
    recognise: tuple[str, ...] = ()
    scene: re.Pattern[str] | None = None
    renames: dict[str, str] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    labels_beside: str = ""
    instances: str = ""
    token: str = ""
    byte_predictions: bool = False
    exported: bool = False
    augmented: tuple[str, ...] = ()
    crs: str = ""
    point_type: str = ""
    label_type: str = ""
    channel: str = ""
    #: Whether we chose the sensor and the intensity scale, which the values must then bear out.
    presumed: bool = False
    #: The definition's file, and those that it names.
    inputs: tuple[str, ...] = ()

    @classmethod
    def unknown(cls, path: Path, layout: str = "files") -> Dataset:
        """A definition that says nothing but a layout."""
        name = path.resolve().name.split(".")[0] or layout
        return cls(name, layout, layout)

    @cached_property
    def label_set(self) -> LabelSet:
        node = self.label_set_node
        if node is None:
            return NO_LABELS
        if isinstance(node.value, dict):
            return parse_label_set(node, self.name)
        return load_label_set(_beside(node))

    @cached_property
    def usual_sensor(self) -> Sensor | None:
        return load_sensor(self.sensor) if self.sensor else None

    def split_of(self, *names: str) -> str | None:
        """The first split with a pattern that matches a scene's name or path."""
        for split, patterns in self.splits.items():
            if any(fnmatchcase(name, pattern) for pattern in patterns for name in names):
                return split
        return None

    def find_split_lists(self, folders: Sequence[Path]) -> dict[str, Path]:
        """Each split's list file, from the first of the folders that has it."""
        found = {}
        for split, name in self.split_lists.items():
            if path := next((f / name for f in folders if (f / name).is_file()), None):
                found[split] = path
        return found

    def listed_splits(self, lists: dict[str, Path]) -> dict[str, str]:
        """The split of each `scene` or `scene/frame` that the list files name."""
        splits: dict[str, str] = {}
        for split, path in lists.items():
            for line in map(str.strip, read_text(path).splitlines()):
                if line and not line.startswith("#"):
                    splits |= dict.fromkeys(self._keys_of(line.replace("\\", "/")), split)
        return splits

    def _keys_of(self, line: str) -> list[str]:
        """A line is a scene's name, or starts with the path of a frame's file."""
        path = PurePosixPath(line.split()[0])
        if self.scene and (found := self.scene.search(str(path))):
            frame = found.groupdict().get("frame")
            return [f"{found['scene']}/{frame}" if frame else found["scene"]]
        return [line, f"{path.parts[0]}/{path.stem}" if path.parts[1:] else path.name]

    def provenance(self, label_set: LabelSet | None = None, assumed: str = "") -> Provenance:
        native = self.label_set if label_set is None else label_set
        return Provenance(self.name, self.name, native, native.ids, assumed, self.synthetic)

    def make_scene(self, name: str, source: Provenance, **known: Any) -> Scene:
        """A scene with what the definition says, over what its file said."""
        stated: dict[str, Any] = {
            "scan": self.layout in _OF_SCANS if self.scan is None else self.scan,
            "sensor": self.usual_sensor,
            "intensity_scale": self.intensity_scale,
            "crs": self.crs,
        }
        if self.exported:
            stated["extras"] = {**known.get("extras", {}), "exported": True}
        if self.augmented:
            extras = stated.get("extras") or known.get("extras", {})
            stated["extras"] = {**extras, AUGMENTED: list(self.augmented)}
        facts = {"split": self.split_of(name), **known, **{k: v for k, v in stated.items() if v}}
        return Scene(name, source, **facts)


def read_text(path: Path) -> str:
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise DataError(f"{path} is not UTF-8 text. If it is UTF-16, save it as UTF-8.")
    return text


@cache
def built_in_datasets() -> list[Dataset]:
    return [load_dataset(name) for name in document.built_in("datasets")]


def load_dataset(name: str | Path) -> Dataset:
    path = document.locate(name, "datasets", "dataset")
    node = document.read(path)
    node.only(*_KEYS.split())
    if not node.items():
        raise node.error("the definition is empty")
    node.get("folders").only(*_FOLDERS, "tags")
    node.get("fields").only(*FIELD_ROLES)
    files = node.get("files").texts()
    layout = node.get("layout", "files" if files else "").text()

    beside = [node.get(key).value for key in ("sensor", "label_set")]
    named = [path.parent / value for value in beside if isinstance(value, str)]

    def mapping(key: str) -> dict[str, str]:
        return {name: value.text() for name, value in node.get(key).items()}

    return Dataset(
        name=node.get("name").text() or path.stem,
        title=node.get("title").text() or path.stem,
        layout=layout,
        label_set_node=node["label_set"] if node.get("label_set").value else None,
        sensor=_beside(node["sensor"]) if "sensor" in node else "",
        scan=node["scan"].flag() if "scan" in node else None,
        intensity_scale=_scale(node["intensity_scale"]) if "intensity_scale" in node else None,
        synthetic=node.get("synthetic").flag(),
        splits={split: scenes.texts() for split, scenes in node.get("splits").items()},
        split_lists=mapping("split_lists"),
        folders={**_FOLDERS, **mapping("folders")},
        parent=node.get("parent").text(),
        files=files,
        recognise=node.get("recognise").texts() or files,
        scene=_pattern(node["scene"]) if "scene" in node else None,
        renames=mapping("renames"),
        fields=mapping("fields"),
        columns=node.get("columns").texts(),
        labels_beside=node.get("labels_beside").text(),
        instances=node.get("instances").choice(("", "scannet", "thousands")),
        token=node.get("token").text(),
        byte_predictions=node.get("byte_predictions").flag(),
        exported=node.get("exported", str(all(key in node for key in _OF_EXPORTS))).flag(),
        augmented=node.get("augmented").texts(),
        crs=node.get("crs").text(),
        point_type=node.get("point_type").choice(("", *POINT_TYPES)),
        label_type=node.get("label_type").choice(("", *LABEL_TYPES)),
        channel=node.get("channel").text(),
        presumed=path.is_relative_to(document.DATA),
        inputs=tuple(str(file.absolute()) for file in (path, *named) if file.is_file()),
    )


def _beside(node: Node) -> str:
    """A built-in name, or a path from the definition's own folder."""
    path = Path(node.file).parent / node.text()
    return str(path) if path.is_file() else node.text()


def _scale(node: Node) -> float:
    if node.number() <= 0:
        raise node.error("the intensity of a full return is above 0")
    return node.number()


def _pattern(node: Node) -> re.Pattern[str]:
    try:
        pattern = re.compile(node.text())
    except re.error as error:
        raise node.error(f"not a regular expression: {error}") from None
    if "scene" not in pattern.groupindex:
        raise node.error("the expression needs a group (?P<scene>...)")
    return pattern
