"""Frames from NumPy arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, public
from lidartools.core.columns import STANDARD, Column
from lidartools.core.content import Array, Block, InMemory, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Header, Source
from lidartools.formats.clouds.values import whole_numbers
from lidartools.sources.opening import open_source
from lidartools.sources.request import Request

#: The columns that hold ids as files do, before a label set reads them.
_RAW = {"label": "raw_label", "prediction": "raw_prediction"}
_GIVEN_AS_THEY_ARE = (
    "intensity",
    "rgb",
    "ring",
    "instance",
    "predicted_instance",
    "confidence",
    "withheld",
)


@public
def from_arrays(
    xyz: ArrayLike | None = None,
    *,
    label: ArrayLike | None = None,
    prediction: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    instance: ArrayLike | None = None,
    predicted_instance: ArrayLike | None = None,
    intensity: ArrayLike | None = None,
    fields: Mapping[str, ArrayLike] | None = None,
    scene: str = "arrays",
    name: str = "0",
    **options: Unpack[FrameOptions],
) -> Frames:
    """One frame. `label` and `prediction` hold ids as files do, read by `label_set` if given.

    `prediction` or `probability` may be [N, K] logits or probabilities. `fields` are any further
    columns, by name. With a `sensor` the points are a scan, and otherwise a map.
    """
    named = {
        "label": label,
        "prediction": prediction,
        "probability": probability,
        "instance": instance,
        "predicted_instance": predicted_instance,
        "intensity": intensity,
    }
    given = {**(fields or {}), **{key: v for key, v in named.items() if v is not None}}
    points = {} if xyz is None else {"xyz": _coordinates(xyz)}
    declared: dict[str, Column] = {}
    size = length(points) if label is None else np.size(label)
    for field, values in given.items():
        column, array = _as_column(field, np.array(values), size, declared)
        points[column.name] = array
        if column.name not in STANDARD:
            declared[column.name] = column
    if not points or any(len(values) != length(points) for values in points.values()):
        lengths = ", ".join(f"{key} {len(values):,}" for key, values in points.items())
        raise DataError(f"the arrays need one length, and have {lengths or 'none'}")
    arrays = _Arrays(points, declared, scene, name, scan=bool(options.get("sensor")))
    return Frames(Request.of([arrays], options), open_source)


def _coordinates(xyz: ArrayLike) -> Array:
    single = np.asarray(xyz).dtype == np.float32
    array = np.array(xyz, np.float32 if single else np.float64, order="C")
    if array.shape[1:] != (3,):
        raise DataError(f"xyz has shape {array.shape}, not (N, 3)")
    return array


def _as_column(
    field: str, values: Array, size: int, taken: Mapping[str, Column]
) -> tuple[Column, Array]:
    """`size` is the number of points, by which an image of ids is told from rows of scores."""
    if values.dtype.kind not in "biuf" or not values.ndim:
        raise DataError(f"{field} must be an array of numbers, with a row for each point")
    scores = field == "prediction" and values.dtype.kind == "f" and values.ndim == 2
    if (field not in _RAW and field not in _GIVEN_AS_THEY_ARE) or (scores and values.size != size):
        return Column.of_field(field, values.dtype, values.shape[1:], taken), values
    column = STANDARD[_RAW.get(field, field)]
    if column.shape and values.shape[1:] != column.shape:
        raise DataError(f"{field} has shape {values.shape}, not (N, {column.shape[0]})")
    values = values.reshape(-1, *column.shape)
    if not column.dtype.startswith("float"):
        values = whole_numbers(values, f"the values of {field}")
    return column, values.astype(column.dtype)


@dataclass(frozen=True)
class _Arrays:
    points: Block
    declared: dict[str, Column]
    scene: str
    name: str
    scan: bool

    def source(self) -> Source:
        scene = Scene(self.scene, Provenance("arrays", "arrays", NO_LABELS, {}), scan=self.scan)
        frame = Frame(scene, self.name, frozenset(self.points), partial(InMemory, self.points))
        double = "xyz" in self.points and self.points["xyz"].dtype == np.float64
        return Source(Header(NO_LABELS, double, columns=self.declared), [frame])

    def paths(self) -> list[Path]:
        return []
