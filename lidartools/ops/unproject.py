"""The way back: from classes per pixel, cell, voxel or sample to a prediction for each point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.source import Header
from lidartools.kernels import voting
from lidartools.kernels.arrays import records
from lidartools.ops.operation import Pass, need_points
from lidartools.ops.tree import PointTree

#: The command that makes each layer that holds classes.
MAKERS = {
    "range_image": "project-range",
    "bev": "project-bev",
    "voxels": "voxelize",
    "sample": "sample",
}
METHODS = ("pixel", "nearest", "knn")
_WIDEST_WINDOW = 31

#: Gives a frame's classes, in the shape of its layer.
Classes = Callable[[Frame, Layer], Array]


@dataclass(frozen=True)
class Voting:
    """How a range image's classes reach hidden points. The defaults are RangeNet++'s."""

    method: str = "pixel"
    k: int = 5
    window: int = 5
    sigma: float = 1.0
    cutoff: float = 1.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UsageError(f"--method is one of {', '.join(METHODS)}")
        if self.window % 2 == 0 or not 1 <= self.window <= _WIDEST_WINDOW:
            raise UsageError(f"--window must be odd, and within the limit of {_WIDEST_WINDOW}")
        if self.k < 1 or not self.sigma > 0 or np.isnan(self.cutoff):
            raise UsageError("--k and --sigma must be above 0, and --cutoff a number")


def choose_layer(header: Header, named: str | None, method: str) -> str:
    present = [name for name in MAKERS if name in header.layers]
    if method != "pixel" and named not in (None, "range_image"):
        raise UsageError(f"--method {method} is for range images")
    named = named or ("range_image" if method != "pixel" else None)
    if named is None and len(present) > 1:
        raise UsageError(f"the frames have {' and '.join(present)}. Choose one with --layer.")
    if not present or named not in (None, *present):
        commands = MAKERS.get(named or "", "project-range (or project-bev, voxelize or sample)")
        raise DataError(
            f"the frames have no {named or 'such'} layer. Run lidartools {commands} first."
        )
    return named or present[0]


def true_classes(frame: Frame, layer: Layer) -> Array:
    frame.need("label", "--truth needs labelled frames; choose some with --split or --scenes.")
    return layer["label"]


class Unproject:
    columns = frozenset({"prediction"})

    def __init__(self, layer: str, classes: Classes, rule: Voting) -> None:
        self.layers: dict[str, dict[str, Any]] = {}
        self._layer, self._classes, self._rule = layer, classes, rule

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        content.hold()
        layer = content.layer(self._layer)
        classes = self._classes(frame, layer)
        if self._layer == "range_image":
            return from_range_image(frame, layer["range"], classes, self._rule)
        if self._layer == "sample":
            return _from_sample(frame, layer["xyz"], classes)
        column = "cell" if self._layer == "bev" else "voxel"
        # A point in no cell has -1, and so takes the 0 at the end.
        table = np.append(classes, np.uint16(0))
        return _Predicting({column}, lambda block: table[block[column]])


class _Predicting:
    def __init__(self, needs: set[str], predict: Callable[[Block], Array]) -> None:
        self.needs, self._predict = frozenset(needs), predict

    def add(self, block: Block) -> Block:
        return {"prediction": self._predict(block)}

    def finish(self) -> dict[str, Layer]:
        return {}


def from_range_image(frame: Frame, ranges: Array, classes: Array, rule: Voting) -> Pass:
    if rule.method == "pixel":
        table = np.pad(classes, (0, 1))
        return _Predicting({"row", "column"}, lambda block: table[block["row"], block["column"]])

    half = rule.window // 2
    padded = np.pad(np.where(ranges < 0, np.float32(np.inf), ranges), half)
    images = padded.reshape(-1), np.pad(classes, half).reshape(-1), padded.shape[1]
    squares = np.arange(-half, half + 1) ** 2
    gaussian = np.exp(-np.add.outer(squares, squares) / (2 * rule.sigma**2))
    weights = (1 - gaussian / gaussian.sum()).astype(np.float32)

    def predict(block: Block) -> Array:
        points = records(frame.scene.from_sensor(block["xyz"])), block["row"], block["column"]
        found = np.empty(len(block["row"]), np.uint16)
        if rule.method == "knn":
            voting.vote_in_window(*points, *images, weights, rule.k, float(rule.cutoff), found)
        else:
            voting.nearest_in_window(*points, *images, rule.window, found)
        return found

    return _Predicting({"xyz", "row", "column"}, predict)


def _from_sample(frame: Frame, sample: Array, classes: Array) -> Pass:
    scene = frame.scene
    tree = PointTree(scene.in_metres(sample)) if len(sample) else None

    def predict(block: Block) -> Array:
        found, valid = np.zeros(len(block["xyz"]), np.uint16), scene.valid(block["xyz"])
        if tree:
            found[valid] = classes[tree.nearest(scene.in_metres(block["xyz"][valid]))[0][:, 0]]
        return found

    return _Predicting({"xyz"}, predict)
