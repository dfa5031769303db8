"""How frames lie in HDF5, in a plain file and in a pipe alike."""

from collections.abc import Callable, Iterable
from functools import partial

import h5py
import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame, Place
from lidartools.core.source import Header
from lidartools.kernels import packing
from lidartools.kernels.arrays import records
from lidartools.kernels.jit import numba_is_running
from lidartools.store.checked import write_array, write_texts
from lidartools.store.file import Stored

#: Groups with any number of rows for a frame. Each other layer has exactly one.
TABLES = ("points", "voxels", "voxel_classes", "sample", "recorded")


def point_rows(block: Block, columns: Iterable[Column]) -> Block:
    """The block in the declared types, with zeros in the columns that its frame lacks."""
    count = length(block)
    return {
        c.name: _as_type(block[c.name], c.dtype) if c.name in block else c.zeros(count)
        for c in columns
    }


def _as_type(values: Array, dtype: str) -> Array:
    if _is_cut_from_scan(values):
        return copy_into(np.empty(values.shape, dtype), values)
    return values.astype(dtype, copy=False)


def copy_into(target: Array, values: Array) -> Array:
    """Fill a contiguous array."""
    if not _is_cut_from_scan(values):
        target[...] = values
    elif numba_is_running() and _suits_kernel(values) and target.dtype == values.dtype:
        packing.copy_xyz(records(values), target)
    else:
        # NumPy copies three long columns much faster than many short rows.
        for axis in range(3):
            target[:, axis] = values[:, axis]
    return target


def _is_cut_from_scan(values: Array) -> bool:
    return values.shape[1:] == (3,) and not values.flags.c_contiguous


def _suits_kernel(xyz: Array) -> bool:
    scan = xyz.base
    is_records = isinstance(scan, np.ndarray) and scan.strides == xyz.strides
    return is_records and xyz.flags.writeable and xyz.dtype == np.float32


def layer_rows(content: Content, header: Header) -> dict[str, Layer]:
    groups = {}
    for group in header.layers:
        layer = dict(content.layer(group))
        if "xyz" in layer:
            layer["xyz"] = _as_type(layer["xyz"], header.column("xyz").dtype)
        groups[group] = layer if group in TABLES else {n: v[None] for n, v in layer.items()}
    return groups


def from_rows(group: str, rows: Layer) -> Layer:
    return rows if group in TABLES else {name: values[0, ...] for name, values in rows.items()}


def checked_rows(group: str, rows: Layer, header: Header, name: str) -> Layer:
    """Rows that kernels can index with. Another program may have added or changed them."""
    image = header.layers.get("range_image", {})
    bounds = {"label": (0, len(header.label_set) + 1)}
    if group == "points":
        bounds |= {"prediction": bounds["label"]}
        bounds |= {"row": (-1, image.get("height", 0)), "column": (-1, image.get("width", 0))}
    for member in bounds.keys() & rows.keys():
        values, (low, high) = rows[member], bounds[member]
        if values.dtype.kind not in "iu" or (
            values.size and not low <= values.min() <= values.max() < high
        ):
            raise DataError(
                f"{name}: /{group}/{member} must hold integers from {low} to {high - 1}"
            )
    kinds = {m: header.column(m).dtype for m in rows if group == "points" or m == "label"}
    return rows | {m: _exactly(rows[m], kinds[m], f"{name}: /{group}/{m}") for m in kinds}


def _exactly(values: Array, dtype: str, what: str) -> Array:
    if values.dtype == dtype:
        return values
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype)
    if converted.dtype.kind != "f" and (converted != values).any():
        raise DataError(f"{what} must hold whole numbers that fit {dtype}")
    return converted


def write_frame_table(file: h5py.File, frames: list[Frame]) -> None:
    write_texts(file, "frames/scene", [frame.scene.name for frame in frames])
    write_texts(file, "frames/name", [frame.name for frame in frames])
    write_texts(file, "frames/columns", [",".join(sorted(frame.columns)) for frame in frames])
    for name in ("token", "split"):
        if any(texts := [getattr(frame, name) or "" for frame in frames]):
            write_texts(file, f"frames/{name}", texts)
    places = [frame.place() for frame in frames]
    if any(place.pose is not None for place in places):
        poses = [np.full((4, 4), np.nan) if place.pose is None else place.pose for place in places]
        write_array(file, "frames/pose", np.array(poses))
    if any(place.time is not None for place in places):
        write_array(file, "frames/time", np.array([place.time for place in places], np.float64))


def read_frame_table(stored: Stored, open_frame: Callable[[int], Content]) -> list[Frame]:
    scenes = stored.scenes
    names = stored.texts("frames/name")
    tokens, splits = (
        stored.texts(path) if path in stored else [""] * len(names)
        for path in ("frames/token", "frames/split")
    )
    poses, times = (
        stored.array(path) if path in stored else None for path in ("frames/pose", "frames/time")
    )
    listed = stored.texts("frames/columns")
    columns = {text: frozenset(filter(None, text.split(","))) for text in set(listed)}

    def place(i: int) -> Place:
        return Place(
            None if poses is None or np.isnan(poses[i, 0, 0]) else poses[i],
            None if times is None or np.isnan(times[i]) else float(times[i]),
        )

    return [
        Frame(
            scenes[scene], names[i], columns[listed[i]],
            partial(open_frame, i), partial(place, i), tokens[i], splits[i] or None,
        )
        for i, scene in enumerate(stored.texts("frames/scene"))
    ]  # fmt: skip
