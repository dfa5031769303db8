"""A model's output as bare arrays: .npy, .npz, and HDF5 that another program wrote."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.clouds import arrays
from lidartools.sources.probabilities import SCORE_NAMES

HDF5 = (".h5", ".hdf5")
SUFFIXES = (".npy", ".npz", ".json", *HDF5)
_POINTS = {"x", "xyz", "points", "coord", "coords", "coordinates", "pos", "positions", "data"}
_NAMES = ("prediction", "predictions", "pred", "preds", *SCORE_NAMES)
_NOT_POINTS = {*_NAMES, "rgb", "color", "colors", "normal", "normals", "offset", "offsets"}


def load_array(path: Path, named: str | None) -> Array:
    """One frame's array. `named` chooses among the several that a file may hold."""
    if path.suffix == ".npy":
        return arrays.load(path)
    if path.suffix == ".json":
        return _inferred_mask(path)
    if path.suffix in HDF5:
        return StackedArrays(path, ["points"], named).read(slice(None))
    try:
        with np.load(path) as archive:
            return archive[choose_array(path, archive.files, named)]
    except (ValueError, EOFError, BadZipFile) as error:
        raise DataError(f"{path} cannot be read as a NumPy archive: {error}") from None


def _inferred_mask(path: Path) -> Array:
    """The ids in a file of MMDetection3D's inferencer."""
    try:
        return np.array(json.loads(path.read_bytes())["pts_semantic_mask"], np.float64)
    except (ValueError, KeyError, TypeError):
        raise DataError(
            f"{path} is not JSON with a list of ids called pts_semantic_mask, as MMDetection3D's "
            "segmenters write"
        ) from None


def has_points(archive: Path) -> bool:
    """Whether a .npz is a cloud, and not a model's output alone."""
    with suppress(BadZipFile), ZipFile(archive) as file:
        names = [_bare(name.removesuffix(".npy")) for name in file.namelist()]
        return len(names) > 1 and not _POINTS.isdisjoint(names)
    return False


def unnamed_points(archive: Path, named: str | None) -> str | None:
    """An array beside the predictions that has the shape of coordinates, if there is one."""
    with np.load(archive) as arrays:
        chosen = choose_array(archive, arrays.files, named)
        others = [n for n in arrays.files if n != chosen and _bare(n) not in _NOT_POINTS]
        rows = len(arrays[chosen]) if others else 0
        return next(
            (n for n in others if arrays[n].shape == (rows, 3) and arrays[n].dtype.kind == "f"),
            None,
        )


def choose_array(path: Path, names: Collection[str], named: str | None) -> str:
    if named:
        if named not in names:
            raise DataError(f"{path} has no array {named!r}. It has {listed(names)}.")
        return named
    # Classes come before the scores that they were made from.
    usual = [name for wanted in _NAMES for name in names if _bare(name) == wanted]
    if usual or len(names) == 1:
        return (usual or list(names))[0]
    raise DataError(
        f"{path} needs one dataset called prediction, logits or probability. It has "
        f"{listed(names)}. Name the one with --prediction-field."
    )


def _bare(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


class StackedArrays:
    """One HDF5 dataset for many frames, in the order of its /frames table or else of theirs."""

    def __init__(self, path: Path, groups: Collection[str], named: str | None) -> None:
        import h5py

        from lidartools.store.checked import damage_is_an_error, decode_texts, open_hdf5

        self._path = path
        with damage_is_an_error(str(path)):
            file = open_hdf5(path)
            found = {
                name: node
                for place in (file, *map(file.get, groups))
                if isinstance(place, h5py.Group)
                for name, node in place.items()
                if isinstance(node, h5py.Dataset) and name != "offsets"
            }
            self.name = choose_array(path, found, named)
            self._data: Any = found[self.name]
            self.shape, self.dtype = self._data.shape, self._data.dtype
            beside = self._data.parent
            self._offsets = beside["offsets"][()] if "offsets" in beside else None
            self._keys = None
            if "frames/name" in file:
                columns = (decode_texts(file[f"frames/{name}"][()]) for name in ("scene", "name"))
                self._keys = list(map("/".join, zip(*columns, strict=True)))

    def read(self, rows: slice | int) -> Array:
        from lidartools.store.checked import damage_is_an_error

        with damage_is_an_error(str(self._path)):
            return self._data[rows]

    def by_frame(
        self, whole: Source, count_rows: Callable[[Frame], int] | None
    ) -> Callable[[Frame], Array]:
        """What reads a frame's array. Without `count_rows`, each frame is one row: an image."""
        keys = self._keys or [frame.key for frame in whole.frames]
        position = {key: number for number, key in enumerate(keys)}
        # Three axes are a row of points and classes for each frame.
        row_each = count_rows is None or len(self.shape) == 3

        @cache
        def offsets() -> Array:
            if self._offsets is not None:
                return self._offsets
            if len(keys) == 1:
                return np.array([0, *self.shape[:1]])
            if whole.streamed:
                raise DataError(
                    f"{self._path} has no `offsets` beside its rows, so give the frames as a file"
                )
            assert count_rows is not None
            return np.cumsum([0, *map(count_rows, whole.frames)])

        def read(frame: Frame) -> Array:
            number = position.get(frame.key)
            if number is not None and len(keys) == 1:
                return self.read(slice(None))
            if number is not None and self._offsets is None and self.shape[:1] == (len(keys),):
                return self.read(number)
            expected = len(keys) if row_each else offsets()[-1]
            if number is None or self.shape[:1] != (expected,):
                raise DataError(
                    f"{self._path} has shape {self.shape} and no classes for {frame.key}: the "
                    f"frames need {expected:,} rows. Give the frames that it was made for."
                )
            return self.read(number if row_each else slice(*offsets()[number : number + 2]))

        return read
