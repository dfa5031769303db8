"""Residual images: how the range in each pixel differs from that of earlier scans."""

import numpy as np

from lidartools.core.content import Array, Content, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.source import Source
from lidartools.ops.project_range import View, range_image

NEAREST, FURTHEST = 2.0, 50.0
MOST = 64


class Residuals:
    """Earlier scans are found by frame number in the whole source, whatever is selected."""

    def __init__(self, whole: Source, view: View, count: int) -> None:
        if not 1 <= count <= MOST:
            raise UsageError(f"--residuals is limited to {MOST}")
        if view.rows == "ring":
            raise UsageError("moved points have no ring. Use --residuals with --rows beams.")
        if whole.header.shard:
            raise DataError(
                "a shard lacks the frames before its first. "
                "Run project-range --residuals --shard on the whole source."
            )
        self._view, self._count = view, count
        self._frames = {(f.scene.name, int(f.name)): f for f in whole.frames if f.name.isdecimal()}

    def __call__(self, frame: Frame, content: Content) -> Layer:
        pose = frame.place().pose
        if pose is None or not frame.name.isdecimal():
            raise DataError(f"{frame.key} has no pose or no number, and residuals need both")
        now = self._ranges(frame, content, None)
        residual = np.zeros((self._count, *now.shape), np.float32)
        known = np.zeros(self._count, np.uint8)
        for back in range(1, self._count + 1):
            earlier = self._frames.get((frame.scene.name, int(frame.name) - back))
            if earlier and earlier.fault:
                raise DataError(earlier.fault)
            if earlier and (earlier_pose := earlier.place().pose) is not None:
                past = self._ranges(earlier, earlier.open(), np.linalg.inv(pose) @ earlier_pose)
                np.divide(abs(now - past), now, residual[back - 1], where=(now > 0) & (past > 0))
                known[back - 1] = True
        return {"residual": residual, "residual_known": known}

    def _ranges(self, frame: Frame, content: Content, move: Array | None) -> Array:
        xyz = content.whole(["xyz"])["xyz"]
        xyz = xyz[frame.scene.valid(xyz)]
        if move is not None:
            xyz = transform(move, xyz).astype(np.float32)
        distance = np.linalg.norm(frame.scene.from_sensor(xyz).astype(np.float64), axis=1)
        kept = xyz[(distance > NEAREST) & (distance < FURTHEST)]
        return range_image(self._view, frame, {"xyz": kept})[0]["range"]
