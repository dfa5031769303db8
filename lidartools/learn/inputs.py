"""From a frame's blocks, or a tile's, to what a model takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from lidartools.core.content import BLOCK_POINTS, Array, Block, concatenate, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.learn.model import Model, ModelInput
from lidartools.ops.cells import CellTable
from lidartools.ops.context import Tile, Tiles

#: A frame of more points than this goes to a model in tiles of about this many.
TILE_POINTS = BLOCK_POINTS
#: In metres from the origin. Further out, float32 cannot hold a neighbourhood's shape.
_FURTHEST = 1e5
#: In metres: a whole number of each of the forest's cells, so that its grids stay in place.
_GRID_PERIOD = 48.0
#: A map's origin comes from every 64th valid point, or from fewer if those pass the limit.
_ORIGIN_STRIDE, _ORIGIN_POINTS = 64, 2**20


def fingerprint(blocks: Iterable[Block]) -> int:
    """Tells a frame by its coordinates, whatever it is called and however they are stored."""
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(np.ascontiguousarray(block["xyz"], np.float64).reshape(-1).data)
    return digest.intdigest()


def lacking(frame: Frame, column: str) -> str:
    """Why a model cannot read this column of a frame, or nothing if it can."""
    if column not in frame.columns:
        return f"{frame.key} has no {column}"
    if column == "intensity" and not frame.scene.intensity_scale:
        return f"{frame.key} has intensity of no known scale (state it with --intensity-scale)"
    return ""


def tiles_for(model: Model, columns: Iterable[str]) -> Tiles:
    return Tiles(model.REACH, frozenset(columns), TILE_POINTS)


class Survey:
    """What one pass over a frame's coordinates tells: its size, fingerprint and local origin."""

    def __init__(self, scene: Scene, blocks: Iterable[Block]) -> None:
        self._scene, self._origin = scene, _Origin(scene)
        self.points = 0
        #: Whether any valid point has a class, if the blocks hold labels.
        self.labelled = False
        self.fingerprint = fingerprint(map(self._note, blocks))

    def _note(self, block: Block) -> Block:
        valid = self._scene.valid(block["xyz"])
        self.points += length(block)
        self._origin.add(block["xyz"], np.flatnonzero(valid))
        if "label" in block and block["label"][valid].any():
            self.labelled = True
        return block

    @property
    def needs_tiles(self) -> bool:
        return self.points > TILE_POINTS

    @property
    def origin(self) -> Array:
        return self._origin.find()


class _Origin:
    """Where a model's coordinates start. It is the frame's, so all its tiles share their grids."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._stride, self._count = scene, _ORIGIN_STRIDE, 0
        self._sample: list[Array] = []

    def add(self, xyz: Array, valid: Array) -> None:
        self._sample.append(xyz[valid[-self._count % self._stride :: self._stride]])
        self._count += len(valid)
        while self._count > self._stride * _ORIGIN_POINTS:
            self._sample, self._stride = [np.concatenate(self._sample)[::2]], 2 * self._stride

    def find(self) -> Array:
        if self._scene.viewpoint is not None:
            return self._scene.viewpoint
        if not self._count:
            return np.zeros(3)
        return np.floor(np.median(self._scene.in_metres(np.concatenate(self._sample)), axis=0))


def frame_input(scene: Scene, block: Block) -> tuple[ModelInput | None, Array]:
    """A whole frame's valid points, if it has any, and their rows."""
    rows = np.flatnonzero(scene.valid(block["xyz"]))
    if not len(rows):
        return None, rows
    origin = _Origin(scene)
    origin.add(block["xyz"], rows)
    points = {name: values.take(rows, axis=0) for name, values in block.items()}
    return _model_input(scene, points, origin.find()), rows


@dataclass(frozen=True)
class TileInputs:
    """Makes a model's input from each tile of one frame."""

    scene: Scene
    origin: Array
    #: The model's `CELL`.
    cell: float | None

    def of(self, tile: Tile) -> tuple[ModelInput, Iterator[Array]]:
        """The input, with its halo unlabelled, and in pieces the row there of each own point."""
        origin = self._origin_for(tile)
        if self.cell is None:
            points, own, _ = tile.whole()
            return self._input(points, own, origin), iter([np.flatnonzero(own)])
        cells = _Cells(self.cell, self.scene.name)
        for points, own, _ in tile.blocks():
            cells.add(self._input(points, own, origin))
        rows = (
            cells.find(_local(self.scene, points["xyz"][own], origin))
            for points, own, _ in tile.blocks()
            if own.any()
        )
        return cells.finish(), rows

    def _input(self, points: Block, own: Array, origin: Array) -> ModelInput:
        if "label" in points:
            points = {**points, "label": np.where(own, points["label"], 0)}
        return _model_input(self.scene, points, origin)

    def _origin_for(self, tile: Tile) -> Array:
        """The frame's origin, unless this tile of a very long map is out of its range."""
        for points, _, _ in tile.blocks() if self.scene.viewpoint is None else ():
            offsets = self.scene.in_metres(points["xyz"]) - self.origin
            if np.abs(offsets).max() > _FURTHEST:
                return self.origin + np.round(offsets[0] / _GRID_PERIOD) * _GRID_PERIOD
        return self.origin


class _Cells:
    """Points as one for each cell: their mean position and intensity, and their majority class."""

    def __init__(self, size: float, name: str) -> None:
        self._table = CellTable((size,) * 3, False, name)
        #: Of x, y, z and intensity.
        self._sums = np.zeros((4, 0))
        self._others: list[Block] = []

    def add(self, points: ModelInput) -> None:
        known, self._latest = len(self._table), points
        cell_of = self._table.add(points.xyz, points.label)
        self._sums = np.pad(self._sums, ((0, 0), (0, len(self._table) - known)))
        # Point by point, in the frame's order, which rounds as the sums of a whole frame do.
        for sums, values in zip(self._sums, (*points.xyz.T, points.intensity), strict=True):
            np.add.at(sums, cell_of, values.astype(np.float64))
        if points.others:
            cells, first = np.unique(cell_of, return_index=True)
            self._others.append({n: v[first[cells >= known]] for n, v in points.others.items()})

    def finish(self) -> ModelInput:
        cells = self._table.finish()[0]
        *axes, intensity = self._sums / cells["count"]
        return replace(
            self._latest,
            xyz=np.column_stack(axes),
            intensity=intensity.astype(np.float32),
            label=cells["label"],
            others=concatenate(self._others) if self._others else {},
        )

    def find(self, xyz: Array) -> Array:
        """The cells of points that were added, once they are finished."""
        return self._table.again(xyz)


def _model_input(scene: Scene, points: Block, origin: Array) -> ModelInput:
    others, count = dict(points), length(points)
    xyz = _local(scene, others.pop("xyz"), origin)
    label = others.pop("label", np.zeros(count, np.uint16))
    intensity = np.zeros(count, np.float32)
    if "intensity" in others:
        scaled = others.pop("intensity") / np.float32(scene.intensity_scale)
        intensity = np.nan_to_num(scaled, posinf=0, neginf=0)
    return ModelInput(xyz, intensity, label, scene.viewpoint is not None, scene.sensor, others)


def _local(scene: Scene, xyz: Array, origin: Array) -> Array:
    xyz = scene.in_metres(xyz)
    local = xyz - origin if origin.any() else xyz
    if np.abs(local).max() > _FURTHEST:
        raise DataError(
            f"{scene.name} has a point more than {_FURTHEST / 1000:,.0f} km from its middle or its "
            "sensor. The file may be damaged, or read as the wrong format."
        )
    return np.ascontiguousarray(local, np.float32)
