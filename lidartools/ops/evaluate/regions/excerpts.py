"""The points about a region: a thinned sample that does not depend on the order of the work."""

from typing import Any

import numpy as np

from lidartools.core.content import Array, Block, concatenate, length
from lidartools.core.scene import Scene
from lidartools.ops.evaluate.regions import measures

#: The most points that are kept of the region itself, and of what lies about it.
MOST_MARKED, MOST_AROUND = 4_000, 8_000
#: The box of an excerpt reaches past its region by this many metres, and by a share of its size.
MARGIN, _MARGIN_SHARE = 3.0, 0.15
_STEPS = np.iinfo(np.uint16).max


class Gathering:
    """One region's excerpt and centre, from its frame's points in any order and any pieces."""

    def __init__(self, region: Array, least_margin: float = MARGIN) -> None:
        self._centroid = measures.centroid(region)
        low, high = measures.bounds(region)
        margin = least_margin + _MARGIN_SHARE * (high - low).max()
        self._low, self._high = low - margin, high + margin
        self._samples: list[Block] = []
        self._points_in_box = 0
        #: The squared distance, row and coordinates of its point nearest to its centroid.
        self._nearest: tuple[float, int, list[float]] = (np.inf, 0, [])

    def reaches(self, low: Array, high: Array) -> bool:
        return bool((low <= self._high).all() and (high >= self._low).all())

    def add(self, points: Block, axes: Array, in_region: Array) -> None:
        """`points` have their `row` in the frame. `axes` [3, N] are in metres."""
        inside = ((axes >= self._low[:, None]) & (axes <= self._high[:, None])).all(axis=0)
        (marked,), (around,) = in_region.nonzero(), (inside & ~in_region).nonzero()
        self._points_in_box += len(marked) + len(around)
        chosen = _thinned(points["row"], marked, around)
        sample = {name: values[chosen] for name, values in points.items()}
        self._keep([sample | {"marked": in_region[chosen]}])
        if len(marked):
            distances = ((axes[:, marked] - self._centroid[:, None]) ** 2).sum(axis=0)
            best = marked[distances.argmin()]
            found = (distances.min(), points["row"][best], points["xyz"][best].tolist())
            self._nearest = min(self._nearest, found)

    def merge(self, other: "Gathering") -> None:
        self._points_in_box += other._points_in_box
        self._nearest = min(self._nearest, other._nearest)
        self._keep(other._samples)

    def _keep(self, more: list[Block]) -> None:
        self._samples += more
        if len(self._samples) > 1:
            joined = concatenate(self._samples)
            (marked,), (around,) = joined["marked"].nonzero(), (~joined["marked"]).nonzero()
            chosen = _thinned(joined["row"], marked, around)
            self._samples = [{name: values[chosen] for name, values in joined.items()}]

    def finish(self) -> tuple[dict[str, Any], Block]:
        """Its facts, and its points with their coordinates as 16-bit steps across their box."""
        (sample,) = self._samples
        order = np.argsort(sample["row"])
        xyz = sample["xyz"][order].astype(np.float64)
        corner, step = xyz.min(axis=0), np.ptp(xyz, axis=0).max() / _STEPS or 1.0
        facts = {
            "centre": [round(value, 3) for value in self._nearest[2]],
            "corner": corner.tolist(),
            "step": float(step),
            "points_in_box": self._points_in_box,
        }
        points = {name: sample[name][order] for name in sorted(sample.keys() - {"xyz", "row"})}
        points["marked"] = points["marked"].astype(np.uint8)
        points["steps"] = np.rint((xyz - corner) / step).astype(np.uint16)
        return facts, points


def own_points(scene: Scene, points: Block, usable: Array) -> tuple[Block, Array]:
    """What `Gathering.add` takes: the usable points, and their axes in metres."""
    chosen = {name: points[name].compress(usable, axis=0) for name in points}
    return chosen, np.ascontiguousarray(scene.in_metres(chosen["xyz"]).T, np.float64)


def coordinates(facts: dict[str, Any], points: Block) -> Array:
    return np.round(points["steps"] * facts["step"] + np.array(facts["corner"]), 3)


def was_thinned(facts: dict[str, Any], points: Block) -> bool:
    return facts["points_in_box"] > length(points)


def _thinned(rows: Array, marked: Array, around: Array) -> Array:
    return np.concatenate([_drawn(rows, marked, MOST_MARKED), _drawn(rows, around, MOST_AROUND)])


def _drawn(rows: Array, among: Array, most: int) -> Array:
    """Those whose rows have the lowest hashes, so that a draw from draws is the draw from all."""
    if len(among) <= most:
        return among
    hashes = rows[among].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return among[np.argpartition(hashes, most)[:most]]
