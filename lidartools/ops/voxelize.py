"""Voxels: each one's index, centroid, count, majority class and class counts."""

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame
from lidartools.ops.cells import CellMeans
from lidartools.ops.grids import Grid, curve_codes
from lidartools.ops.operation import Pass, as_totals, need_points


class Voxelize:
    columns = frozenset({"voxel"})

    def __init__(self, grid: Grid, order: str | None = None) -> None:
        if order not in (None, "z", "hilbert"):
            raise UsageError("--order is z or hilbert")
        self.grid, self.order = grid, order
        settings = {**grid.settings, "order": order}
        self.layers = {"voxels": settings, "voxel_classes": {}, "voxel_totals": {}}

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        work = VoxelPass(self.grid, frame)
        return _Ordered(work, content, self.order) if self.order else work


class VoxelPass:
    def __init__(self, grid: Grid, frame: Frame) -> None:
        self.needs = frame.columns & {"xyz", "label"}
        self._grid, self._frame = grid, frame
        self.table, self._centroids = grid.table(frame), CellMeans()
        self._points = self._clamped = 0

    def add(self, block: Block) -> Block:
        xyz = block["xyz"]
        positions, clamped = self._grid.positions(self._frame, xyz)
        voxel = self.table.add(positions, block.get("label"))
        self._centroids.add(xyz, voxel, len(self.table))
        self._dtype = xyz.dtype
        self._points += len(xyz)
        self._clamped += clamped
        return {"voxel": voxel}

    def finish(self) -> dict[str, Layer]:
        voxels, classes = self.table.finish()
        voxels["xyz"] = self._centroids.finish(voxels["count"], self._dtype)
        totals = {
            "points": self._points,
            "voxels": len(self.table),
            "invalid": self._points - int(voxels["count"].sum(dtype=np.int32)),
            "clamped": self._clamped,
        }
        return {"voxels": voxels, "voxel_classes": classes, "voxel_totals": as_totals(totals)}

    def find(self, xyz: Array) -> Array:
        """The voxels of points already added. Call `finish` first."""
        return self.table.again(self._grid.positions(self._frame, xyz)[0])


class _Ordered:
    """Voxels along a curve. Their numbers depend on the whole frame, so it is read twice."""

    needs = frozenset({"xyz"})

    def __init__(self, work: VoxelPass, content: Content, order: str) -> None:
        content.hold()
        for block in content.blocks(work.needs):
            work.add(block)
        self._work, self._layers = work, work.finish()
        voxels, classes = self._layers["voxels"], self._layers["voxel_classes"]
        voxels["code"] = curve_codes(voxels["index"], order)
        along = np.argsort(voxels["code"])
        # One more, so that an invalid point's -1 stays -1.
        self._number = np.full(len(along) + 1, -1, np.int32)
        self._number[along] = np.arange(len(along))
        classes["voxel"] = self._number[classes["voxel"]]
        regrouped = np.argsort(classes["voxel"], kind="stable")
        voxels.update({name: values[along] for name, values in voxels.items()})
        classes.update({name: values[regrouped] for name, values in classes.items()})

    def add(self, block: Block) -> Block:
        return {"voxel": self._number[self._work.find(block["xyz"])]}

    def finish(self) -> dict[str, Layer]:
        return self._layers
