"""What all our HDF5 files share: root attributes and the header."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import IO, Any

import h5py

from lidartools.core.columns import STANDARD, Column
from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance, Scene
from lidartools.core.sensor import Sensor
from lidartools.core.source import Header, Shard
from lidartools.core.version import FORMAT_VERSION, VERSION
from lidartools.store.checked import (
    Checked,
    damage_is_an_error,
    decode_texts,
    open_hdf5,
    write_texts,
)

LIBVER = ("v108", "v108")
#: The columns of format version 1, in the order in which its `info` results count them.
VERSION_1_COLUMNS = (
    "xyz", "intensity", "rgb", "ring", "firing", "label", "raw_label", "instance", "confidence",
    "prediction", "raw_prediction", "predicted_instance", "voxel", "row", "column", "cell",
)  # fmt: skip


@contextmanager
def creating(target: Path | IO[bytes]) -> Iterator[h5py.File]:
    # With no chunk cache, a full disk fails the write that meets it, not the close.
    file = h5py.File(target, "w", libver=LIBVER, locking=False, rdcc_nbytes=0)
    try:
        yield file
    except BaseException:
        with suppress(Exception):
            file.close()
        raise
    try:
        file.close()
    except RuntimeError as error:
        raise OSError(str(error)) from None


def seal(
    file: h5py.File,
    kind: str,
    header: Header,
    scenes: Iterable[Scene] = (),
    columns: Iterable[Column] = (),
    has_no_id: bool = False,
    least_version: int = 1,
    **more: Any,
) -> None:
    """Write the header, and last of all the attribute that says that the file is complete.

    `has_no_id` says that some raw id is `NO_ID`. `least_version` is what all else needs.
    """
    record = {"kind": kind, **asdict(header), **_scenes_to_json(scenes), **more}
    record["columns"] = [asdict(column) for column in columns or header.columns.values()]
    if kind != "stream":
        del record["inputs"], record["continues"]
    if not header.shard:
        del record["digests"]
    write_texts(file, "header", [json.dumps(record)])
    # A file says the oldest version whose readers understand all of it.
    is_new = any(column["name"] not in VERSION_1_COLUMNS for column in record["columns"])
    holds_points = kind in ("frames", "stream") or header.shard is not None
    file.attrs["version"] = max(2 if holds_points and (is_new or has_no_id) else 1, least_version)
    file.attrs["kind"] = kind
    file.attrs["producer"] = f"lidartools {VERSION}"
    file.attrs["label_set"] = json.dumps(record["label_set"])
    file.attrs["commands"] = "\n".join(header.commands).encode(errors="replace").decode()
    file.attrs["format"] = "lidartools"


def was_written_by_us(path: Path) -> bool:
    """Anything that is not plainly another program's HDF5 counts, so that damage is named."""
    with suppress(OSError), open_hdf5(path) as file:
        return "header" in file or "checksums" in file
    return True


@dataclass(frozen=True)
class Stored:
    """One of our files, open for reading."""

    file: h5py.File
    name: str
    record: dict[str, Any]
    #: The file on disk, unless it is in memory.
    raw: IO[bytes] | None = None

    @classmethod
    def open(cls, target: Path | IO[bytes], name: str) -> Stored:
        with damage_is_an_error(name):
            raw = io.FileIO(target) if isinstance(target, Path) else target
            file = open_hdf5(raw)
            version = file.attrs.get("version") if "format" in file.attrs else None
            if "header" not in file or version is None:
                raise DataError(f"{name} is not a complete lidartools file. Make it again.")
            if version > FORMAT_VERSION:
                raise DataError(
                    f"{name} has format version {version}, and lidartools {VERSION} reads up "
                    f"to {FORMAT_VERSION}. Upgrade lidartools."
                )
            record = json.loads(Checked(file, "header", name).read()[0])
            return cls(file, name, record, None if isinstance(raw, io.BytesIO) else raw)

    @property
    def kind(self) -> str:
        return self.record["kind"]

    @property
    def header(self) -> Header:
        record = self.record
        columns = map(Column.from_json, record.get("columns", ()))
        return Header(
            label_set=LabelSet.from_json(record["label_set"]),
            double=record["double"],
            layers=record["layers"],
            commands=tuple(record["commands"]),
            shard=record["shard"] and Shard(**record["shard"]),
            choices=tuple(record.get("choices", ())),
            columns={c.name: c for c in columns if c.name not in STANDARD},
            digests=record.get("digests", {}),
            passed_over=tuple(record.get("passed_over", ())),
            inputs=tuple(record.get("inputs", ())),
            continues=record.get("continues", False),
        )

    @property
    def scenes(self) -> dict[str, Scene]:
        sources = [_source_from_json(record) for record in self.record["sources"]]
        return {scene["name"]: _scene_from_json(scene, sources) for scene in self.record["scenes"]}

    def __contains__(self, path: str) -> bool:
        with damage_is_an_error(self.name, path):
            return path in self.file

    def members(self, group: str) -> list[str]:
        with damage_is_an_error(self.name, group):
            return list(self.file[group]) if group in self.file else []

    def checked(self, path: str) -> Checked:
        return Checked(self.file, path, self.name, self.raw)

    def array(self, path: str) -> Array:
        return self.checked(path).read()

    def verify(self, group: str = "") -> None:
        """Read every dataset that has checksums."""
        for member in self.members(f"checksums/{group}"):
            if isinstance(self.file.get(group + member), h5py.Group):
                self.verify(f"{group}{member}/")
            else:
                self.array(group + member)

    def texts(self, path: str) -> list[str]:
        return decode_texts(self.array(path))


def _scenes_to_json(scenes: Iterable[Scene]) -> dict[str, Any]:
    sources: list[Provenance] = []
    records = []
    for scene in scenes:
        if scene.source not in sources:
            sources.append(scene.source)
        record = {field.name: getattr(scene, field.name) for field in fields(scene)}
        sensor = scene.sensor and asdict(scene.sensor)
        records.append({**record, "source": sources.index(scene.source), "sensor": sensor})
    return {"sources": [asdict(source) for source in sources], "scenes": records}


def _source_from_json(record: dict[str, Any]) -> Provenance:
    typed = {
        "label_set": LabelSet.from_json(record["label_set"]),
        "classes": {int(raw_id): number for raw_id, number in record["classes"].items()},
    }
    return Provenance(**{**record, **typed})


def _scene_from_json(record: dict[str, Any], sources: list[Provenance]) -> Scene:
    typed = {
        "source": sources[record["source"]],
        "sensor": record["sensor"] and Sensor.from_json(record["sensor"]),
        "origin": record["origin"] and tuple(record["origin"]),
        "units": record["units"] and tuple(record["units"]),
    }
    return Scene(**{**record, **typed})
