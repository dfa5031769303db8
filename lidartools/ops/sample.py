"""Samples of a frame's points, as a layer of indices."""

import zlib

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame
from lidartools.ops.operation import Pass, as_totals, need_points
from lidartools.ops.tree import PointTree, farthest_points

METHODS = ("random", "farthest", "inverse-density")
_NEIGHBOURS = 16


def frame_random(seed: int, frame: Frame) -> np.random.Generator:
    """Random numbers that depend on the frame, and not on its place in a run."""
    return np.random.default_rng([seed, zlib.crc32(frame.key.encode(errors="replace"))])


def choose(xyz: Array, method: str, count: int, random: np.random.Generator) -> Array:
    """The indices of up to `count` different points."""
    if method == "random" or not len(xyz):
        return random.choice(len(xyz), min(count, len(xyz)), replace=False)
    if method == "farthest":
        return farthest_points(xyz, count, int(random.integers(len(xyz))))
    # Scans sample surfaces, so a point's share of the surface grows as this squared distance.
    area = PointTree(xyz).squared_distance(xyz, _NEIGHBOURS + 1)
    # The smallest of exponential draws divided by weights are a weighted sample without repeats.
    return np.argsort(random.exponential(size=len(xyz)) / (area + 1e-12), kind="stable")[:count]


class Sample:
    columns: frozenset[str] = frozenset()

    def __init__(self, method: str, points: int, seed: int) -> None:
        if method not in METHODS or points < 1 or seed < 0:
            raise UsageError(
                f"sample takes a method ({', '.join(METHODS)}), at least one point, "
                "and a seed from 0 up"
            )
        self._method, self._points, self._seed = method, points, seed
        self.layers = {"sample": {"method": method, "points": points, "seed": seed}}
        self.layers["sample_totals"] = {}

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        points = content.whole(frame.columns & {"xyz", "label"})
        valid = np.flatnonzero(frame.scene.valid(points["xyz"]))
        xyz = frame.scene.in_metres(points["xyz"][valid])
        index = valid[choose(xyz, self._method, self._points, frame_random(self._seed, frame))]
        sample = {
            "index": index.astype(np.int32),
            "xyz": points["xyz"][index],
            "label": points["label"][index] if "label" in points else np.zeros(len(index), "u2"),
        }
        totals = as_totals({"points": len(points["xyz"]), "sampled": len(index)})
        return _Finished({"sample": sample, "sample_totals": totals})


class _Finished:
    needs = frozenset({"xyz"})

    def __init__(self, layers: dict[str, Layer]) -> None:
        self._layers = layers

    def add(self, block: Block) -> Block:
        return {}

    def finish(self) -> dict[str, Layer]:
        return self._layers
