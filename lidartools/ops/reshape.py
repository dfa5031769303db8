"""Operations that make new frames: a scene as one cloud, and a cloud of voxel centroids."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.columns import STANDARD
from lidartools.core.content import Array, Block, Content, InMemory, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.core.source import Header, Source
from lidartools.ops.cells import CellMeans, as_triples
from lidartools.ops.grids import Grid, curve_codes
from lidartools.ops.operation import need_points
from lidartools.ops.voxelize import VoxelPass
from lidartools.ops.withheld import hiding_withheld

_DROPPED = frozenset(name for name, column in STANDARD.items() if column.thinning == "dropped")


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
            raise DataError(
                f"{lost[0]} has no pose, so its scene cannot be accumulated. Choose the frames "
                "that have poses with --frames, or estimate poses with `lidartools register`."
            )
        scene = replace(group[0].scene, scan=False, sensor=None, origin=None)
        columns = frozenset.intersection(*(frame.columns for frame in group))
        frames.append(Frame(scene, "all", columns - _DROPPED - {"ring"}, partial(_World, group)))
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
            replace(
                f, columns=f.columns - _DROPPED, open=partial(_Thinned, f, part.header, grid, order)
            )
            for f in part.frames
        ]
        return replace(part, header=replace(part.header, layers={}), frames=frames)

    return source.each(change).noting(f"thin {grid.settings} {order}")


class _Thinned(Content):
    """Each column as its declaration says: the voxel's mean, or the value of one of its points.

    That point is the first of the voxel's majority class, so its ids stay true under any other
    label set. Without labels, the class is the predicted one.
    """

    def __init__(self, frame: Frame, header: Header, grid: Grid, order: str | None) -> None:
        need_points(frame)
        self._frame, self._header, self._grid, self._order = frame, header, grid, order
        self._content = hiding_withheld(frame, frame.open())
        self.long = self._content.long
        self._classes = next((c for c in ("label", "prediction") if c in frame.columns), None)

    def hold(self) -> None:
        self._content.hold()

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        self._content.hold()
        averaged = {name for name in columns if self._header.column(name).thinning == "mean"}
        work = VoxelPass(self._grid, self._frame)
        means = {name: CellMeans() for name in averaged - {"xyz"}}
        for block in self._read(set(means)):
            voxel = work.add({"xyz": block["xyz"], "label": self._classes_of(block)})["voxel"]
            for name, mean in means.items():
                values = block[name]
                triples = values.astype(np.float32) if values.ndim == 2 else as_triples(values)
                mean.add(triples, voxel, len(work.table))
        voxels = work.finish()["voxels"]

        points = {"xyz": voxels["xyz"]}
        for name, mean in means.items():
            column, values = self._header.column(name), mean.finish(voxels["count"], np.float32)
            values = values if column.shape else values[:, 0]
            rounded = values if column.dtype.startswith("float") else np.rint(values)
            points[name] = rounded.astype(column.dtype)
        if others := set(columns) - averaged:
            points |= self._representatives(work, voxels["label"], others)
        if self._order:
            along = np.argsort(curve_codes(voxels["index"], self._order))
            points = {name: values[along] for name, values in points.items()}
        return InMemory(points).blocks(columns)

    def _read(self, columns: set[str]) -> Iterator[Block]:
        return self._content.blocks({"xyz", self._classes or "xyz", *columns})

    def _classes_of(self, block: Block) -> Array:
        return block[self._classes] if self._classes else np.zeros(length(block), np.uint16)

    def _representatives(self, work: VoxelPass, majority: Array, columns: set[str]) -> Block:
        chosen: Block = {}
        # One more entry, which is never waiting, stands for the -1 of an invalid point.
        waiting, majority = np.append(np.ones(len(majority), bool), False), np.append(majority, 0)
        for block in self._read(columns):
            voxel = work.find(block["xyz"])
            fitting = np.flatnonzero(waiting[voxel] & (self._classes_of(block) == majority[voxel]))
            voxels, first = np.unique(voxel[fitting], return_index=True)
            waiting[voxels] = False
            for name in columns:
                like = block[name]
                if name not in chosen:
                    chosen[name] = np.empty((len(waiting) - 1, *like.shape[1:]), like.dtype)
                chosen[name][voxels] = like[fitting[first]]
        return chosen
