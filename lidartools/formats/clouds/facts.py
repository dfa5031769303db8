"""What our exports say of themselves, in formats that have no place of their own for it."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.sensor import Sensor
from lidartools.formats.clouds.cloud import Cells, CloudFile
from lidartools.formats.clouds.values import as_type

#: Starts each of our comments in a PLY or PCD header, and names our array in an .npz.
MARK = "lidartools"
#: Goes after the name of a CSV file, to name the file of its facts.
SIDECAR = ".lidartools.json"

#: Some readers of PLY hold a comment in 1,024 bytes.
_LINE = 200
_LARGEST = 2**26


@dataclass(frozen=True)
class StoredField:
    """A field, and the names that the format's limits made of it."""

    name: str
    parts: list[str]
    dtype: str
    shape: list[int]


@dataclass(frozen=True)
class Facts:
    #: None if there are no ids, or if they are all that is known of the classes.
    label_set: LabelSet | None = None
    #: The field of each role, as --label-field would name it.
    roles: dict[str, str] = field(default_factory=dict)
    #: The fields that have no role.
    others: list[StoredField] = field(default_factory=list)
    #: Values for `Scene`, and for its extras.
    scene: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    #: False if the coordinates were float32, and the format has no way to say so.
    double: bool = True

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any], path: Path) -> Facts:
        try:
            scene = dict(record["scene"])
            for name, restore in (
                ("sensor", Sensor.from_json),
                ("origin", _numbers),
                ("units", _numbers),
                ("intensity_scale", float),
            ):
                if scene.get(name):
                    scene[name] = restore(scene[name])
            return cls(
                LabelSet.from_json(record["label_set"]) if record["label_set"] else None,
                dict(record["roles"]),
                [StoredField(**entry) for entry in record["others"]],
                scene,
                dict(record["extras"]),
                bool(record["double"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path, error) from None

    def packed(self) -> str:
        """As a short line of ASCII."""
        return base64.b64encode(zlib.compress(json.dumps(self.to_json()).encode())).decode()

    @classmethod
    def unpacked(cls, text: str | bytes, path: Path) -> Facts:
        try:
            record = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST))
        except (ValueError, zlib.error) as error:
            raise _damaged(path, error) from None
        return cls.from_json(record, path)

    def comments(self, start: str) -> str:
        """As lines for a header, in which `start` opens a comment."""
        text = self.packed()
        return "".join(
            f"{start} {MARK} {text[i : i + _LINE]}\n" for i in range(0, len(text), _LINE)
        )

    @classmethod
    def in_comments(cls, lines: list[str], start: str, path: Path) -> Facts | None:
        words = [line.split() for line in lines]
        ours = [w[2] for w in words if len(w) == 3 and w[:2] == [start, MARK] and w[2].isascii()]
        # Every zlib stream of ours begins so, and a person's remark does not.
        return cls.unpacked("".join(ours), path) if ours and ours[0].startswith("eJ") else None


def _numbers(values: list[Any]) -> tuple[float, ...]:
    return tuple(float(value) for value in values)


def _damaged(path: Path, error: Exception) -> DataError:
    return DataError(
        f"{path}: what lidartools recorded of its label set and units is damaged ({error}). "
        "Export it again."
    )


def with_facts(cloud: CloudFile, facts: Facts | None) -> CloudFile:
    """The cloud as it was before its export. Fields may have been added or removed since."""
    if facts is None:
        return cloud
    others = {f.name: f for f in facts.others if all(part in cloud.fields for part in f.parts)}
    owners = {part: stored for stored in others.values() for part in stored.parts}
    fields = {}
    for name, dtype in cloud.fields.items():
        if stored := owners.get(name):
            fields[stored.name] = np.dtype((stored.dtype, tuple(stored.shape)))
        else:
            fields[name] = dtype

    def read(wanted: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        parts = {
            part: cells
            for name, cells in wanted.items()
            for part in (others[name].parts if name in others else [name])
        }
        for piece in cloud.read(parts):
            yield {
                name: _restored(others[name], piece, cloud.path) if name in others else piece[name]
                for name in wanted
            }

    roles = {role: name for role, name in facts.roles.items() if name in fields}
    known = replace(
        cloud,
        fields=fields,
        read=read,
        double=cloud.double and facts.double,
        scene={**cloud.scene, **facts.scene},
        extras={**facts.extras, **cloud.extras, "exported": True},
        roles=roles,
        plain=frozenset(others),
        kept=cloud.kept & others.keys(),
    )
    if classified := roles.get("label") or roles.get("prediction"):
        return replace(known, label_set=facts.label_set or NO_LABELS, label_set_field=classified)
    return known


def _restored(stored: StoredField, piece: dict[str, Array], path: Path) -> Array:
    parts = [piece[part] for part in stored.parts]
    values = np.stack(parts, axis=1) if len(parts) > 1 else parts[0]
    typed = as_type(values, stored.dtype, f"{path}: {stored.name}")
    return typed.reshape(len(typed), *stored.shape)
