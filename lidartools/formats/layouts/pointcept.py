"""Our exports for Pointcept, which say what each sample was. `split_clouds` reads any others."""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import BLOCK_POINTS, Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame, Place
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.scene import Provenance, Scene, usual_split
from lidartools.core.sensor import Sensor
from lidartools.core.shapes import misfit
from lidartools.core.source import Header, Source
from lidartools.formats.clouds import arrays
from lidartools.formats.clouds.values import whole_numbers
from lidartools.formats.dataset import OWN_DEFINITION, Dataset, load_dataset
from lidartools.formats.folders import natural
from lidartools.formats.reader import Reader
from lidartools.formats.sidecars import WithMissing

#: Beside a sample that we exported: what its frame was, and a map's rows without a position.
RECORD, MISSING = "lidartools.json", "missing.rows"
#: The column that each file gives.
_ASSETS = {
    "xyz": "coord",
    "intensity": "strength",
    "rgb": "color",
    "raw_label": "segment",
    "instance": "instance",
    "normal": "normal",
    LABEL_ORIGIN.name: LABEL_ORIGIN.name,
}
_VECTORS = {"xyz": "float32", "rgb": "uint16", "normal": "float32"}
_OTHERS = (Column("normal", "float32", (3,)), LABEL_ORIGIN)


class _Record(TypedDict):
    scene: str
    frame: str
    token: str
    time: float | None
    scan: bool
    sensor: dict[str, Any] | None
    crs: str | None
    synthetic: bool


def sample_name(frame: Frame) -> str:
    """Pointcept names a sample's predictions after its folder alone."""
    is_whole_scene = frame.name == "0" and not frame.scene.scan
    return (frame.scene.name if is_whole_scene else frame.key).replace("/", "_")


class Pointcept(Reader):
    name = "pointcept"
    looks_for = f"*/*/{RECORD}"

    def recognises(self) -> bool:
        return any((folder / RECORD).is_file() for folder in self._samples)

    @cached_property
    def _samples(self) -> list[Path]:
        for depth in range(3 if self.path.is_dir() else 0):
            if found := [f.parent for f in self.path.resolve().glob("*/" * depth + "coord.npy")]:
                return found
        return []

    def list_frames(self) -> Source:
        dataset = self._dataset()
        source = dataset.provenance(self.reading.label_set)
        records = {folder: _read_record(folder) for folder in self._samples}
        if any(record["synthetic"] for record in records.values()):
            source = replace(source, synthetic=True)
        scenes: dict[str, Scene] = {}
        frames = []
        for folder, record in records.items():
            name, split = record["scene"], usual_split(folder.parent.name)
            if name not in scenes:
                scenes[name] = _scene(dataset, source, record, split)
            columns = frozenset(c for c, a in _ASSETS.items() if (folder / f"{a}.npy").is_file())
            place = partial(_place, folder, record["time"])
            opener = partial(_open, folder)
            frames.append(
                Frame(scenes[name], record["frame"], columns, opener, place, record["token"], split)
            )
        frames.sort(key=lambda frame: (natural(frame.scene.name), natural(frame.name)))
        declared = {c.name: c for c in _OTHERS if any(c.name in f.columns for f in frames)}
        inputs = (*(f"{folder}/" for folder in self._samples), *dataset.inputs)
        header = Header(source.label_set, columns=declared, inputs=inputs)
        return _with_splits(Source(header, frames))

    def _dataset(self) -> Dataset:
        """A split or a sample of an export reads like the whole."""
        own = self._samples[0].parent.parent / OWN_DEFINITION
        if own.is_file() and not (self.stated and self.stated.inputs):
            return load_dataset(own)
        return self.stated or Dataset.unknown(self.path, self.name)


def _read_record(folder: Path) -> _Record:
    path = folder / RECORD
    if not path.is_file():
        raise DataError(
            f"{folder} lies in an export, but has no {RECORD} to say what it is. "
            "Move it out, or read every sample as a scene with --from files."
        )
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise DataError(f"{path} is damaged: {error}. Export the frames again.") from None
    if problem := misfit(record, _Record):
        raise DataError(f"{path} is damaged: {problem}. Export the frames again.")
    return record


def _scene(dataset: Dataset, source: Provenance, record: _Record, split: str) -> Scene:
    return dataset.make_scene(
        record["scene"],
        source,
        split=split,
        scan=record["scan"],
        sensor=Sensor.from_json(record["sensor"]) if record["sensor"] else None,
        crs=record["crs"],
        intensity_scale=1.0,
        extras={"fields": {"raw_label": "segment"}},
    )


def _with_splits(source: Source) -> Source:
    """A scene whose frames lie in several splits has none of its own."""
    divided = {frame.scene.name for frame in source.frames if frame.split != frame.scene.split}
    frames = [f if f.scene.name in divided else replace(f, split=None) for f in source.frames]
    return replace(source, frames=frames).with_scenes(
        lambda scene: replace(scene, split=None) if scene.name in divided else scene
    )


def _place(folder: Path, time: float | None) -> Place:
    path = folder / "pose.npy"
    pose = np.array(arrays.load(path), np.float64) if path.is_file() else None
    if pose is not None and pose.shape != (4, 4):
        raise DataError(f"{path} has shape {pose.shape}, and a pose is 4 x 4")
    return Place(pose, time)


def _open(folder: Path) -> Content:
    sample = _Sample(folder)
    return WithMissing(sample, folder / MISSING) if (folder / MISSING).is_file() else sample


class _Sample(Content):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = len(np.atleast_1d(arrays.load(folder / "coord.npy")))
        self.long = self._count > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        mapped = {name: self._asset(name) for name in columns}
        for start in range(0, max(self._count, 1), BLOCK_POINTS):
            rows = slice(start, start + BLOCK_POINTS)
            yield {name: self._typed(name, values[rows]) for name, values in mapped.items()}

    def _asset(self, column: str) -> Array:
        path = self._folder / f"{_ASSETS[column]}.npy"
        values, count = arrays.load(path), self._count
        shapes = [(count, 3)] if column in _VECTORS else [(count,), (count, 1)]
        if values.shape not in shapes or values.dtype.kind not in "iuf":
            raise DataError(
                f"{path} holds {values.dtype} of shape {values.shape}, and the points need "
                f"numbers of shape {shapes[0]}"
            )
        return values.reshape(shapes[0])

    def _typed(self, column: str, values: Array) -> Array:
        if column == LABEL_ORIGIN.name:
            return np.array(values, LABEL_ORIGIN.dtype)
        if column not in ("raw_label", "instance"):
            return np.array(values, _VECTORS.get(column, "float32"))
        ids = whole_numbers(np.array(values), f"{self._folder}: the ids in {_ASSETS[column]}.npy")
        return ids if column == "raw_label" else np.maximum(ids, 0)
