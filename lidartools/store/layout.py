"""How frames lie in HDF5, in a plain file and in a pipe alike."""

from collections.abc import Callable, Iterable
from functools import partial

import h5py
import numpy as np

from lidartools.core.errors import DataError
from lidartools.core.frame import COLUMNS, Array, Block, Content, Frame, Layer, Place, length
from lidartools.core.source import Header
from lidartools.store.checked import write_array, write_texts
from lidartools.store.file import Stored

#: Groups with any number of rows for a frame. Each other layer has exactly one.
TABLES = ("points", "voxels", "voxel_classes", "sample")


def all_columns(frames: Iterable[Frame]) -> list[str]:
    present = set().union(*{frame.columns for frame in frames})
    return [name for name in COLUMNS if name in present]


def blank(column: str, count: int, header: Header) -> Array:
    """What stands in a column for the points of a frame that lacks it."""
    return _at_width(column, np.zeros(count, COLUMNS[column]), header)


def point_rows(block: Block, columns: list[str], header: Header) -> Block:
    count = length(block)
    return {
        name: _at_width(name, block[name], header) if name in block else blank(name, count, header)
        for name in columns
    }


def layer_rows(content: Content, header: Header) -> dict[str, Layer]:
    return {
        group: {
            name: _at_width(name, values if group in TABLES else values[None], header)
            for name, values in content.layer(group).items()
        }
        for group in header.layers
    }


def from_rows(group: str, rows: Layer) -> Layer:
    return rows if group in TABLES else {name: values[0, ...] for name, values in rows.items()}


def sound(group: str, rows: Layer, header: Header, name: str) -> Layer:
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
    kinds = {m: COLUMNS[m].base for m in rows if m != "xyz" and (group == "points" or m == "label")}
    return {m: values.astype(kinds.get(m, values.dtype), copy=False) for m, values in rows.items()}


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
    if "points/prediction" in stored and "checksums/points/prediction" not in stored:
        # The user's own, in place of any that we wrote.
        stale = {"raw_prediction", "predicted_instance"}
        columns = {text: own - stale | {"prediction"} for text, own in columns.items()}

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


def _at_width(name: str, values: Array, header: Header) -> Array:
    if name != "xyz":
        return values
    wanted = np.dtype(np.float64 if header.double else np.float32)
    if values.ndim == 2 and not values.flags.c_contiguous:
        # Cut from a scan. NumPy copies three long columns much faster than many short rows.
        packed = np.empty(values.shape, wanted)
        for axis in range(3):
            packed[:, axis] = values[:, axis]
        return packed
    return values.astype(wanted, copy=False)
