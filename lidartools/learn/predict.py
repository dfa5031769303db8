"""The operation that adds a model's predictions to frames."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.learn.clouds import Inputs, as_cloud, fingerprint
from lidartools.learn.model import Weights
from lidartools.learn.registry import find_model
from lidartools.learn.tiles import Run, Spool, Tile, cut_into_tiles
from lidartools.ops.operation import Pass, as_totals, need_points
from lidartools.store.models import Trained

_CLASS = np.dtype(np.uint16)
#: Each tile in flight costs a few hundred megabytes.
_TILES_AT_ONCE = 4


class Predict:
    columns = frozenset({"prediction"})

    def __init__(
        self, trained: Trained, device: str | None, scale: float | None, threads: int
    ) -> None:
        weights = Weights(trained.settings, trained.arrays)
        self._segment = find_model(trained.model).load(weights, len(trained.label_set), device)
        self._inputs = Inputs(trained.intensity, False, scale)
        self._seen = frozenset(trained.fingerprints)
        self._threads = min(threads, _TILES_AT_ONCE)
        self.layers = {"model": trained.heading()}

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        if self._inputs.intensity and (lack := self._inputs.lack(frame)):
            raise DataError(
                f"{lack}, and the model relies on intensity. "
                "A model trained with --no-intensity does not."
            )
        if not content.long:
            return _Predicting(
                self._inputs.columns, lambda b: self._whole(frame.scene, b), self._seen
            )
        content.hold()
        mark = fingerprint(content.blocks({"xyz"}))
        return _Predicting(frozenset({"xyz"}), self._tiled(frame.scene, content), self._seen, mark)

    def _whole(self, scene: Scene, block: Block) -> Array:
        points, classes = self._inputs.points(scene, block), np.zeros(length(block), _CLASS)
        if length(points):
            classes[points["index"]] = self._segment(as_cloud(scene, points))
        return classes

    def _tiled(self, scene: Scene, content: Content) -> Callable[[Block], Array]:
        """Predict every tile now. Returns what gives the classes of each block in turn."""
        spool = Spool()
        tiles = cut_into_tiles(scene, content, self._inputs, spool)
        answers: dict[int, list[tuple[Run, Run]]] = defaultdict(list)

        def segment(tile: Tile) -> Array:
            return self._segment(tile.cloud()).astype(_CLASS)

        with ThreadPoolExecutor(self._threads) as pool:
            for tile, classes in zip(tiles, pool.map(segment, tiles), strict=True):
                ends = np.cumsum([run.points for run in tile.own])
                for run, part in zip(tile.own, np.split(classes, ends), strict=False):
                    answers[run.block].append((run, spool.append(run.block, part)))
        numbers = itertools.count()

        def next_classes(block: Block) -> Array:
            classes = np.zeros(length(block), _CLASS)
            for points, answer in answers[next(numbers)]:
                classes[spool.read(points)["index"]] = spool.read(answer, _CLASS)
            return classes

        return next_classes


class _Predicting:
    def __init__(
        self,
        needs: frozenset[str],
        classes_of: Callable[[Block], Array],
        seen: frozenset[int],
        mark: int | None = None,
    ) -> None:
        """Without `mark`, the frame's fingerprint is that of its one block."""
        self.needs, self._classes_of, self._seen, self._mark = needs, classes_of, seen, mark

    def add(self, block: Block) -> Block:
        if self._mark is None:
            self._mark = fingerprint([block])
        return {"prediction": self._classes_of(block)}

    def finish(self) -> dict[str, Layer]:
        return {"model": as_totals({"seen": self._mark in self._seen})}
