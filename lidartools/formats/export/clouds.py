"""PLY, PCD, NumPy and CSV files, each of one frame."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array, concatenate, length
from lidartools.core.errors import require
from lidartools.core.scene import Scene
from lidartools.formats.clouds import ply
from lidartools.formats.clouds.facts import MARK, SIDECAR, Facts
from lidartools.formats.export.fields import RGB, Fields, FrameFields, Target
from lidartools.formats.export.table import WIDENED, FieldPlan, Limits

_COUNT_WIDTH = 12
_PLY_NAMES = {dtype: name for name, dtype in ply.TYPES.items()}


def _one_word(name: str) -> str:
    return re.sub(r"[^!-~]", "_", name)


def _plain_word(name: str) -> str:
    """pypcd4 ends its list of fields at any other character."""
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)


def _as_heading(name: str) -> str:
    """A spreadsheet would run a cell that starts with one of these signs."""
    return re.sub(r"^[=+@\s-]|\s$|[\0-\x1f\ud800-\udfff]", "_", name)


def _as_member(name: str) -> str:
    return re.sub(r"[/\\\0-\x1f\ud800-\udfff]", "_", name)


# CloudCompare loads a property as a scalar field without asking if it has this prefix.
_PLY = Limits(_one_word, WIDENED | {"int64": "float64", "uint64": "float64"}, role_prefix="scalar_")
_PCD = Limits(_plain_word, WIDENED, math.inf, reserved=("rgb",))
_NPZ = Limits(_as_member, {}, math.inf, reserved=("xyz", "rgb", MARK))
_CSV = Limits(_as_heading, WIDENED)


def _tabulate(
    frame: FrameFields, target: Target, limits: Limits, brightest: int = 255
) -> tuple[Facts, Iterator[Fields]]:
    pieces = frame.pieces(brightest)
    first = next(pieces)
    table = FieldPlan(first, target, limits)
    facts = target.facts(table.roles, list(table.others.values()))
    facts = replace(facts, double=first.roles["x"].dtype != np.float32)
    if frame.color and (frame.color != "source" or target.scene.extras.get("painted")):
        # Colours that show the classes must not be taken for the sensor's, and trained on.
        facts.extras["painted"] = True
    return facts, map(table.fields, chain([first], pieces))


def write_ply(frame: FrameFields, path: Path, target: Target) -> None:
    facts, pieces = _tabulate(frame, target, _PLY)
    comments = facts.comments("comment")

    def header(dtype: np.dtype[Any], count: int) -> str:
        properties = "".join(
            f"property {_PLY_NAMES[dtype[name].name]} {name}\n" for name in dtype.names or ()
        )
        padding = " " * (_COUNT_WIDTH - len(str(count)))
        return (
            f"ply\nformat binary_little_endian 1.0\ncomment written by{padding}lidartools\n"
            f"{comments}element vertex {count}\n{properties}end_header\n"
        )

    _write_records(pieces, path, header)


def write_pcd(frame: FrameFields, path: Path, target: Target) -> None:
    facts, pieces = _tabulate(frame, target, _PCD)
    comments = facts.comments("#")
    position = " ".join(f"{value:.17g}" for value in target.scene.origin or (0, 0, 0))

    def header(dtype: np.dtype[Any], count: int) -> str:
        names = dtype.names or ()
        padding = " " * 2 * (_COUNT_WIDTH - len(str(count)))
        lines = [
            f"# .PCD v0.7{padding}",
            f"{comments}VERSION 0.7",
            "FIELDS " + " ".join(names),
            "SIZE " + " ".join(str(dtype[name].base.itemsize) for name in names),
            "TYPE " + " ".join(dtype[name].base.kind.upper() for name in names),
            "COUNT " + " ".join(str(math.prod(dtype[name].shape)) for name in names),
            f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT {position} 1 0 0 0\nPOINTS {count}\nDATA binary\n",
        ]
        return "\n".join(lines)

    _write_records(map(_with_packed_color, pieces) if frame.color else pieces, path, header)


def _with_packed_color(fields: Fields) -> Fields:
    red, green, blue = (fields.pop(name).astype(np.uint32) for name in RGB)
    fields["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    return fields


def _write_records(
    pieces: Iterator[Fields], path: Path, header: Callable[[np.dtype[Any], int], str]
) -> None:
    """The count is known only at the end, so `header` must be as long for one count as another."""
    first = next(pieces)
    dtype = np.dtype([(name, v.dtype.newbyteorder("<"), v.shape[1:]) for name, v in first.items()])
    count = 0
    with path.open("wb") as file:
        file.write(header(dtype, 0).encode())
        for fields in chain([first], pieces):
            rows = np.empty(length(fields), dtype)
            for name, values in fields.items():
                rows[name] = values
            file.write(rows.view(np.uint8).data)
            count += len(rows)
        file.seek(0)
        file.write(header(dtype, count).encode())


def write_npz(frame: FrameFields, path: Path, target: Target) -> None:
    deep = frame.color == "source" and target.scene.rgb_scale == 65535
    facts, pieces = _tabulate(frame, target, _NPZ, 65535 if deep else 255)
    fields = concatenate(list(pieces))
    arrays = {"xyz": np.column_stack([fields.pop(axis) for axis in "xyz"])}
    if frame.color:
        arrays["rgb"] = np.column_stack([fields.pop(channel) for channel in RGB])
    for stored in facts.others:
        (name,) = stored.parts
        fields[name] = fields[name].reshape(len(fields[name]), *stored.shape)
    arrays |= {**fields, MARK: np.array(facts.packed().encode())}
    # np.savez takes arrays as keywords, so that none could be called `file`.
    method = zipfile.ZIP_DEFLATED if target.compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)


def write_csv(frame: FrameFields, path: Path, target: Target) -> None:
    """Its facts go in a file beside it, since a comment would stop other programs."""
    pyarrow, arrow_csv = (require(n, "formats", "writing CSV") for n in ("pyarrow", "pyarrow.csv"))
    facts, pieces = _tabulate(frame, target, _CSV)
    first = next(pieces)
    heading = io.StringIO()
    csv.writer(heading, lineterminator="\n").writerow(first)
    with path.open("wb") as file:
        file.write(heading.getvalue().encode())
        for fields in chain([first], pieces):
            table = pyarrow.table({name: _in_digits(values) for name, values in fields.items()})
            arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=False))
    if not path.is_file():
        target.lost.append("the label set, units and CRS")
    elif _says_something(facts, target.scene):
        point = [float(first[axis][0]) for axis in "xyz"] if length(first) else []
        record = {"first_point": [v if math.isfinite(v) else None for v in point]}
        lines = [
            f"{json.dumps(key)}: {json.dumps(value)}"
            for key, value in {**record, "names": list(first), **facts.to_json()}.items()
        ]
        path.with_name(path.name + SIDECAR).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _in_digits(values: Array) -> Array:
    """Large whole numbers, which pyarrow would write with an exponent if they stayed floats."""
    if values.dtype != np.float64 or not len(values) or not float(values[0]).is_integer():
        return values
    whole = abs(values).max() < 2**53 and (values == np.rint(values)).all()
    return values.astype(np.int64) if whole else values


def _says_something(facts: Facts, scene: Scene) -> bool:
    """Whether reading the CSV alone would give something else."""
    bare = Scene(scene.name, scene.source)
    usual_scene = all(getattr(bare, name) == value for name, value in facts.scene.items())
    usual_names = all(role == name for role, name in facts.roles.items())
    more = (
        facts.label_set
        or facts.others
        or facts.extras
        or facts.roles.keys() & {"confidence", "firing"}
    )
    return bool(more) or not (usual_scene and usual_names)
