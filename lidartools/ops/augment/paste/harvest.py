"""Finding the objects of a class in a scan, and cutting out those that are fit to paste."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.scene import Scene
from lidartools.kernels import regions
from lidartools.ops.augment.paste.donor import Donor
from lidartools.ops.augment.paste.outline import Outline
from lidartools.ops.augment.paste.rays import Scan
from lidartools.ops.augment.points import take

FEWEST_POINTS, _WELL_SAMPLED, _MOST_POINTS = 25, 200, 30_000
#: The share of an object, or of one of its sides, that may be hidden.
_MOST_HIDDEN = 0.4
#: Sizes in metres. Points in touching cells are one object; an id also holds looser ones together.
_CELL, _CELL_WITH_ID = 0.25, 1.0
_LOWEST, _LONGEST = 0.3, 25.0
#: Ground is sought this far around an object, which stands on it if it comes this near to it.
_AROUND, _CLEARANCE = 1.5, 0.5
#: Its lowest point may be this much higher above the ground than the beams explain.
_HOVERING = 0.2


class Find(NamedTuple):
    #: Its raw label and instance id, if it has an id.
    track: tuple[int, int] | None
    #: The class that it stands on.
    ground_class: int
    #: None if it is too much hidden.
    donor: Donor | None


class Harvest:
    """Objects are arrays of rows."""

    def __init__(
        self, scene: Scene, lenders: tuple[int, ...], points: Block, is_thing: Array
    ) -> None:
        """`points` has `BEAM` and all the frame's columns. `is_thing` is indexed by class."""
        self._scene, self._lenders, self._points, self._is_thing = scene, lenders, points, is_thing
        self._scan = scan = Scan(scene, points)
        self._label = np.where(scan.beam >= 0, points["label"], 0)
        self._xyz = np.column_stack([scan.x, scan.y, scan.z])

    def objects(self, number: int) -> list[Array]:
        """Those of a class, the largest first: by instance id, or else by touching in plan."""
        members = np.flatnonzero(self._label == number)
        ids = self._ids(members)
        cells = np.floor(self._xyz[members, :2] / np.where(ids, _CELL_WITH_ID, _CELL)[:, None])
        keys = np.column_stack([ids, cells.astype(np.int64), np.zeros_like(ids)])
        cell = regions.number_cells(keys)
        distinct = keys[np.unique(cell, return_index=True)[1]]
        unused = np.zeros(len(distinct), bool)
        piece = regions.connect_cells(distinct, unused, unused.copy())[cell]
        order = np.argsort(piece, kind="stable")
        pieces = np.split(order, np.flatnonzero(np.diff(piece[order])) + 1)
        # A small piece of an instance is a few stray points, or what shows of it past an obstacle.
        whole = [
            members[own]
            for own in pieces
            if len(own) and (not ids[own[0]] or len(own) > 0.8 * np.sum(ids == ids[own[0]]))
        ]
        return sorted(whole, key=len, reverse=True)

    def size_of(self, members: Array) -> tuple[float, float]:
        """How far an object extends in plan, and upwards."""
        x, y, z = np.ptp(self._xyz[members], axis=0)
        return math.hypot(x, y), float(z)

    def finds(self, objects: list[Array]) -> Iterator[Find]:
        """The objects that are of a fit size, and stand on ground that was seen."""
        for own in objects:
            across, tall = self.size_of(own)
            if not FEWEST_POINTS <= len(own) <= _MOST_POINTS or across > _LONGEST or tall < _LOWEST:
                continue
            beside = self._beside(own, across / 2 + _AROUND)
            if (ground := self._ground_under(own, beside)) is None:
                continue
            level, ground_class = ground
            members = np.concatenate([own, self._support(own, beside, level)])
            if self._xyz[members, 2].min() - level < _CLEARANCE:
                track = divmod(int(self._ids(own[:1])[0]), 2**32)
                donor = self._cut_out(members, len(own), level)
                yield Find(track if track[1] else None, ground_class, donor)

    def _ids(self, rows: Array) -> Array:
        """0 where there is none. Some datasets number the objects of each raw label apart."""
        if "instance" not in self._points:
            return np.zeros(len(rows), np.int64)
        instance = self._points["instance"][rows]
        raw = self._points.get("raw_label", self._points["label"])[rows].astype(np.int64)
        return np.where(instance > 0, raw << 32 | instance, 0)

    def _beside(self, own: Array, radius: float) -> Array:
        """The other returns within a radius in plan, the nearest first."""
        centre = (self._xyz[own, :2].min(axis=0) + self._xyz[own, :2].max(axis=0)) / 2
        near = np.flatnonzero(np.abs(self._scan.x - centre[0]) < radius)
        near = near[(self._scan.beam[near] >= 0) & ~np.isin(near, own, kind="table")]
        distance = np.hypot(self._scan.x[near] - centre[0], self._scan.y[near] - centre[1])
        inside = distance < radius
        return near[inside][np.argsort(distance[inside], kind="stable")]

    def _ground_under(self, own: Array, beside: Array) -> tuple[float, int] | None:
        """The height and class of the nearest of the low points around an object."""
        z = self._xyz[:, 2]
        low = beside[(z[beside] < z[own].min() + 0.25) & ~self._is_thing[self._label[beside]]]
        if len(low) < 5:
            return None
        # Walls and bushes rise from the ground, and reflections lie below it.
        nearest = low[np.abs(z[low] - np.quantile(z[low], 0.2, method="lower")) < 0.2][:30]
        return float(np.median(z[nearest])), int(np.bincount(self._label[nearest]).argmax())

    def _support(self, own: Array, beside: Array, level: float) -> Array:
        """What stands right under an object that does not reach the ground itself."""
        low, high = self._xyz[own].min(axis=0), self._xyz[own].max(axis=0)
        if low[2] - level < _CLEARANCE or self._is_thing[self._label[own[0]]]:
            return beside[:0]
        xyz = self._xyz[beside]
        inside = ((xyz[:, :2] > low[:2] - 0.2) & (xyz[:, :2] < high[:2] + 0.2)).all(axis=1)
        under = beside[inside & (xyz[:, 2] > level + 0.1) & (xyz[:, 2] < high[2])]
        labels = self._label[under]
        # A post is of one class. Anything else is a hedge or a wall that the object is fixed to.
        post = np.bincount(labels, minlength=1).argmax()
        around = beside[(self._label[beside] == post) & (xyz[:, 2] > level + 0.1)]
        is_post = post and np.sum(labels == post) > 0.7 * len(around)
        return under[labels == post] if is_post else beside[:0]

    def _cut_out(self, members: Array, own: int, level: float) -> Donor | None:
        scan, outline = self._scan, Outline(self._scan, members, level)
        reach, (half_length, half_width, _) = outline.reach, outline.footprint
        # It would hover where its foot was below the lowest beam, or hidden by a kerb or grass.
        hovers = scan.z[members].min() - level > _HOVERING + reach * scan.beam_gap
        lacks_foot = hovers or scan.beam[members].max() == scan.beams[-1]
        if lacks_foot or reach < math.hypot(half_length, half_width):
            return None
        if (hidden := outline.hidden()) > _MOST_HIDDEN:
            return None
        patches, cut = outline.patches(), bool(scan.beam[members].min() == scan.beams[0])
        dark, sparse = 1 - len(members) / len(patches), max(1 - own / _WELL_SAMPLED, 0)
        return Donor(
            scene=self._scene,
            lenders=self._lenders,
            points=take(self._points, members),
            own=own,
            patches=patches,
            footprint=outline.footprint,
            height=float(scan.z[members].max()) - level,
            bearing=outline.bearing,
            reach=reach,
            ground=level,
            spacing=(reach * scan.step, reach * scan.beam_gap),
            cut=cut,
            flaws=2 * hidden + dark + sparse + 0.5 * cut,
        )
