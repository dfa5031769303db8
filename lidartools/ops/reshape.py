"""Operations that make new frames: a scene as one cloud, and a cloud of voxel centroids."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.content import Block, Content, InMemory, in_blocks
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.source import Source
from lidartools.ops.cells import CellMeans, as_triples
from lidartools.ops.grids import Grid, curve_codes
from lidartools.ops.operation import need_points
from lidartools.ops.voxelize import VoxelPass

#: Columns that point into layers, which a new frame does not have.
_OF_LAYERS = frozenset({"voxel", "row", "column", "cell"})
_AVERAGED = frozenset({"xyz", "intensity", "rgb"})


def accumulate(source: Source) -> Source:
    """Each scene as one frame, a map in world coordinates. Its frames must open in any order."""
    if source.header.shard:
        raise DataError(
            "a shard holds parts of scenes. Give --shard to voxelize --accumulate itself."
        )
    members: dict[str, list[Frame]] = {}
    for frame in source.frames:
        need_points(frame)
        members.setdefault(frame.scene.name, []).append(frame)
    frames = []
    for group in members.values():
        if len(group) > 1 and (lost := [f.key for f in group if f.place().pose is None]):
            raise DataError(f"{lost[0]} has no pose, so its scene cannot be accumulated")
        scene = replace(group[0].scene, scan=False, sensor=None, origin=None)
        columns = frozenset.intersection(*(frame.columns for frame in group)) - _OF_LAYERS
        frames.append(Frame(scene, "all", columns - {"ring", "firing"}, partial(_World, group)))
    return replace(
        source, header=replace(source.header, double=True, layers={}), frames=frames
    ).noting("accumulate")


class _World(Content):
    long = True

    def __init__(self, frames: list[Frame]) -> None:
        self._frames = frames

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces(columns))

    def _pieces(self, columns: Collection[str]) -> Iterator[Block]:
        for frame in self._frames:
            pose = frame.place().pose
            for block in frame.open().blocks(columns):
                if "xyz" in block:
                    moved = transform(np.eye(4) if pose is None else pose, block["xyz"])
                    # A point at the sensor would otherwise become a valid one on its path.
                    moved[~frame.scene.valid(block["xyz"])] = np.nan
                    block = {**block, "xyz": moved}
                yield block


def thin(source: Source, grid: Grid, order: str | None = None) -> Source:
    """Each frame as one point per voxel."""

    def change(part: Source) -> Source:
        frames = [
            replace(f, columns=f.columns - _OF_LAYERS, open=partial(_Thinned, f, grid, order))
            for f in part.frames
        ]
        return replace(part, header=replace(part.header, layers={}), frames=frames)

    return source.each(change).noting(f"thin {grid.settings} {order}")


class _Thinned(Content):
    """Means of coordinates, intensity and colour. Ids are those of the voxel's first point of its
    majority class, so they stay true under any other label set.
    """

    def __init__(self, frame: Frame, grid: Grid, order: str | None) -> None:
        need_points(frame)
        self._frame, self._content, self._grid, self._order = frame, frame.open(), grid, order
        self.long = self._content.long

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        self._content.hold()
        work = VoxelPass(self._grid, self._frame)
        means = {name: CellMeans() for name in ("intensity", "rgb") if name in columns}
        for block in self._content.blocks(work.needs | set(means)):
            voxel = work.add(block)["voxel"]
            for name, mean in means.items():
                values = (
                    block[name].astype(np.float32) if name == "rgb" else as_triples(block[name])
                )
                mean.add(values, voxel, len(work.table))
        voxels = work.finish()["voxels"]
        points = {"xyz": voxels["xyz"]}
        for name, mean in means.items():
            values = mean.finish(voxels["count"], np.float32)
            points[name] = (
                np.rint(values).astype(np.uint16) if name == "rgb" else values[:, 0].copy()
            )
        if ids := set(columns) - _AVERAGED:
            points |= self._representatives(work, voxels["label"], ids)
        if self._order:
            along = np.argsort(curve_codes(voxels["index"], self._order))
            points = {name: values[along] for name, values in points.items()}
        return InMemory(points).blocks(columns)

    def hold(self) -> None:
        self._content.hold()

    def _representatives(self, work: VoxelPass, majority: np.ndarray, columns: set[str]) -> Block:
        chosen: Block = {}
        waiting = np.append(np.ones(len(majority), bool), False)
        for block in self._content.blocks(work.needs | columns):
            voxel = work.find(block["xyz"])
            fitting = waiting[voxel] & (block.get("label", 0) == np.append(majority, 0)[voxel])
            voxels, first = np.unique(voxel[fitting], return_index=True)
            waiting[voxels] = False
            for name in columns:
                values = chosen.setdefault(name, np.empty(len(majority), block[name].dtype))
                values[voxels] = block[name][fitting][first]
        return chosen
