"""The classes in a training loop's batch: arrays or tensors, of ids or of a score for each class.

Tensors are known by their methods, so that PyTorch is never imported.
"""

import math
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.formats.clouds.values import whole_numbers
from lidartools.kernels import batches
from lidartools.sources.ids import IdTable

Shape = tuple[int, ...]


class BatchReader:
    """`labels` and `predictions` give the class of each id.

    `columns` gives, for each number of scores that a point may have, the class of each column.
    """

    def __init__(
        self,
        label_set: LabelSet,
        labels: dict[int, int],
        predictions: dict[int, int],
        columns: dict[int, list[int]],
        class_axis: int | None,
    ) -> None:
        self._labels = IdTable(labels, partial(_unknown_id, label_set, "ids"))
        self._predictions = IdTable(predictions, partial(_unknown_id, label_set, "prediction_ids"))
        self._columns = {
            width: IdTable({batches.NO_COLUMN: 0, **dict(enumerate(classes))}, _no_such_column)
            for width, classes in columns.items()
        }
        self._class_axis = class_axis

    def read(self, label: Any, prediction: Any) -> tuple[Array, Array]:
        """The true and the predicted class of each point."""
        label, prediction = _as_batch(label, "label"), _as_batch(prediction, "prediction")
        points, shape = tuple(label.shape), tuple(prediction.shape)
        if _is_float(label) and math.prod(points) > math.prod(shape):
            raise DataError(
                f"label holds floats of shape {points}, which look like scores. "
                "The order is update(label, prediction)."
            )
        if _long_axes(points) == _long_axes(shape):
            predicted = self._predictions(_as_ids(prediction, "prediction"), "prediction")
        elif _is_float(prediction):
            axis = self._find_class_axis(points, shape)
            predicted = self._columns[shape[axis]](_best_columns(prediction, axis), "prediction")
        else:
            raise DataError(
                f"label has shape {points} and prediction {shape}. Ids need the same shape, "
                "and a score for each class must be a float."
            )
        return self._labels(_as_ids(label, "label"), "label"), predicted

    def _find_class_axis(self, points: Shape, shape: Shape) -> int:
        fitting = [
            axis
            for axis in range(len(shape))
            if _long_axes(shape[:axis] + shape[axis + 1 :]) == _long_axes(points)
        ]
        if self._class_axis is not None:
            fitting = [axis for axis in fitting if self._class_axis in (axis, axis - len(shape))]
        if not fitting:
            stated = "one more axis" if self._class_axis is None else f"axis {self._class_axis}"
            raise DataError(
                f"label has shape {points} and prediction {shape}. Scores need the shape of the "
                f"labels, with {stated} for the classes."
            )
        # [N, K] is never read as [K, N], even where N happens to be K.
        usual = [axis for axis in fitting if axis in (1, len(shape) - 1)] or fitting
        if len(usual) > 1:
            options = " or ".join(f"class_axis={axis}" for axis in usual)
            raise DataError(
                f"prediction has shape {shape}, in which more than one axis could be the "
                f"classes. Give the Scorer {options}."
            )
        if shape[usual[0]] not in self._columns:
            raise DataError(_wrong_width(shape[usual[0]], self._columns))
        return usual[0]


def _wrong_width(width: int, widths: Collection[int]) -> str:
    problem = f"prediction has {width:,} scores for each point, not {min(widths):,}."
    if width != min(widths) + 1:
        return f"{problem} Give the Scorer the classes that the model was trained on."
    return (
        f"{problem} If the first is for ignored points, give the Scorer "
        f'prediction_ids="class"; if the last is, prediction_ids="zero-based".'
    )


def _unknown_id(label_set: LabelSet, option: str, found: str, ids: set[int]) -> str:
    count = len(label_set)
    if max(ids) >= 2**16 and {i & 0xFFFF for i in ids} <= label_set.ids.keys():
        return f"id {found} is no class. If the high 16 bits are instances, give `ids & 0xFFFF`."
    ways = ["If it marks points to ignore, add it to the Scorer's `ignore`."]
    if ids <= set(range(count + 1)):
        ways.append(f'If classes count from 1, and 0 is ignored, give {option}="class".')
    elif label_set.family and ids <= label_set.ids.keys():
        ways.append(f'If these are the ids of the dataset\'s files, give {option}="raw".')
    return f"id {found} is none of the {count:,} classes. {' '.join(ways)}"


def _no_such_column(found: str, ids: set[int]) -> str:
    return f"there is no column {found}"


def _long_axes(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def _is_tensor(values: Any) -> bool:
    return hasattr(values, "detach")


def _is_float(values: Any) -> bool:
    return bool(values.is_floating_point() if _is_tensor(values) else values.dtype.kind == "f")


def _as_batch(values: Any, name: str) -> Any:
    """A tensor without its gradient, or an array."""
    if _is_tensor(values):
        return values.detach()
    if np.ma.is_masked(values):
        raise DataError(
            f"{name} is a masked array, whose hidden points would be scored. Give plain arrays, "
            "with the Scorer's `ignore` as the label of those points: label.filled(255)."
        )
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError):
        raise DataError(
            f"{name} is not one array or tensor. For clouds of different sizes, "
            "call update once for each."
        ) from None


def _as_ids(values: Any, name: str) -> Array:
    if _is_tensor(values):
        # NumPy has no bfloat16.
        values = (values.cpu().double() if _is_float(values) else values.cpu()).numpy()
    if values.dtype == np.int64:
        narrow = np.empty(values.size, np.int32)
        if batches.narrow_ids(_for_kernel(values, np.int64).reshape(-1), narrow):
            return narrow
    return whole_numbers(values, f"the ids in {name}").reshape(-1)


def _best_columns(scores: Any, axis: int) -> Array:
    """As `evaluate` reads scores: the first of the highest, and none for a row of zeros."""
    if not _is_tensor(scores):
        best, sound = _best_in_array(scores, axis)
    elif scores.is_cpu and scores.element_size() >= 4:
        best, sound = _best_in_array(scores.numpy(), axis)
    else:
        # Only one id for each point leaves the device.
        highest, columns = scores.max(axis)
        columns = columns.int().masked_fill(~scores.any(axis), batches.NO_COLUMN)
        best, sound = _as_ids(columns, "prediction"), bool(highest.isfinite().all())
    if not sound:
        raise DataError("prediction: some of its scores are NaN or infinite. Did training diverge?")
    return best


def _best_in_array(scores: Array, axis: int) -> tuple[Array, bool]:
    width, real = scores.shape[axis], np.float32 if scores.itemsize <= 4 else np.float64
    clouds, points = math.prod(scores.shape[:axis]), math.prod(scores.shape[axis + 1 :])
    best = np.empty(clouds * points, np.int32)
    # A transposed view, or a channels-last tensor, is rows in memory, and is read where it lies.
    rows = np.moveaxis(scores, axis, -1)
    if points == 1 or rows.flags.c_contiguous:
        return best, batches.best_in_rows(_for_kernel(rows, real).reshape(-1, width), best)
    planes = _for_kernel(scores, real).reshape(clouds, width, points)
    return best, batches.best_in_planes(planes, best)


def _for_kernel(values: Array, dtype: type) -> Array:
    """Copies only what a kernel cannot take as it is."""
    return np.require(values, dtype, ("C_CONTIGUOUS", "ALIGNED", "WRITEABLE"))
