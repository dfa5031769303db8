"""A network's classes for each pixel, cell, voxel or sample, from .npy files or HDF5."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array, Layer
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.clouds import arrays
from lidartools.formats.clouds.values import whole_numbers
from lidartools.ops.unproject import MAKERS
from lidartools.sources.ids import IdTable, prediction_table
from lidartools.sources.opening import is_stored
from lidartools.sources.prediction_files import find_files

#: Gives a frame's ids, and what to call them in a message.
Reader = Callable[[Frame, Layer], tuple[Array, str]]


class LayerPredictions:
    """With no path, they are the `prediction` that the user added to the layer itself."""

    def __init__(
        self,
        path: Path | None,
        layer: str,
        whole: Source,
        chosen: Source,
        reading: str | Path | None,
    ) -> None:
        self._layer, self._reading, self._label_set = (
            layer,
            reading or "class",
            whole.header.label_set,
        )
        self._tables: dict[str, IdTable] = {}
        self._read: Reader = _own
        if path is not None:
            self._read = (
                _from_hdf5(path, layer, whole)
                if is_stored(path)
                else _from_files(path, whole, chosen)
            )

    def __call__(self, frame: Frame, layer: Layer) -> Array:
        ids, name = self._read(frame, layer)
        shape = layer["label"].shape
        if ids.shape not in (shape, (1, *shape), (*shape, 1)):
            raise DataError(
                f"{name} has shape {ids.shape}, but the {self._layer} layer of {frame.key} has "
                f"{shape}. Give one class for each, made from these frames: run lidartools "
                f"{MAKERS[self._layer]} with the settings that the network was given."
            )
        source = frame.scene.source
        if source.name not in self._tables:
            self._tables[source.name] = prediction_table(source, self._label_set, self._reading)
        flat = whole_numbers(np.asarray(ids).reshape(-1), f"{name}: its classes")
        return self._tables[source.name](flat, name).reshape(shape)


def _own(frame: Frame, layer: Layer) -> tuple[Array, str]:
    if "prediction" not in layer:
        raise DataError("there are no classes to bring back. Give PREDICTIONS, or --truth.")
    return layer["prediction"], f"the prediction of {frame.key}"


def _from_files(root: Path, whole: Source, chosen: Source) -> Reader:
    files = find_files(root, whole.frames, chosen.frames, (".npy",)).files

    def path_of(frame: Frame) -> str:
        if (frame.scene.name, frame.name) not in files:
            raise DataError(
                f"{root} has no {frame.key}.npy. To bring back only some frames, select them "
                "with --split, --scenes or --frames-from."
            )
        return files[frame.scene.name, frame.name]

    for frame in chosen.frames:
        path_of(frame)
    return lambda frame, layer: (arrays.load(Path(path_of(frame))), path_of(frame))


def _from_hdf5(path: Path, layer: str, whole: Source) -> Reader:
    """One dataset, in the order of its own /frames table or else of the frames."""
    import h5py

    from lidartools.store.checked import damage_is_an_error, decode_texts

    with damage_is_an_error(str(path)):
        file = h5py.File(path, "r", locking=False)
        names = [
            n for n in (f"{layer}/prediction", "prediction", "predictions") if n in file
        ] or list(file)
        if len(names) != 1 or not isinstance(data := file[names[0]], h5py.Dataset):
            raise DataError(f"{path} needs one dataset called prediction. It has {listed(file)}.")
        keys = [frame.key for frame in whole.frames]
        if "frames/name" in file:
            columns = (decode_texts(file[f"frames/{name}"][()]) for name in ("scene", "name"))
            keys = list(map("/".join, zip(*columns, strict=True)))
        stated: Any = data.parent["offsets"][()] if "offsets" in data.parent else None
    position = {key: number for number, key in enumerate(keys)}

    @cache
    def offsets() -> Array:
        if stated is not None:
            return stated
        if whole.streamed:
            raise DataError(
                f"{path} has no `offsets` beside its rows, so give the frames as a file"
            )
        return np.cumsum([0, *(len(f.open().layer(layer)["label"]) for f in whole.frames)])

    def read(frame: Frame, own: Layer) -> tuple[Array, str]:
        ragged = own["label"].ndim == 1 and data.ndim == 1
        expected = offsets()[-1] if ragged else len(keys)
        if frame.key not in position or data.shape[:1] != (expected,):
            raise DataError(
                f"{path} has shape {data.shape} and no classes for {frame.key}: the frames need "
                f"{expected:,} rows. Run lidartools {MAKERS[layer]} on the frames that it was "
                "made for."
            )
        number = position[frame.key]
        with damage_is_an_error(str(path)):
            return data[slice(*offsets()[number : number + 2]) if ragged else number], str(path)

    return read
