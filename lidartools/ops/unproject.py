"""The way back: from classes per pixel, cell, voxel or sample to a prediction for each point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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


class LayerClasses(NamedTuple):
    #: In the shape of the layer.
    classes: Array
    #: A row for each cell, if the network gave a score for each class.
    probabilities: Array | None = None


Classes = Callable[[Frame, Layer], LayerClasses]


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
        used = {"pixel": (), "nearest": ("window",), "knn": ("k", "window", "sigma", "cutoff")}
        for name in set(used["knn"]) - set(used[self.method]):
            if getattr(self, name) != getattr(Voting, name):
                raise UsageError(
                    f"--method {self.method} has no use for --{name}. Add --method knn."
                )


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


def true_classes(frame: Frame, layer: Layer) -> LayerClasses:
    frame.need("label", "--truth needs labelled frames; choose some with --split or --scenes.")
    return LayerClasses(layer["label"])


class Unproject:
    def __init__(
        self,
        layer: str,
        classes: Classes,
        rule: Voting,
        scored: bool = False,
        predicted_in: str = "",
    ) -> None:
        """`scored` says that `classes` gives probabilities too."""
        self.layers: dict[str, dict[str, Any]] = {}
        self._layer, self._classes, self._rule = layer, classes, rule
        self.predicted_in = predicted_in
        # A class that neighbours voted for has no probabilities to go with it.
        carried = scored and rule.method == "pixel"
        self.columns = frozenset({"prediction", "probability"} if carried else {"prediction"})

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        content.hold()
        layer = content.brief_layer(self._layer)
        classes, probabilities = self._classes(frame, layer)
        if self._rule.method != "pixel":
            return from_range_image(frame, layer["range"], classes, self._rule)
        # A point in no cell has -1, and so takes the zeros at the end.
        tables = {"prediction": np.append(classes, np.uint16(0))}
        if probabilities is not None:
            tables["probability"] = np.pad(probabilities, ((0, 1), (0, 0)))
        needs, cells_of = _cells_of_points(self._layer, frame, layer)

        def look_up(block: Block) -> Block:
            cells = cells_of(block)
            return {name: table.take(cells, axis=0) for name, table in tables.items()}

        return _Predicting(needs, look_up)


def _cells_of_points(
    name: str, frame: Frame, layer: Layer
) -> tuple[set[str], Callable[[Block], Array]]:
    """The columns that say which of a layer's cells each point is in, and how."""
    if name == "range_image":
        width = layer["label"].shape[1]
        # A point in no pixel has row -1, which makes the sum negative.
        return {"row", "column"}, lambda b: np.maximum(b["row"] * width + b["column"], -1)
    if name == "sample":
        return {"xyz"}, _nearest_sample(frame, layer["xyz"])
    column = "cell" if name == "bev" else "voxel"
    return {column}, lambda block: block[column]


class _Predicting:
    def __init__(self, needs: set[str], add: Callable[[Block], Block]) -> None:
        self.needs, self._add = frozenset(needs), add

    def add(self, block: Block) -> Block:
        return self._add(block)

    def finish(self) -> dict[str, Layer]:
        return {}


def from_range_image(frame: Frame, ranges: Array, classes: Array, rule: Voting) -> Pass:
    """Each point's class by the pixels about it, under the method `nearest` or `knn`."""

    half = rule.window // 2
    padded = np.pad(np.where(ranges < 0, np.float32(np.inf), ranges), half)
    images = padded.reshape(-1), np.pad(classes, half).reshape(-1), padded.shape[1]
    squares = np.arange(-half, half + 1) ** 2
    gaussian = np.exp(-np.add.outer(squares, squares) / (2 * rule.sigma**2))
    weights = (1 - gaussian / gaussian.sum()).astype(np.float32)

    def predict(block: Block) -> Block:
        points = records(frame.scene.from_sensor(block["xyz"])), block["row"], block["column"]
        found = np.empty(len(block["row"]), np.uint16)
        if rule.method == "knn":
            voting.vote_in_window(*points, *images, weights, rule.k, float(rule.cutoff), found)
        else:
            voting.nearest_in_window(*points, *images, rule.window, found)
        return {"prediction": found}

    return _Predicting({"xyz", "row", "column"}, predict)


def _nearest_sample(frame: Frame, sample: Array) -> Callable[[Block], Array]:
    scene = frame.scene
    tree = PointTree(scene.in_metres(sample)) if len(sample) else None

    def nearest(block: Block) -> Array:
        found, valid = np.full(len(block["xyz"]), -1), scene.valid(block["xyz"])
        if tree:
            found[valid] = tree.nearest(scene.in_metres(block["xyz"][valid]))[0][:, 0]
        return found

    return nearest
