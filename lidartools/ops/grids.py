"""Grids that turn coordinates into cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array
from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame
from lidartools.kernels import grids
from lidartools.kernels.arrays import records
from lidartools.ops.cells import CellTable

DEFAULT_SIZE = 0.5
_MOST_CELLS = 2**20


@dataclass(frozen=True)
class Cartesian:
    size: tuple[float, ...]

    def __post_init__(self) -> None:
        for size in self.size:
            limits.check_cell(size)

    @classmethod
    def of(cls, size: float | Sequence[float]) -> Cartesian:
        sizes = tuple(np.atleast_1d(size).astype(float).tolist())
        if len(sizes) not in (1, 3):
            raise UsageError("--size takes one length, or three as X,Y,Z")
        return cls(sizes * 3 if len(sizes) == 1 else sizes)

    @property
    def settings(self) -> dict[str, Any]:
        return {"grid": "cartesian", "size": list(self.size)}

    def table(self, frame: Frame) -> CellTable:
        return CellTable(self.size, frame.scene.scan, frame.key)

    def positions(self, frame: Frame, xyz: Array) -> tuple[Array, int]:
        """What the table takes for these points, and how many were clamped."""
        return frame.scene.in_metres(xyz), 0


@dataclass(frozen=True)
class Cylindrical:
    """Cells in radius, angle and height, as PolarNet and Cylinder3D count them.

    N cells divide an axis into N - 1 steps, and points beyond the bounds are clamped.
    """

    cells: tuple[int, ...]
    radius: tuple[float, ...]
    height: tuple[float, ...]
    half_turn: float = math.pi

    def __post_init__(self) -> None:
        if len(self.cells) != 3 or not all(2 <= count <= _MOST_CELLS for count in self.cells):
            raise UsageError(
                f"--cells takes three counts, within the limit of 2 to {_MOST_CELLS:,}"
            )
        if not (0 <= self.radius[0] < self.radius[1] < math.inf) or not (
            -math.inf < self.height[0] < self.height[1] < math.inf
        ):
            raise UsageError("--bounds must be finite and rise, with a radius from 0 up")

    @property
    def settings(self) -> dict[str, Any]:
        lists = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return {"grid": "cylindrical", **lists}

    def table(self, frame: Frame) -> CellTable:
        return CellTable((1, 1, 1), False, frame.key)

    def positions(self, frame: Frame, xyz: Array) -> tuple[Array, int]:
        low, high = np.array([self.radius, (-self.half_turn, self.half_turn), self.height]).T.copy()
        step = (high - low) / (np.array(self.cells) - 1)
        cells = np.empty((len(xyz), 3))
        points = records(frame.scene.from_sensor(xyz))
        return cells, grids.cylinder_cells(points, frame.scene.scan, low, high, step, cells)


Grid = Cartesian | Cylindrical

PRESETS = {
    "cylinder3d": Cylindrical((480, 360, 32), (0, 50), (-4, 2), 3.1415926),
    "cylinder3d-nuscenes": Cylindrical((480, 360, 32), (0, 50), (-5, 3), 3.1415926),
    "polarnet": Cylindrical((480, 360, 32), (3, 50), (-3, 1.5)),
    "polarnet-nuscenes": Cylindrical((480, 360, 32), (0, 50), (-5, 3)),
    "polarnet-paris-lille": Cylindrical((320, 320, 32), (0, 15), (-3, 12)),
}


def make_grid(
    grid: str | None,
    size: float | Sequence[float] | None,
    preset: str | None,
    cells: tuple[int, ...] | None,
    bounds: tuple[float, ...] | None,
) -> Grid:
    if grid not in (None, "cartesian", "cylindrical", "polar") or preset not in (None, *PRESETS):
        raise UsageError(f"the grids are cartesian, cylindrical and polar: {', '.join(PRESETS)}")
    if grid == "cartesian" or not (grid or preset):
        if preset or cells or bounds:
            raise UsageError("--preset, --cells and --bounds need --grid cylindrical or polar")
        return Cartesian.of(DEFAULT_SIZE if size is None else size)
    if size is not None:
        raise UsageError("--size is for Cartesian grids. Use --cells and --bounds.")
    chosen = PRESETS[preset or ("polarnet" if grid == "polar" else "cylinder3d")]
    if bounds is not None:
        if len(bounds) != 4:
            raise UsageError("--bounds takes four lengths: NEAR,FAR,LOW,HIGH")
        chosen = replace(chosen, radius=tuple(bounds[:2]), height=tuple(bounds[2:]))
    return replace(chosen, cells=tuple(cells or chosen.cells))


def curve_codes(index: Array, order: str) -> Array:
    """Each cell's place along a curve, as Point Transformer V3 serialises them."""
    shifted = index - index.min(axis=0) if len(index) else index
    depth = (int(shifted.max(initial=0)) + 1).bit_length()
    if depth > grids.DEEPEST:
        raise UsageError(
            f"--order is limited to {2**grids.DEEPEST - 1:,} cells along an axis. Use larger cells."
        )
    codes = np.empty(len(index), np.int64)
    grids.curve_codes(np.ascontiguousarray(shifted), depth, order == "hilbert", codes)
    return codes
