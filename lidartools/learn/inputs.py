"""From a frame's blocks, or a tile's, to what a model takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, length
from lidartools.core.errors import DataError
from lidartools.core.scene import Scene
from lidartools.learn import channels
from lidartools.learn.model import SPACINGS, ModelInput
from lidartools.ops.cells import CellTable
from lidartools.ops.context import Tile, Tiles
from lidartools.ops.fingerprints import fingerprint

#: A frame of more points than this goes to a model in tiles of about this many.
TILE_POINTS = BLOCK_POINTS
#: A model of sparse maps looks far, and in a much denser map its halo would fill any memory.
MOST_CELLS = 6_000_000
#: In metres from the origin. Further out, float32 cannot hold a neighbourhood's shape.
_FURTHEST = 1e5
#: In metres: a whole number of each of the forest's cells, so that its grids stay in place.
_SCAN_PERIOD, _MAP_PERIOD = 48.0, 32 * SPACINGS[-1]
#: A map's origin comes from every 64th valid point, or from fewer if those pass the limit.
_ORIGIN_STRIDE, _ORIGIN_POINTS = 64, 2**20


def tiles_for(reach: float, columns: Iterable[str]) -> Tiles:
    return Tiles(reach, channels.spellings(columns), TILE_POINTS)


class Survey:
    """What one pass over a frame's coordinates tells: its size, fingerprint and local origin."""

    def __init__(self, scene: Scene, blocks: Iterable[Block]) -> None:
        self._scene, self._origin = scene, _Origin(scene)
        self.points = 0
        #: How many points are valid, and how many of those have a class in the blocks.
        self.valid = self.labelled = 0
        self.fingerprint = fingerprint(map(self._note, blocks))

    def _note(self, block: Block) -> Block:
        valid = self._scene.valid(block["xyz"])
        self.points += length(block)
        self._origin.add(block["xyz"], np.flatnonzero(valid))
        self.valid += int(valid.sum())
        if "label" in block:
            self.labelled += int(np.count_nonzero(block["label"][valid]))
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
    #: That of the maps which the model learns from.
    spacing: float | None

    def of(self, tile: Tile) -> tuple[ModelInput, Iterator[Array]]:
        """The input, with its halo unlabelled, and in pieces the row there of each own point."""
        origin = self._origin_for(tile)
        if self.cell is None:
            points, own, _ = tile.whole()
            return self._input(points, own, origin), iter([np.flatnonzero(own)])
        cells = _Cells(self.cell, self.scene.name)
        for points, own, _ in tile.blocks():
            cells.add(self._input(points, own, origin))
            self._check_size(len(cells))
        rows = (
            cells.find(_local(self.scene, points["xyz"][own], origin))
            for points, own, _ in tile.blocks()
            if own.any()
        )
        return cells.finish(), rows

    def _check_size(self, cells: int) -> None:
        if cells > MOST_CELLS and self.spacing and self.spacing > SPACINGS[0]:
            raise DataError(
                f"{self.scene.name} is too dense for a model of points {self.spacing:g} m apart: "
                f"over {MOST_CELLS:,} cells lie within its reach. Thin it with `lidartools "
                f"voxelize --size {self.spacing:g} --as-points`, or train on maps like it alone."
            )

    def _input(self, points: Block, own: Array, origin: Array) -> ModelInput:
        if "label" in points:
            points = {**points, "label": np.where(own, points["label"], 0)}
        return _model_input(self.scene, points, origin)

    def _origin_for(self, tile: Tile) -> Array:
        """The frame's origin, unless this tile of a very long map is out of its range."""
        for points, _, _ in tile.blocks() if self.scene.viewpoint is None else ():
            offsets = self.scene.in_metres(points["xyz"]) - self.origin
            if np.abs(offsets).max() > _FURTHEST:
                period = _MAP_PERIOD if self.spacing else _SCAN_PERIOD
                return self.origin + np.round(offsets[0] / period) * period
        return self.origin


class _Cells:
    """Points as one for each cell: their mean position and values, and their majority class."""

    def __init__(self, size: float, name: str) -> None:
        self._table = CellTable((size,) * 3, False, name)
        #: Of x, y, z, intensity and each channel.
        self._sums: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._table)

    def add(self, points: ModelInput) -> None:
        self._latest = points
        cell_of = self._table.add(points.xyz, points.label)
        axes = dict(zip("xyz", points.xyz.T, strict=True))
        for name, values in (axes | {"intensity": points.intensity} | points.channels).items():
            sums = self._sums.get(name, np.zeros(0))
            self._sums[name] = sums = np.pad(sums, (0, len(self._table) - len(sums)))
            # Point by point, in the frame's order, which rounds as the sums of a whole frame do.
            np.add.at(sums, cell_of, values.astype(np.float64))

    def finish(self) -> ModelInput:
        cells = self._table.finish()[0]
        xyz = np.column_stack([self._sums.pop(axis) / cells["count"] for axis in "xyz"])
        means = {n: (self._sums.pop(n) / cells["count"]).astype("f4") for n in list(self._sums)}
        intensity = means.pop("intensity")
        return replace(
            self._latest, xyz=xyz, intensity=intensity, label=cells["label"], channels=means
        )

    def find(self, xyz: Array) -> Array:
        """The cells of points that were added, once they are finished."""
        return self._table.again(xyz)


def _model_input(scene: Scene, points: Block, origin: Array) -> ModelInput:
    count = length(points)
    xyz = _local(scene, points["xyz"], origin)
    label = points.get("label", np.zeros(count, np.uint16))
    intensity = np.zeros(count, np.float32)
    if "intensity" in points:
        intensity = scaled_intensity(scene, points["intensity"])
    own = channels.channels_of(scene, points)
    return ModelInput(xyz, intensity, label, scene.viewpoint is not None, scene.sensor, own)


def scaled_intensity(scene: Scene, intensity: Array) -> Array:
    return np.nan_to_num(intensity / np.float32(scene.intensity_scale), posinf=0, neginf=0)


def _local(scene: Scene, xyz: Array, origin: Array) -> Array:
    xyz = scene.in_metres(xyz)
    local = xyz - origin if origin.any() else xyz
    if np.abs(local).max() > _FURTHEST:
        raise DataError(
            f"{scene.name} has a point more than {_FURTHEST / 1000:,.0f} km from its middle or its "
            "sensor. The file may be damaged, or read as the wrong format."
        )
    return np.ascontiguousarray(local, np.float32)
