"""The accuracy and the commonest error in each cell of a map."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.raster import Raster
from lidartools.core.tally import Tally
from lidartools.ops.evaluate.ground.cells import Cells, check_extent, join
from lidartools.ops.evaluate.ground.rows import BOUNDS, cells_of, footprints, ground_rows
from lidartools.ops.evaluate.ground.shape import ErrorMap, WorstCell
from lidartools.ops.ground import band_ids, check_one_ground, check_side_by_side, joint_bounds

_WORST = 10
_OVERVIEW_SIDE = 160


class _Errors(NamedTuple):
    """One entry for each cell that holds labelled points."""

    rows: Array
    columns: Array
    points: Array
    right: Array
    #: The commonest error, and how many points it has. Of equals, the one of the first classes.
    truth: Array
    predicted: Array
    commonest: Array


class ErrorGrid:
    def __init__(self, tally: Tally) -> None:
        self._tally, self._size = tally, tally.settings["map"]
        parts = list(tally.scenes.values())
        self._crs = check_one_ground((part.scene for part in parts), "--map")
        self._units = (parts[0].scene.units or (1.0, 1.0))[:2]
        if not (placed := footprints(parts)):
            raise DataError("there are no points to put on a map")
        check_side_by_side(placed, "--map")
        bounds = joint_bounds(np.array([footprint.bounds for footprint in placed]))
        check_extent(bounds, self._size)
        west, south, east, north = np.floor(bounds / self._size).astype(int).tolist()
        self._shape = north - south + 1, east - west + 1
        self._corner = west * self._size, (north + 1) * self._size
        cells = join([cells_of(part, "map", self._size) for part in parts])
        self._errors = _by_cell(cells, north - cells.y, cells.x - west, self._shape[1])

    def raster(self) -> Raster:
        errors = self._errors
        ids, names = band_ids(self._tally.header.label_set)
        faulty = errors.commonest > 0
        bands = {
            "accuracy": errors.right / errors.points,
            "labelled_points": errors.points,
            "error_truth": np.where(faulty, ids[errors.truth], np.nan),
            "error_predicted": np.where(faulty, ids[errors.predicted], np.nan),
            "error_points": errors.commonest,
        }
        return Raster(
            self._shape, errors.rows, errors.columns, bands, self._corner, self._size,
            self._units, self._crs, names, ("error_truth", "error_predicted"),
        )  # fmt: skip

    def summary(self) -> ErrorMap:
        rows, columns = self._shape
        (west, north), (east, south) = self._place(0, 0), self._place(rows, columns)
        step = -(-max(self._shape) // _OVERVIEW_SIDE)
        wrong = self._errors.points - self._errors.right
        worst = np.argsort(-wrong, kind="stable")[: min(_WORST, np.count_nonzero(wrong))]
        return {
            "size": self._size,
            "crs": self._crs,
            "bounds": [west, south, east, north],
            "rows": rows,
            "columns": columns,
            "filled_cells": len(wrong),
            "worst": [self._worst_cell(cell) for cell in worst],
            "overview": self._overview(step),
            "overview_cells": step,
        }

    def _place(self, row: float, column: float) -> list[float]:
        (west, north), (x_unit, y_unit) = self._corner, self._units
        return [
            float(west + column * self._size) / x_unit,
            float(north - row * self._size) / y_unit,
        ]

    def _worst_cell(self, cell: int) -> WorstCell:
        errors, names = self._errors, self._tally.header.label_set.names
        centre = self._place(errors.rows[cell] + 0.5, errors.columns[cell] + 0.5)
        scene, frame = self._frame_at(np.multiply(centre, self._units))
        predicted = errors.predicted[cell]
        return {
            "scene": scene,
            "frame": frame,
            "centre": centre,
            "points": int(errors.points[cell]),
            "accuracy": float(errors.right[cell] / errors.points[cell]),
            "truth": names[errors.truth[cell] - 1],
            "predicted": names[predicted - 1] if predicted else None,
        }

    def _frame_at(self, place: Array) -> tuple[str, str]:
        """The frame that has a place most nearly in its middle, in shares of its own extent."""
        parts = self._tally.scenes.values()
        bounds = np.concatenate([ground_rows(part)[:, BOUNDS] for part in parts])
        low, high = bounds[:, :2], bounds[:, 2:]
        away = np.abs(2 * place - low - high) / np.maximum(high - low, self._size)
        names = [(part.scene.name, name) for part in parts for name in part.frames]
        return names[int(np.nanargmin(away.max(axis=1)))]

    def _overview(self, step: int) -> list[list[int | None]]:
        errors = self._errors
        right, points = np.zeros((2, *(-(-side // step) for side in self._shape)), np.int64)
        squares = errors.rows // step, errors.columns // step
        np.add.at(right, squares, errors.right)
        np.add.at(points, squares, errors.points)
        percent = np.ma.masked_where(points == 0, 100 * right // np.maximum(points, 1))
        return percent.tolist()


def _by_cell(cells: Cells, rows: Array, columns: Array, width: int) -> _Errors:
    side = int(max(cells.truth.max(initial=0), cells.predicted.max(initial=0))) + 1
    # A cell on the border of two tiles has entries from both.
    entries, entry_of = np.unique(
        ((rows * width + columns) * side + cells.truth) * side + cells.predicted,
        return_inverse=True,
    )
    points = np.bincount(entry_of, cells.points).astype(np.int64)
    cell, pair = np.divmod(entries, side**2)
    truth, predicted = np.divmod(pair, side)
    wrong = np.where(truth == predicted, 0, points)
    filled, first, cell_of = np.unique(cell, return_index=True, return_inverse=True)
    commonest = np.lexsort((-wrong, cell))[first]
    total, mistaken = (np.bincount(cell_of, each).astype(np.int64) for each in (points, wrong))
    return _Errors(
        *np.divmod(filled, width),
        points=total,
        right=total - mistaken,
        truth=truth[commonest],
        predicted=predicted[commonest],
        commonest=wrong[commonest],
    )
