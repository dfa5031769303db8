"""What one frame adds to the scores on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.tally import FrameTally
from lidartools.ops.evaluate.ground.cells import CellCounts, check_extent
from lidartools.ops.ground import NOWHERE, bounds_of, joint_bounds, on_ground

#: Where no size is stated, blocks are made later from cells of this edge, doubled as need be.
FINEST = 1.0
_MOST_CELLS = 2048
_FEWEST_POINTS_IN_CELL = 64


@dataclass(frozen=True)
class Ground:
    """What is wanted on the ground."""

    #: The columns of predictions: the model's, and any other's.
    models: Sequence[str]
    #: Whether scores by scene or frame were asked for. Maps with a CRS are placed in any case.
    by_tile: bool
    #: Whether maps are resampled in blocks of ground, and their edge if it is stated.
    blocks: bool
    block_size: float | None
    map_size: float | None

    def start(self, frame: Frame) -> "GroundPass | None":
        """None for a frame that is not placed."""
        scene = frame.scene
        if self.block_size and scene.scan:
            raise DataError(
                f"{scene.name} is a drive, which is resampled in blocks of frames. "
                "Give --block-frames in place of --block-size."
            )
        if self.map_size or self.block_size:
            frame.need("xyz", "--map and --block-size need to know where they are.")
            return GroundPass(self, frame)
        wanted = self.by_tile or self.blocks or scene.crs
        return (
            GroundPass(self, frame)
            if wanted and not scene.scan and "xyz" in frame.columns
            else None
        )


class GroundPass:
    def __init__(self, wanted: Ground, frame: Frame) -> None:
        self._wanted, self._frame = wanted, frame
        self._bounds, self._near, self._points = np.array(NOWHERE), np.full(2, np.nan), 0
        self._map = CellCounts(wanted.map_size) if wanted.map_size else None
        in_lengths = frame.scene.units is not None or wanted.block_size
        resampled = wanted.models if wanted.blocks and in_lengths and not frame.scene.scan else ()
        self._blocks = {model: CellCounts(wanted.block_size or FINEST) for model in resampled}

    def add(self, block: Block, weights: Array | None) -> None:
        if not self._map and not self._blocks:
            self._widen(self._own_or_metres(block["xyz"]))
            return
        xyz = on_ground(self._frame, block["xyz"])
        self._widen(xyz)
        (rows,) = np.nonzero((block["label"] > 0) & ~np.isnan(xyz[:, 0]))
        if not len(rows):
            return
        xyz, truth, ones = xyz[rows], block["label"][rows], np.ones(len(rows), np.int64)
        if not self._points:
            self._near = np.median(xyz[:: len(rows) // 99 + 1, :2], axis=0)
        self._points += len(rows)
        if self._map:
            check_extent(self._bounds, self._wanted.map_size or 0)
            self._map.add(xyz, truth, block["prediction"][rows], ones)
            self._check_filled(self._map, "--map")
        for model, counts in self._blocks.items():
            counts.add(xyz, truth, block[model][rows], ones if weights is None else weights[rows])
            self._bound_memory(counts, _MOST_CELLS)

    def finish(self, tally: FrameTally) -> None:
        cell = np.nan
        for model, counts in self._blocks.items():
            self._bound_memory(counts, self._points // _FEWEST_POINTS_IN_CELL)
            tally.counts[f"blocks_{model}"] = counts.totals()
            cell = self._wanted.block_size or FINEST * counts.joined
        if self._map:
            tally.counts["map"] = self._map.totals()
        # rows.py names the parts of this row.
        tally.rows["ground"] = np.array([*self._bounds, *self._near, cell])

    def _own_or_metres(self, xyz: Array) -> Array:
        """A map in degrees has bounds too, though it has no cells."""
        if self._frame.scene.units is None:
            return np.where(np.isfinite(xyz), xyz, np.nan)
        return on_ground(self._frame, xyz)

    def _widen(self, xyz: Array) -> None:
        self._bounds = joint_bounds(np.array([self._bounds, bounds_of(xyz)]))

    def _bound_memory(self, counts: CellCounts, most: int) -> None:
        if self._wanted.block_size is None:
            counts.coarsen(most)
        else:
            self._check_filled(counts, "--block-size")

    def _check_filled(self, counts: CellCounts, option: str) -> None:
        if len(counts.totals()[0]) > limits.PIXELS:
            raise DataError(
                f"{self._frame.key} fills more than the limit of {limits.PIXELS:,} cells. "
                f"Give a larger {option}."
            )
