"""Residual images: how the range in each pixel differs from that of earlier scans."""

import numpy as np

from lidartools.core.content import Array, Content, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.ops.context import Neighbour, Window, neighbours_of
from lidartools.ops.operation import Pass, need_points
from lidartools.ops.project_range import ProjectRange, RangePass, View, range_image

#: Only points between these ranges, in metres, are compared.
NEAREST, FURTHEST = 2.0, 50.0
MOST = 64


def residual_window(count: int) -> Window:
    if not 1 <= count <= MOST:
        raise UsageError(f"--residuals is limited to {MOST}")
    return Window(before=count, by_number=True)


class ProjectWithResiduals(ProjectRange):
    """Range images with a further channel for each earlier scan of the window."""

    def __init__(self, view: View, window: Window) -> None:
        if view.rows == "ring":
            raise UsageError(
                "moved points have no ring. Use --residuals with --rows uniform or --rows beams."
            )
        super().__init__(view)
        self._count = window.before
        self.layers["range_image"]["residuals"] = self._count

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        return RangePass(self.view, frame, channels=self._residuals(frame, content))

    def _residuals(self, frame: Frame, content: Content) -> Layer:
        pose = frame.place().pose
        if pose is None or not frame.name.isdecimal():
            lack = "no pose" if pose is None else "no number for a name"
            raise DataError(
                f"{frame.key} has {lack}, and residuals compare numbered scans by their poses. "
                "Leave out --residuals."
            )
        scans = neighbours_of(content)
        now = self._ranges(scans[0], None)
        residual = np.zeros((self._count, *now.shape), np.float32)
        known = np.zeros(self._count, np.uint8)
        for back in range(1, self._count + 1):
            earlier = scans.get(-back)
            if earlier and (earlier_pose := earlier.frame.place().pose) is not None:
                past = self._ranges(earlier, np.linalg.inv(pose) @ earlier_pose)
                np.divide(abs(now - past), now, residual[back - 1], where=(now > 0) & (past > 0))
                known[back - 1] = True
        return {"residual": residual, "residual_known": known}

    def _ranges(self, scan: Neighbour, move: Array | None) -> Array:
        need_points(scan.frame)
        scene, xyz = scan.frame.scene, scan.points()["xyz"]
        xyz = xyz[scene.valid(xyz)]
        if move is not None:
            xyz = transform(move, xyz).astype(np.float32)
        distance = np.linalg.norm(scene.from_sensor(xyz).astype(np.float64), axis=1)
        kept = xyz[(distance > NEAREST) & (distance < FURTHEST)]
        return range_image(self.view, scan.frame, {"xyz": kept})[0]["range"]
