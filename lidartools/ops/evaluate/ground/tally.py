"""What one frame adds to the scores on the ground."""

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.tally import FrameTally
from lidartools.ops.evaluate.ground.cells import CellCounts, check_extent
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.ground import NOWHERE, bounds_of, joint_bounds, on_ground

#: Where no size is stated, blocks are made later from cells of this edge, doubled as need be.
FINEST = 1.0
_MOST_CELLS = 2048
_FEWEST_POINTS_IN_CELL = 32


def is_placed(frame: Frame, scoring: Scoring) -> bool:
    """Whether the frame is counted on the ground, which takes its coordinates."""
    scene = frame.scene
    if scoring.block_size and scene.scan:
        raise DataError(
            f"{scene.name} is a drive, which is resampled in blocks of frames. "
            "Give --block-frames in place of --block-size."
        )
    if scoring.map or scoring.block_size:
        frame.need("xyz", "--map and --block-size need to know where the labels are.")
        return True
    if scene.scan or scoring.voxels or "xyz" not in frame.columns:
        return False
    return bool(scene.crs or scoring.blocks_of_ground or {"scene", "frame"} & set(scoring.by))


class GroundCounter:
    """A frame's bounds, its cells of the map of errors, and the cells that make its blocks."""

    def __init__(self, frame: Frame, scoring: Scoring, with_map: bool) -> None:
        self._frame, self._block_size = frame, scoring.block_size
        self._bounds, self._near, self._points = np.array(NOWHERE), np.full(2, np.nan), 0
        self._map = CellCounts(scoring.map) if scoring.map and with_map else None
        in_lengths = frame.scene.units is not None or scoring.block_size
        resampled = scoring.blocks_of_ground and in_lengths and not frame.scene.scan
        self._blocks = CellCounts(scoring.block_size or FINEST) if resampled else None

    def add(self, block: Block) -> None:
        xyz = self._on_ground(block["xyz"])
        self._bounds = joint_bounds(np.array([self._bounds, bounds_of(xyz)]))
        if not self._map and not self._blocks:
            return
        (rows,) = np.nonzero((block["label"] > 0) & ~np.isnan(xyz[:, 0]))
        if not len(rows):
            return
        xyz, truth, predicted = xyz[rows], block["label"][rows], block["prediction"][rows]
        if not self._points:
            self._near = np.median(xyz[:: len(rows) // 99 + 1, :2], axis=0)
        self._points += len(rows)
        if self._map:
            check_extent(self._bounds, self._map.size)
            self._map.add(xyz, truth, predicted, np.ones(len(rows), np.int64))
            self._check_filled(self._map, "--map")
        if self._blocks:
            weights = np.broadcast_to(block.get("weight", 1), len(block["label"]))[rows]
            self._blocks.add(xyz, truth, predicted, weights)
            self._bound_memory(self._blocks, _MOST_CELLS)

    def finish(self) -> FrameTally:
        tally, cell = FrameTally(), np.nan
        if self._blocks:
            self._bound_memory(self._blocks, self._points // _FEWEST_POINTS_IN_CELL)
            tally.counts["blocks"] = self._blocks.totals()
            cell = self._blocks.size * self._blocks.joined
        if self._map:
            tally.counts["map"] = self._map.totals()
        # rows.py names the parts of this row.
        tally.rows["ground"] = np.array([*self._bounds, *self._near, cell])
        return tally

    def _on_ground(self, xyz: Array) -> Array:
        """A map in degrees has bounds too, though it can have no cells."""
        if self._frame.scene.units is None and not self._map and not self._blocks:
            return np.where(np.isfinite(xyz), xyz, np.nan)
        return on_ground(self._frame, xyz)

    def _bound_memory(self, counts: CellCounts, most: int) -> None:
        if self._block_size is None:
            counts.coarsen(most)
        else:
            self._check_filled(counts, "--block-size")

    def _check_filled(self, counts: CellCounts, option: str) -> None:
        if len(counts.totals()[0]) > limits.PIXELS:
            raise DataError(
                f"{self._frame.key} fills more than the limit of {limits.PIXELS:,} cells. "
                f"Give a larger {option}."
            )
