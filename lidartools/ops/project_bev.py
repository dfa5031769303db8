"""Bird's-eye views: height, density, intensity, colour and majority class, from above."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.kernels import grids
from lidartools.kernels.arrays import records
from lidartools.ops.cells import CellMeans, CellTable, as_triples
from lidartools.ops.grids import PRESETS, Cylindrical
from lidartools.ops.operation import Pass, as_totals, need_points

DEFAULT_SIZE = 0.2
DEFAULT_REACH = 51.2
_POLARNET = PRESETS["polarnet"]
POLAR_CELLS, POLAR_BOUNDS = _POLARNET.cells[:2], _POLARNET.radius


@dataclass(frozen=True)
class Plan:
    """Square cells, with +x up and +y to the left. Points outside are left out."""

    size: float
    #: The indices, along x and y, of the first and last cells.
    x: tuple[int, int]
    y: tuple[int, int]
    around_sensor: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.x[1] - self.x[0] + 1, self.y[1] - self.y[0] + 1

    @property
    def settings(self) -> dict[str, Any]:
        ends = (self.x[0], self.x[1] + 1, self.y[0], self.y[1] + 1)
        return {"grid": "cartesian", "size": self.size, "bounds": [e * self.size for e in ends]}

    def positions(self, frame: Frame, xyz: Array) -> tuple[Array, int]:
        scene = frame.scene
        if self.around_sensor and scene.viewpoint is None:
            raise DataError(
                f"{scene.name} is one of several maps or frames, whose views must have one shape. "
                "Say what to draw with --bounds or --origin, or join them with -o FILE.tif."
            )
        points = records(scene.from_sensor(xyz) if self.around_sensor else scene.in_metres(xyz))
        cells = np.empty((len(xyz), 3))
        corner = float(self.x[1]), float(self.y[1])
        return cells, grids.plan_cells(points, scene.scan, *corner, self.size, *self.shape, cells)


@dataclass(frozen=True)
class Polar:
    """Rows of radius and columns of angle. Points too near or too far are clamped."""

    grid: Cylindrical

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.cells[0], self.grid.cells[1]

    @property
    def settings(self) -> dict[str, Any]:
        return {"grid": "polar", "cells": list(self.shape), "bounds": list(self.grid.radius)}

    def positions(self, frame: Frame, xyz: Array) -> tuple[Array, int]:
        cells, clamped = self.grid.positions(frame, xyz)
        cells[:, 2] = 0
        return cells, clamped


def make_plan(
    grid: str, size: float | None, cells: tuple[int, ...] | None, bounds: tuple[float, ...] | None
) -> Plan | Polar:
    plan: Plan | Polar
    radius, counts = tuple(bounds or POLAR_BOUNDS), tuple(cells or POLAR_CELLS)
    if grid == "polar" and size is None and len(radius) == len(counts) == 2:
        plan = Polar(replace(_POLARNET, cells=(*counts, 2), radius=radius, height=(-1e300, 1e300)))
    elif grid == "cartesian" and cells is None and (bounds is None or len(bounds) == 4):
        size = DEFAULT_SIZE if size is None else size
        limits.check_cell(size)
        ends = [end / size for end in bounds or (-DEFAULT_REACH, DEFAULT_REACH) * 2]
        if not all(map(math.isfinite, ends)):
            raise UsageError("--bounds must be finite")
        x, y = (
            (math.floor(low + 1e-6), math.ceil(high - 1e-6) - 1)
            for low, high in (ends[:2], ends[2:])
        )
        plan = Plan(size, x, y, bounds is None)
    else:
        raise UsageError(
            "a cartesian view takes --size and --bounds XMIN,XMAX,YMIN,YMAX, "
            "and a polar one --cells RADII,ANGLES and --bounds NEAR,FAR"
        )
    if bounds is not None or isinstance(plan, Polar):
        limits.check_image(*plan.shape)
    return plan


class ProjectBev:
    columns = frozenset({"cell"})

    def __init__(self, plan: Plan | Polar) -> None:
        limits.check_image(*plan.shape)
        self._plan = plan
        self.layers = {"bev": plan.settings, "bev_totals": {}}

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        return _BevPass(self._plan, frame)


class _BevPass:
    def __init__(self, plan: Plan | Polar, frame: Frame) -> None:
        self.needs = frame.columns & {"xyz", "label", "intensity", "rgb"}
        self._plan, self._frame = plan, frame
        self._table = CellTable((1, 1, 1), False, frame.key)
        self._means = {name: CellMeans() for name in self.needs & {"intensity", "rgb"}}
        self._height = np.full(math.prod(plan.shape), np.nan)
        self._top = np.full(math.prod(plan.shape), -1, np.int32)
        self._points = self._outside = 0

    def add(self, block: Block) -> Block:
        positions, outside = self._plan.positions(self._frame, block["xyz"])
        number = self._table.add(positions, block.get("label"))
        flat = positions[:, 0] * self._plan.shape[1] + positions[:, 1]
        cell = np.where(number < 0, -1, flat).astype(np.int32)
        points = records(self._frame.scene.in_metres(block["xyz"]))
        grids.raise_tops(points, cell, self._points, self._height, self._top)
        for name, mean in self._means.items():
            values = block[name]
            triples = as_triples(values) if values.ndim == 1 else values.astype(np.float32)
            mean.add(triples, number, len(self._table))
        self._points += len(cell)
        self._outside += outside
        return {"cell": cell}

    def finish(self) -> dict[str, Layer]:
        cells, _ = self._table.finish()
        shape = self._plan.shape
        means = {name: m.finish(cells["count"], np.float32) for name, m in self._means.items()}
        filled = {"density": cells["count"], "label": cells["label"]}
        none = np.zeros((len(self._table), 3), np.float32)
        filled["intensity"] = means.get("intensity", none)[:, 0]
        filled["rgb"] = np.rint(means.get("rgb", none)).astype(np.uint16)
        image = {
            "height": self._height.astype(np.float32).reshape(shape),
            "index": self._top.reshape(shape),
        }
        for name, values in filled.items():
            image[name] = np.zeros((*shape, *values.shape[1:]), values.dtype)
            image[name][cells["index"][:, 0], cells["index"][:, 1]] = values
        beyond = "clamped" if isinstance(self._plan, Polar) else "outside"
        totals = {"points": self._points, "cells": math.prod(shape), "filled": len(self._table)}
        return {"bev": image, "bev_totals": as_totals({**totals, beyond: self._outside})}
