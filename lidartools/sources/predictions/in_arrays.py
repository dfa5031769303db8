"""Predictions that are ids or scores alone, in a file for each frame or one for all."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, length
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.clouds.values import whole_numbers
from lidartools.formats.sidecars import IdFile
from lidartools.ops.unproject import MAKERS
from lidartools.sources.predictions import arrays
from lidartools.sources.predictions.files import Key, counts_from_zero, key_of
from lidartools.sources.predictions.output import Output
from lidartools.sources.request import Request


def output_of_stacked(path: Path, whole: Source, request: Request) -> Output:
    stacked = arrays.StackedArrays(path, [*MAKERS, "points"], request.prediction_field)
    read = stacked.by_frame(whole, _count_points)
    width = stacked.shape[-1] if stacked.dtype.kind == "f" and stacked.shape[1:] > (1,) else 0
    frames = {
        key_of(f): _array_frame(f, f"{path} ({f.key})", partial(read, f), width)
        for f in whole.frames
    }
    return Output(
        frames, f"the dataset {stacked.name} of {path.name}", _column(width), width, is_bare=True
    )


def _count_points(frame: Frame) -> int:
    column = "label" if "label" in frame.columns else "xyz"
    return sum(map(length, frame.open().blocks({column})))


def output_of_bare_files(
    root: Path, paths: dict[Key, str], truth: Source, field: str | None, label_type: str
) -> Output:
    def is_array(path: str) -> bool:
        return path.endswith(arrays.SUFFIXES) and not path.endswith("_panoptic.npz")

    first = next(iter(paths.values()))
    if field and (not is_array(first) or first.endswith((".npy", ".json"))):
        raise UsageError(f"{root} has no field or folder {field}. Drop --prediction-field.")
    width = _width_of(arrays.load_array(Path(first), field)) if is_array(first) else 0
    in_bytes = any(scene.extras.get("byte_predictions") for scene in truth.scenes.values())
    frames = {}
    for key, path in paths.items():
        if is_array(path):
            load = partial(arrays.load_array, Path(path), field)
            frames[key] = _array_frame(truth.frames[0], path, load, width)
        else:
            ids = IdFile(path, "raw_prediction", "predicted_instance", in_bytes, label_type)
            if path == first and (own := next((f for f in truth.frames if key_of(f) == key), None)):
                ids.confirm_type(partial(_count_points, own))
            frames[key] = Frame(truth.frames[0].scene, key[1], ids.columns, ids.open, file=path)
    place = f"the highest scores in {_place_of(root, paths)}" if width else _place_of(root, paths)
    doubt = ""
    if (
        is_array(first)
        and first.endswith(".npz")
        and (name := arrays.unnamed_points(Path(first), field))
    ):
        doubt = (
            f"{first}: {name} may be coordinates, in an order of their own. Call that array xyz "
            "or, if the rows are the truth's, add --match order."
        )
    reading = _training_ids(truth) if counts_from_zero(first) and not width else None
    return Output(frames, place, _column(width), width, is_bare=True, reading=reading, doubt=doubt)


def _training_ids(truth: Source) -> str:
    """A framework counts from 0 the classes of the dataset that it was given."""
    scene = truth.frames[0].scene
    if scene.extras.get("fields", {}).get("raw_label") in ("segment", "segment20"):
        return "raw"
    own = scene.source.label_set
    return "zero-based" if own == truth.header.label_set or not own.ids else "source-zero-based"


def _place_of(root: Path, paths: dict[Key, str]) -> str:
    if root.is_file():
        return f"the file {root.name}"
    (scene, _), path = next(iter(paths.items()))
    folders = Path(path).parent.relative_to(root).parts
    general = ["*" if name == scene.rpartition("/")[2] else name for name in folders]
    return f"the folder {'/'.join([root.resolve().name, *general])}/"


def _column(width: int) -> str:
    return "scores" if width else "raw_prediction"


def _width_of(array: Array) -> int:
    """How many scores each point has, or 0 for an array of ids."""
    long_axes = [size for size in array.shape if size != 1]
    return array.shape[-1] if array.dtype.kind == "f" and len(long_axes) > 1 else 0


def _array_frame(like: Frame, name: str, load: Callable[[], Array], width: int) -> Frame:
    opener = partial(_ArrayContent, name, load, width)
    return Frame(like.scene, like.name, frozenset({_column(width)}), opener, file=name)


class _ArrayContent(Content):
    def __init__(self, name: str, load: Callable[[], Array], width: int) -> None:
        array = load()
        rows = array.shape[:-1] if width else array.shape
        if sum(size != 1 for size in rows) > 1 or (width and array.shape[-1:] != (width,)):
            wanted = f"{width:,} scores" if width else "one id"
            raise DataError(
                f"{name} has shape {array.shape}, not {wanted} for each point. "
                "For classes per pixel or cell, run `lidartools unproject` first."
            )
        self._name, self._width = name, width
        self._rows = array.reshape(-1, width) if width else array.reshape(-1)
        self.long = len(self._rows) > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for start in range(0, max(len(self._rows), 1), BLOCK_POINTS):
            rows = np.asarray(self._rows[start : start + BLOCK_POINTS])
            values = rows if self._width else whole_numbers(rows, f"{self._name}: its ids")
            yield dict.fromkeys(columns, values)
