"""Rows of a range image from the beam that measured each point."""

import numpy as np

from lidartools.core.augmented import options_of
from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.kernels import spherical
from lidartools.kernels.arrays import records

_TAG_COLUMNS = 1800
#: After these a scan may still seem to turn once for each beam, by chance.
_REORDERING = {"--blend", "--flip", "--rotate"}


class RingRows:
    """Takes the stored ring, or else unfolds the scan. A first pass checks that it can."""

    def __init__(self, frame: Frame, content: Content, height: int) -> None:
        self.needs = frame.columns & {"ring", "firing"}
        if "ring" not in self.needs and (changes := _REORDERING & {*options_of(frame.scene)}):
            raise DataError(
                f"{frame.key} stores no rings, and after `augment {min(changes)}` the order of its "
                "points does not tell them. Use --rows beams or --rows uniform."
            )
        self._frame, self._height = frame, height
        self._turn = np.zeros(3)
        content.hold()
        sums, counts = np.zeros(height), np.zeros(height)
        for block in content.blocks(self.needs | {"xyz"}):
            xyz = frame.scene.from_sensor(block["xyz"])
            valid = np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)
            ring, xyz = self._rings(block, records(xyz))[valid], xyz[valid]
            if "ring" in block and len(ring) and not 0 <= ring.min() <= ring.max() < height:
                raise DataError(
                    f"{frame.key} has rings {ring.min()} to {ring.max()}, which do not fit "
                    f"{height} rows. Name its sensor with --sensor, or give "
                    f"--height {ring.max() + 1}."
                )
            ring = np.minimum(ring, height - 1)
            sums += np.bincount(ring, xyz[:, 2] / np.linalg.norm(xyz, axis=1), height)
            counts += np.bincount(ring, minlength=height)
        if "ring" not in self.needs and self._turn[0] + 1 != height:
            raise DataError(
                f"{frame.key} stores no rings, and the order of its points gives "
                f"{self._turn[0] + 1:,.0f}, not {height}: they may have been shuffled, thinned or "
                "turned. Use --rows beams or --rows uniform."
            )
        self._turn[:] = 0
        # Makers number their beams from either end, and the points tell which.
        numbers = np.flatnonzero(counts)
        spread = numbers - numbers.sum() / max(len(numbers), 1)
        self._from_lowest = (spread * sums[numbers] / counts[numbers]).sum() > 0

    def place(
        self, block: Block, points: Array, width: int, row: Array, column: Array, depth: Array
    ) -> int:
        """Rewrite `row`, and for tagged scans `column`. Returns the points beside the view."""
        ring, seen = self._rings(block, points), row >= 0
        np.copyto(row, self._height - 1 - ring if self._from_lowest else ring, where=seen)
        if "firing" in block and width == _TAG_COLUMNS and seen[depth >= 0].all():
            np.copyto(column, block["firing"], where=seen)
        return int(np.count_nonzero(~seen & (depth >= 0)))

    def _rings(self, block: Block, points: Array) -> Array:
        if "ring" in self.needs:
            return block["ring"].astype(np.int32)
        ring = np.empty(len(points), np.int32)
        spherical.unfold_rings(points, self._turn, ring)
        return ring
